import subprocess
import sys
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

import match_tui
from match_tui.envs.kitchen import DISH, EAST, ONION, READY, SOUP
from match_tui.envs.kitchen_layout import LAYOUTS
from match_tui.policies.kitchen import HABITS
from match_tui.policies.kitchen_features import Features
from match_tui.scenarios import load_settings, restore_settings
from match_tui.scenarios.kitchen import Overcooked
from match_tui.scenarios.options import options_of
from match_tui.traces.checks import check_step
from match_tui.traces.rerun import settings_to_play_on
from tests.kitchen.support import BOTH, arrange


def mean_score(**options):
    return match_tui.evaluate("kitchen", episodes=4, max_steps=120, **options)[0].team_mean


@pytest.mark.parametrize("cooks", ["passer:0.3,clockwise", "clockwise,passer:0.3"])
def test_under_the_oracle_the_better_cook_plays_as_beside_its_copy(cooks, short_practice):
    assert mean_score(method="oracle", cooks=cooks) == mean_score(method="none", cooks="clockwise")


@pytest.mark.parametrize("cooks", [" Passer , clockwise:.8", ["passer:1", "clockwise: 0.8"]])
def test_cooks_are_named_in_one_text_or_in_a_list(cooks):
    scenario = load_settings("kitchen", {"cooks": cooks, "layout": " Forced"}).build()
    assert [seat.name for seat in scenario.stage.seats] == ["passer", "clockwise, skill 0.8"]


def test_the_help_names_every_layout_and_cook():
    helps = {option.name: option.help for option in options_of(Overcooked)}
    assert all(name in helps["layout"] for name in LAYOUTS)
    assert all(name in helps["cooks"] for name in HABITS)


def test_stored_settings_outlive_the_layouts_file(tmp_path):
    (file := tmp_path / "mine.txt").write_text("XPDSX\nO1 2X\nXXXXX")
    stored = msgspec.to_builtins(load_settings("kitchen", {"layout": file}))
    file.unlink()
    assert restore_settings(stored).build().stage.tiles == ("XPDSX", "O   X", "XXXXX")


def test_a_trace_plays_on_with_a_users_layout_and_sloppy_cooks(tmp_path):
    (tmp_path / "mine").write_text("XPDSX\nO1 2X\nXXXXX")
    settings = load_settings("kitchen", {"layout": "mine", "cooks": "passer:0.8"}, tmp_path)
    header = SimpleNamespace(settings=msgspec.json.decode(msgspec.json.encode(settings)))
    assert settings_to_play_on(header) == settings


def test_other_scenarios_load_none_of_the_kitchens_rules_or_cooks():
    program = (
        "import sys, match_tui.cli.run, match_tui.cli.watch; print(*sys.modules);"
        "match_tui.scenarios.load_settings('kitchen', {}).build(); print(*sys.modules)"
    )
    others, own = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert [name for name in others.split() if "kitchen" in name] == ["match_tui.scenarios.kitchen"]
    assert "gymnasium" not in own.split()


def test_features_tell_apart_the_states_that_matter():
    changes = [
        {},
        {"places": [(1, 1), (2, 1)]},
        {"facing": (0, EAST)},
        *({"held": held} for item in (ONION, DISH, SOUP) for held in ((item, 0), (0, item))),
        *({"contents": {(0, 3): pot}} for pot in (1, 2, 4, 5, READY - 1, READY)),
        *({"contents": {(2, 2): item}} for item in (ONION, DISH, SOUP)),
    ]
    features = Features(arrange("ring")[0])
    found = np.hstack([features(arrange("ring", **change)[1]) for change in changes])
    assert np.unique(found, axis=1).shape[1] == len(changes)
    assert len(found) <= 60 and found.min() == 0 and found.max() == 1


def test_the_random_policy_takes_all_six_actions_in_both_seats():
    scenario = Overcooked().build()
    actions = scenario.agents[0].random_policy(
        scenario.world.reset(99), BOTH, np.random.default_rng(0)
    )
    assert [set(each) for each in actions.tolist()] == [set(range(6))] * 2


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"cooks": [[[1, 1], "up", None]]}, "places 1 agents"),
        ({"cooks": [[[1, 1], "up", None], [[4, 1], "up", None]]}, "off the map"),
        ({"pots": [[[0, 3], 10**12, None]]}, "<= 3.*pots"),
    ],
)
def test_a_damaged_scene_is_refused(damage, cause):
    step, stage = (
        match_tui.Team("kitchen", method="none", pictures=True).last,
        Overcooked().build().stage,
    )
    check_step(step, stage)
    with pytest.raises(ValueError, match=cause):
        scene = msgspec.convert(msgspec.to_builtins(step.scene) | damage, type(step.scene))
        check_step(msgspec.structs.replace(step, scene=scene), stage)
