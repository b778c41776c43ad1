import numpy as np
import pytest

from match_tui.core.arrays import take
from match_tui.envs.kitchen import (
    DISH,
    EAST,
    INTERACT,
    NORTH,
    NOTHING,
    ONION,
    READY,
    SOUP,
    SOUTH,
    STAY,
    WEST,
)
from match_tui.envs.kitchen_layout import LAYOUTS
from match_tui.envs.kitchen_scene import picture
from match_tui.policies.kitchen import HABITS, ORDERS, Cook, Orders
from tests.kitchen.support import BOTH, arrange


def obey(order, kitchen, shift, seat=0, patience=150):
    """The actions until the order is done, and the state then. The other cook stands still."""
    orders, actions = Orders(kitchen), []
    while (action := orders.next_action(order, take(shift, 0), seat)) is not None:
        actions.append(action)
        joint = np.where(np.arange(2)[:, None] == seat, action, STAY)
        shift = kitchen.step(shift, joint).state
        if len(actions) > patience:
            return None, take(shift, 0)
    return actions, take(shift, 0)


def test_a_fetch_takes_the_shortest_way():
    assert obey("fetch an onion", *arrange("cramped"))[0] == [NORTH, WEST, INTERACT]
    assert obey("fetch a dish", *arrange("cramped", contents={(0, 2): READY}))[0] == [
        SOUTH,
        INTERACT,
    ]


def test_full_hands_are_emptied_before_a_fetch():
    _, shift = obey("fetch a dish", *arrange("cramped", held=(ONION, 0), contents={(0, 2): READY}))
    assert shift.held[0] == DISH and ONION in shift.contents


def test_the_cook_walks_round_the_one_who_gave_the_order():
    actions, _ = obey("fetch a dish", *arrange("circuit", [(1, 3), (1, 2)], contents={(0, 3): 4}))
    assert actions == [EAST] * 3 + [SOUTH] * 2 + [WEST] * 5 + [NORTH, WEST, INTERACT]


def test_fill_the_pot_ends_with_it_cooking():
    actions, shift = obey("fill the pot", *arrange("cramped", contents={(0, 2): 1}))
    assert actions.count(INTERACT) == 4 and shift.contents[1] == 4


def test_serve_the_soup_fetches_a_dish_and_waits_for_the_pot():
    actions, shift = obey("serve the soup", *arrange("cramped", contents={(0, 2): 4}))
    assert shift.served == 1 and STAY in actions and actions.count(INTERACT) == 3


def test_a_cook_who_is_walled_off_hands_things_over():
    kitchen, start = arrange("forced", contents={(0, 3): READY})
    across = [kitchen.layout.stations.index((row, 2)) for row in (1, 2, 3)]
    assert sorted(obey("serve the soup", kitchen, start, 1)[1].contents[across]) == [0, 0, DISH]
    assert obey("fill the pot", kitchen, start, 1)[1].contents[across].tolist() == [ONION] * 3
    kitchen, start = arrange("forced", [(1, 3), (1, 1)], held=(0, DISH))
    assert obey("put it down", kitchen, start, 1)[1].contents[across].tolist() == [DISH, 0, 0]


def test_get_out_of_the_way_leaves_the_teammates_route():
    """The second cook has a soup, and the first stands where it must be served from."""
    kitchen, start = arrange("ring", [(3, 2), (2, 3)], held=(0, SOUP))
    assert obey("get out of the way", kitchen, start)[0] == [WEST]
    kitchen, start = arrange("ring", [(1, 1), (2, 3)], held=(0, SOUP))
    assert obey("get out of the way", kitchen, start)[0] == []


@pytest.mark.parametrize(
    ("layout", "order"),
    [("cramped", "serve the soup"), ("cramped", "put it down"), ("forced", "fetch an onion")],
)
def test_an_order_with_nothing_to_do_is_done(layout, order):
    assert obey(order, *arrange(layout))[0] == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_order_ends_unless_its_giver_is_in_the_way_or_nothing_needs_the_item(layout):
    kitchen, shift = arrange(layout)
    cook, rng = Cook(kitchen, HABITS["passer"], 0.7), np.random.default_rng(0)
    for seat in 0, 1:
        for _ in range(50):
            shift = kitchen.step(shift, cook(shift, BOTH, rng)).state
        for order in ORDERS:
            actions, end = obey(order, kitchen, shift, seat)
            ahead = kitchen.lands[end.cells[seat], end.facing[seat]]
            waits = order.startswith("fetch") and end.held[seat] == (
                DISH if "dish" in order else ONION
            )
            assert actions is not None or waits or ahead == end.cells[1 - seat], order


@pytest.mark.parametrize(
    ("facing", "held", "contents", "action", "words"),
    [
        (NORTH, NOTHING, {}, EAST, "go right"),
        (NORTH, NOTHING, {}, WEST, "face left"),
        (NORTH, NOTHING, {}, STAY, "stay"),
        (WEST, NOTHING, {}, INTERACT, "take the onion"),
        (WEST, DISH, {}, INTERACT, "interact"),
        (EAST, ONION, {}, INTERACT, "interact"),
        (SOUTH, DISH, {}, INTERACT, "put the dish down"),
        (SOUTH, NOTHING, {(2, 1): SOUP}, INTERACT, "take the soup"),
        (NORTH, ONION, {(0, 1): 2}, INTERACT, "add the onion"),
        (NORTH, ONION, {(0, 1): 4}, INTERACT, "interact"),
        (NORTH, DISH, {(0, 1): READY - 1}, INTERACT, "interact"),
        (NORTH, DISH, {(0, 1): READY}, INTERACT, "take the soup"),
    ],
)
def test_the_words_for_an_action(facing, held, contents, action, words):
    kitchen, shift = arrange("XPDSX\nO1 2X\nXXXXX", None, (facing, 0), (held, 0), contents)
    scene = picture(kitchen.layout, take(shift, 0))
    assert scene.labels[0][action] == words


def test_the_words_are_for_the_seat_that_acts():
    kitchen, shift = arrange("XPDSX\nO1 2X\nXXXXX", held=(0, SOUP))
    scene = picture(kitchen.layout, take(shift, 0))
    assert scene.labels[1][INTERACT] == "serve the soup"
