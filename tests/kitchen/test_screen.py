"""A human in the kitchen, and the debugger after them."""

from itertools import takewhile

import pytest

from match_tui.envs.kitchen import EAST, INTERACT, STAY, WEST
from match_tui.play.game import Game
from match_tui.traces import Trace
from tests.play.support import Person, start


def cook(**options):
    """In `cramped`, 1 starts below the onions' row, and 2 beside the other onions."""
    return start("kitchen", 0, layout="cramped", **{"method": "obey", **options})


def told(person):
    return [step.turn.overrides[0].commands.get(1) for step in person.steps[1:]]


def test_commands_read_as_they_did_before_the_step():
    person = cook(method="none/obey").press("D", ".", "E", ".")
    assert person.step.scene.cooks[1].holds == "onion"
    assert "2 obeyed your “take the onion”" in person.text
    log = person.press("l").text
    assert "2 followed 1 (face right)" in log and "2 followed 1 (take the onion)" in log
    assert "and did “take the onion”" in person.press("tab", "2", "w").text


def test_the_inbox_and_the_keys_say_what_a_move_would_do_now():
    person = cook(broadcast=True).press("up", "left")
    assert "space take the onion" in person.text and "2 says take the onion" in person.text


def test_a_standing_order_is_one_command_a_step_until_it_is_done():
    person = cook().press("3")
    assert "order to 2: fetch an onion" in person.text
    assert told(person.press(*"...")) == [EAST, INTERACT, None]
    assert "order to" not in person.text and "no need" in person.press("3").ui.notice


def test_an_order_that_is_ignored_stands_until_it_is_withdrawn():
    person = cook(method="none").press("4", *"..", "4", ".", "4", ".", "A", ".", ".")
    assert [command is not None for command in told(person)] == [1, 1, 0, 1, 1, 0]
    assert told(person)[4] == WEST


def test_a_game_with_orders_replays_and_branches(tmp_path):
    person = cook(record=tmp_path / "game", max_steps=30).press("5", *"." * 12)
    assert person.step.scene.pots[0].onions == 2
    person.press(*",,,,,,", "2", "i", *"does stay", "enter")
    assert person.step.agents[1].action == STAY and "B 2 does stay at 6" in person.text
    assert "Why" in person.press("w").text and person.game.divergences == []

    with Trace.open(tmp_path / "game") as trace:
        again = Person(Game(person.game.settings, record=False), trace, at=12)
        assert "(add the onion)" in again.press("l").text
        assert again.press("p").ui.notice.startswith("The rerun matches")


def test_a_fetched_dish_is_held_until_a_pot_needs_it():
    person = cook().press("up", "4", *"." * 20)
    assert person.step.scene.cooks[1].holds == "dish" and person.step.scene.laid == ()
    assert "order to 2: fetch a dish" in person.text
    person.press("4", *"....", "l")
    assert "2 put down the dish, which no pot can use yet" in person.text


@pytest.mark.parametrize("options", [{}, {"tick": 6}, {"blind": True}])
@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
def test_the_world_keeps_its_size_from_the_rules_on(options, size):
    def border():
        lines = person.text.splitlines()
        return lines[1].index("╮"), len([*takewhile(lambda line: line[:1] == "│", lines[2:])])

    person = cook(**options)
    person.ui.size = size
    first = border()
    assert "Rules" in person.text and first[1] >= 14
    for key in ("up", "left", "space", "c", "escape", "4", "right", "p", ","):
        person.press(key).until(lambda: len(person.steps) > 1)
        assert border() == first, key
