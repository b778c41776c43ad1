"""A changed episode of an experiment keeps the random numbers of its original."""

import pytest
from msgspec.structs import replace

from match_tui.core.override import Override
from match_tui.play.episode import Episode
from match_tui.records import Opening, Turn
from match_tui.scenarios import load_settings

SILENCE = Override(commands={})


def course(episode, turn=Turn()):
    """All that seat 0 does and earns."""
    steps = []
    while episode.step.agents[0].playing and not episode.step.done:
        agent = episode.advance(turn).agents[0]
        steps.append((agent.action, agent.score))
    return steps


@pytest.mark.parametrize("shot", [0, 2])
def test_a_silent_seat_fares_the_same_whatever_the_others_do(shot):
    options = {"method": "none/thompson/thompson", "skills": "0.6,0.7,1", "max_steps": 70}
    settings = load_settings("gridworld", options)
    opening = Opening(shot, batch=30, column=23, rerun_shots=True)
    original = course(Episode(settings, opening=opening))
    compared = replace(opening, method="none/oracle/oracle", rerun_shots=False)
    assert course(Episode(settings, opening=compared)) == original
    lost = Turn({1: Override(action=0, follow=1), 2: SILENCE})
    assert course(Episode(settings, opening=opening), lost) == original


def test_a_random_policy_draws_the_same_though_the_other_episodes_would_end_sooner():
    settings = load_settings("CartPole-v1", {"method": "obey"})
    opening = Opening(batch=12, column=11, rerun_shots=True)
    original, changed = (Episode(settings, opening=opening) for _ in range(2))
    while not original.step.done:
        step = original.advance()
        same_move = Turn({0: Override(step.agents[0].action, follow=0)})  # made in every episode
        assert changed.advance(same_move).commands[0].action == step.commands[0].action
