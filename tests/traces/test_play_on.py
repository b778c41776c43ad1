"""Playing on takes plain settings from a trace, and code only from the user."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.scenarios import BUILT_IN, load_settings
from match_tui.scenarios.outside import Outside
from match_tui.traces import Header, Trace
from match_tui.traces.rerun import settings_to_play_on


@pytest.fixture
def stored(game, tmp_path):
    """The header that comes back from a file that was recorded with these settings."""

    def store(settings):
        with Trace.create(Header.of(settings, game[0].stage), True) as trace:
            trace.append(game[1][0])
        with Trace.open(trace.path) as opened:
            return opened.header

    return store


@pytest.mark.parametrize("scenario", BUILT_IN)
def test_a_built_in_scenario_needs_nothing_but_the_trace(stored, scenario):
    settings = load_settings(scenario, {"seed": 2**70, "method": "ucb", "max_steps": 9})
    assert settings_to_play_on(stored(settings)) == settings


def test_the_map_is_in_the_trace(stored, tmp_path):
    (tmp_path / "map.txt").write_text("S.o\n..E\n")
    header = stored(load_settings("gridworld", {"map": tmp_path / "map.txt"}))
    (tmp_path / "map.txt").unlink()
    assert settings_to_play_on(header).build().stage.tiles == ("S.o", "..E")


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ({"add_method": ["theirs.py:method"]}, "with --add-method theirs.py:method$"),
        ({"critic": "/data/theirs.npz"}, "--critic"),
        ({"critic": "theirs.npz"}, "--critic"),
        ({"critic": "theirs:critic"}, "--critic"),
        ({"add_method": ["theirs"]}, "--add-method theirs"),
        ({"add_method": "theirs"}, "add_method is damaged"),
        (
            {"scenario": "outside", "env": "theirs:env", "policy": ["a", "b c"], "arg": ["n=2"]},
            "with --scenario theirs:env --policy a --policy 'b c' --arg n=2$",
        ),
        ({"scenario": "theirs:Settings"}, "--scenario"),
        ({"scenario": ["gridworld"]}, "--scenario"),
        ({"skills": "many"}, "skills"),
    ],
)
def test_what_a_trace_names_is_never_loaded(game, settings, hint):
    with pytest.raises(UserError, match=hint):
        settings_to_play_on(replace(game[0], settings=game[0].settings | settings))


def test_code_that_the_user_names_takes_the_place_of_the_traces(game):
    header = replace(game[0], settings=game[0].settings | {"add_method": ["theirs:method"]})
    settings = settings_to_play_on(header, typed={"add_method": ("mine:method",)})
    assert (settings.add_method, settings.seed) == (("mine:method",), 3)


def test_an_outside_game_keeps_only_its_plain_settings(stored):
    theirs = Outside(env="theirs:env", policy=("theirs:act",), critic="theirs:value", seed=4)
    with pytest.raises(UserError, match=r"with --critic theirs:value$"):
        settings_to_play_on(stored(theirs), "CartPole-v1", {"policy": ("random",)})
    typed = {"policy": ("random",), "critic": "none"}
    settings = settings_to_play_on(stored(theirs), "CartPole-v1", typed)
    assert (settings.env, settings.policy, settings.seed) == ("CartPole-v1", ("random",), 4)
    assert "theirs" not in repr(settings)


def test_a_users_own_world_gets_its_options_from_the_trace(stored):
    corridor = f"{Path(__file__).parents[2]}/examples/corridor.py:Corridor"
    settings = load_settings(corridor, {"length": 8, "seed": 2})
    assert settings_to_play_on(stored(settings), corridor) == settings


def test_live_objects_in_the_settings_are_only_named(stored):
    @dataclass
    class Network:
        weights: list

    loop = []
    loop.append(loop)
    args = {"net": Network([1.0]), "long": [0] * 1000, "odd": {(1, 2): 3}, "loop": loop}
    assert stored(Outside(env=print, args=args)).settings["args"] == {
        "net": "<Network>",
        "long": "<list>",
        "odd": {"(1, 2)": 3},
        "loop": [["<list>"]],
    }
