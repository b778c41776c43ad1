from pathlib import Path

import numpy as np
import pytest

from match_tui.core.arrays import take
from match_tui.envs.kitchen import EAST, ONION, STAY, WEST, Kitchen
from match_tui.envs.kitchen_layout import Layout
from match_tui.policies.kitchen import HABITS, Cook
from tests.kitchen.support import BOTH, arrange, soups

GUIDE = Path(__file__).parents[2] / "docs/kitchen.md"

# Of the benchmark's own self-play agents (Carroll et al., 2019).
PUBLISHED = {"cramped": 227, "asymmetric": 434, "ring": 237, "forced": 178, "circuit": 162}

AWKWARD = {
    "a dead end at the pot": "XXXXXX\nO1   P\nX2XXXX\nD XXXX\nXSXXXX",
    "a corridor with no passing place": "ODOSS\nD1 2O\nXXXPX",
    "a pot at each end of a corridor": "XPDOXSX\nO  21 S\nXXXXXPO",
    "one counter for onions and soup": "XOOXX\nXS XX\nX 1XX\nXXP X\nX X D\nX  2X\nOPPXX",
    "every counter is for passing": "XXPXXXX\nP1 2  O\nDXXOSDX",
    "no counter": "OPOO\nD1 S\nD 2S\nOOOO",
    "two kitchens": "XPXXXPX\nO1DXO2D\nXSXXXSX",
}


def cook(layout, name, skill=1.0):
    return Cook(Kitchen(Layout(layout)), HABITS[name], skill)


def self_play(cook, episodes):
    return 20 * soups(cook.kitchen, cook, cook, episodes).mean()


@pytest.mark.parametrize("layout", PUBLISHED)
def test_every_cook_reaches_three_quarters_of_the_published_score_and_the_best_beats_it(layout):
    scores = [self_play(cook(layout, name), 2) for name in HABITS]
    assert min(scores) >= 0.75 * PUBLISHED[layout]
    assert max(scores) >= PUBLISHED[layout]
    assert f"{max(scores):.0f} in `{layout}`" in GUIDE.read_text("utf-8")


@pytest.mark.parametrize("layout", AWKWARD.values(), ids=AWKWARD)
@pytest.mark.parametrize("name", ["clockwise", "second-serves"])
def test_cooks_keep_making_soup_in_awkward_kitchens(layout, name):
    both = cook(layout, name)
    assert soups(both.kitchen, both, both, steps=250).min() >= 4


def test_the_default_cooks_clash():
    first, second = cook("ring", "clockwise"), cook("ring", "anticlockwise")
    assert 1 <= soups(first.kitchen, first, second, 16).mean() <= 5


@pytest.mark.parametrize(("name", "way"), [("clockwise", WEST), ("anticlockwise", EAST)])
def test_a_cook_with_an_onion_leaves_by_its_habit(name, way):
    kitchen, shift = arrange("circuit", [(3, 3), (1, 1)], held=(ONION, 0))
    assert Cook(kitchen, HABITS[name])(shift, BOTH, np.random.default_rng(0))[0] == way


@pytest.mark.parametrize(("name", "passes"), [("passer", True), ("first-serves", False)])
def test_only_the_passer_lays_an_onion_on_the_island(name, passes):
    kitchen, shift = arrange("circuit", held=(ONION, 0))
    actions = Cook(kitchen, HABITS[name])(shift, BOTH, np.random.default_rng(0))
    island = kitchen.layout.stations.index((2, 3))
    assert (kitchen.step(shift, actions).state.contents[island] == ONION) == passes


@pytest.mark.parametrize(("name", "dishes"), [("first-serves", (4, 5)), ("second-serves", (4, 3))])
def test_the_habit_says_who_goes_for_a_dish(name, dishes):
    kitchen, shift = arrange("asymmetric", contents={(2, 4): 20})
    goals = [
        kitchen.layout.stations[at] for at in Cook(kitchen, HABITS[name]).stations(shift)[:, 0]
    ]
    assert [goal for goal in goals if kitchen.layout.tile(goal) == "D"] == [dishes]


@pytest.mark.parametrize("layout", ["cramped", "circuit"])
def test_a_cook_works_round_a_teammate_who_never_moves(layout):
    alone = cook(layout, "second-serves")
    idle = lambda shift, wanted, rng: np.full(shift.cells.shape, STAY)  # noqa: E731
    assert soups(alone.kitchen, alone, idle).min() >= 4


def test_less_skill_makes_less_soup():
    cooks = [cook("ring", "passer", skill) for skill in (1, 0.8, 0.5, 0)]
    scores = [self_play(each, 8) for each in cooks]
    assert scores == sorted(set(scores), reverse=True) and scores[-1] < 20


def test_a_cook_remembers_nothing():
    """The loop slices and replays states, so a plan may depend on nothing else."""
    played, rng = cook("circuit", "passer", 0.7), np.random.default_rng(0)
    shift = played.kitchen.reset(32)
    for _ in range(60):
        shift = played.kitchen.step(shift, played(shift, BOTH, rng)).state
    some, fresh = np.array([30, 2, 11]), cook("circuit", "passer")
    plans = [
        each.actions(state, each.stations(state), state.still > 2)
        for each, state in ((played, shift), (fresh, take(shift, some)))
    ]
    assert np.array_equal(plans[0][:, some], plans[1])
