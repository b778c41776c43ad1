"""`no_commands`, the setting behind a silent control."""

import pytest

from match_tui.core.override import Override
from match_tui.play.episode import Episode
from match_tui.records import Turn
from match_tui.scenarios import load_settings


def episode(scenario, **options):
    return Episode(load_settings(scenario, {"max_steps": 4, "no_practice": True} | options))


@pytest.mark.parametrize("scenario", ["gridworld", "kitchen", "cartpole"])
@pytest.mark.parametrize("method", ["thompson", "adaptive", "obey", "random"])
def test_a_closed_channel_plays_as_agents_that_never_speak(scenario, method):
    closed = episode(scenario, method=method, no_commands=True, broadcast=True)
    mute = episode(scenario, method="none")
    for _ in range(4):
        step = closed.advance()
        assert not step.commands and step.scene == mute.advance().scene


@pytest.mark.parametrize("closed", [False, True])
def test_a_person_can_command_under_none_but_not_through_a_closed_channel(closed):
    game = episode("gridworld", method="none", no_commands=closed)
    assert game.prompt(0).reachable == (() if closed else (1, 2, 3))
    step = game.advance(Turn({0: Override(0, 0, {1: 2})}, (0,)))
    assert [command.fate for command in step.commands] == ([] if closed else ["ignored"])
