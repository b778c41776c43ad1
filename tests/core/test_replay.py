"""An agent with no practice fits its critics to its own episodes."""

import gymnasium
import numpy as np
import pytest
from numpy.random import default_rng

import match_tui
from match_tui import Team
from match_tui.core.adaptive import replay
from match_tui.core.adaptive.least_squares import Basis
from match_tui.library.arguments import prepare
from match_tui.play.episode import Episode
from match_tui.scenarios.team import start_shots


class Sides(gymnasium.Env):
    """Name the side of 0 that a number lies on. The pay for that comes three steps later."""

    observation_space = gymnasium.spaces.Box(-1, 1, (4,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen, self.time = np.float32([self.np_random.uniform(-1, 1), 0, 0, 0]), 0
        return self.seen, {}

    def step(self, action):
        right, pay = action == (self.seen[0] > 0), float(self.seen[-1])
        self.seen = np.float32([self.np_random.uniform(-1, 1), right, *self.seen[1:3]])
        self.time += 1
        return self.seen, pay, False, self.time == 103, {}


SPECIALISTS = [lambda seen: 0, lambda seen: 1]


def test_two_specialists_learn_from_real_episodes_who_is_right_where():
    """Either alone, and any blind mix of the two, is right in 50 of 100 steps."""
    (learning,) = match_tui.evaluate(Sides, SPECIALISTS, episodes=8, shots=10)
    (blind,) = match_tui.evaluate(Sides, SPECIALISTS, episodes=8, shots=10, critic="none")
    assert learning.scores[:, 7:].mean() > 80 and blind.scores[:, 7:].mean() < 60


def test_kept_bandits_bring_their_replay_and_critics_with_them():
    (settings,), scenario = prepare(Sides, SPECIALISTS, [], {})
    expected = [
        (loop.run(), loop.scores[0, 0])[1] for loop in start_shots(scenario, settings, 7, 1)
    ]
    episode, found = Episode(settings, scenario), []
    for _ in expected:
        while not episode.step.done:
            episode.advance()
        found.append(episode.step.agents[0].score)
        episode = Episode(settings, scenario, episode.next_opening(keep_bandits=True))
    assert found == expected and found[-1] > 70


def test_the_replay_is_dropped_at_its_limit_and_the_critics_stay(monkeypatch):
    monkeypatch.setattr(replay, "MOST_EPISODES", 4)
    (settings,), scenario = prepare(Sides, SPECIALISTS, [], {})
    for loop in start_shots(scenario, settings, 12, 4):
        loop.run()
    assert not any(loop.beliefs[0].incoming.replay.rows) and loop.scores[0].mean() > 70


def test_an_episode_that_is_reset_early_leaves_the_replay_whole():
    team = Team(Sides, SPECIALISTS)
    for steps in [103, 103, 5, 103, 7] + [103] * 8:
        for _ in range(steps):
            last = team.step()
        team.reset()
    assert last.agents[0].score > 70


def test_the_network_is_the_same_function_as_its_basis():
    rng = default_rng(0)
    inputs = np.float32(np.c_[rng.normal(5, 3, (50, 2)), np.ones(50)])  # the last never varies
    basis = Basis.around(inputs, 8, rng)
    weights, x = rng.normal(size=(11, 3)), np.c_[inputs, np.ones(50)].T
    hidden, output = basis.layers(weights, 3)
    found = output @ np.vstack([np.maximum(hidden @ x, 0), x])
    assert pytest.approx(basis(inputs) @ weights, abs=1e-4) == found.T
