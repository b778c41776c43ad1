"""Scores with no commands, where the world can't solve for them."""

from dataclasses import replace

import pytest

from match_tui.play import alone
from match_tui.scenarios import load_settings

SETTINGS = load_settings("gridworld", {"skills": "0.7,1", "max_steps": 60})


def test_the_simulated_scores_near_the_solved_ones():
    scenario = SETTINGS.build()
    *_, best = alone.work_out_alone(SETTINGS, replace(scenario, alone=None))
    assert best.episodes == 1000
    assert best.scores == pytest.approx(scenario.alone(), abs=0.6)  # three standard errors


def test_a_slow_world_stops_at_a_rough_figure(monkeypatch):
    monkeypatch.setattr(alone, "LONGEST_STEP", 0)
    *_, best = alone.work_out_alone(SETTINGS, replace(SETTINGS.build(), alone=None))
    assert best.episodes == 1
