from itertools import product
from statistics import fmean

import gymnasium
import numpy as np
import pytest

from match_tui.core.override import Override
from match_tui.envs.cartpole import LEFT, LISTENER, RIGHT, SPEAKER, Cart, CartAndPole
from match_tui.experiments.runner import run_trials
from match_tui.play.episode import Episode
from match_tui.policies.cartpole import POLICIES
from match_tui.records import Turn
from match_tui.scenarios.cartpole import Cartpole


def test_a_batch_moves_step_for_step_like_gymnasium():
    """Random pushes end by the angle, and P3 with a bias by the position."""
    rng, world = np.random.default_rng(0), CartAndPole()
    envs = [gymnasium.make("CartPole-v1") for _ in range(12)]
    for seed, env in enumerate(envs):
        env.reset(seed=seed)
    cart = Cart(np.array([env.unwrapped.state for env in envs]).T, np.ones(len(envs), bool))
    running, endings = set(range(len(envs))), set()
    for _ in range(world.max_steps):
        _, _, angle, spin = cart.motion
        pushes = np.where(np.arange(12) < 6, rng.integers(2, size=12), angle + spin > 0.05)
        after = world.step(cart, np.array([pushes, 1 - pushes]), None, rng)
        cart = after.state
        for episode in sorted(running):
            _, reward, terminated, _, _ = envs[episode].step(int(pushes[episode]))
            theirs = envs[episode].unwrapped.state
            assert cart.motion[:, episode] == pytest.approx(theirs, abs=1e-9)
            assert after.reward[LISTENER, episode] == reward
            assert after.terminated[LISTENER, episode] == terminated
            cart.motion[:, episode] = theirs  # the pole is unstable, so rounding would grow
            if terminated:
                running.remove(episode)
                endings.add("position" if abs(theirs[0]) > 2.4 else "angle")
        assert world.playing(cart)[LISTENER].tolist() == [e in running for e in range(12)]
    assert endings == {"position", "angle"}


@pytest.mark.parametrize(
    ("policy", "pushes"), [(2, [RIGHT, RIGHT, LEFT]), (3, [LEFT, RIGHT, RIGHT]), (4, [LEFT] * 3)]
)
def test_policies_by_hand(policy, pushes):
    motion = np.array([[0, 0, -0.2, 0.1], [-1, -2, 0.0, 0.1], [-2, -1, 0.2, -0.1]]).T
    assert POLICIES[policy](motion, np.ones((2, 3), bool), None).tolist() == [pushes, pushes]


def mean_of_pairs(method, episodes):
    pairs = product(POLICIES, POLICIES)
    runs = [Cartpole(method=method, listener=a, speaker=b, seed=4 * a + b) for a, b in pairs]
    return fmean(result.team_mean for result in run_trials(runs, episodes))


def test_the_sixteen_pairs_reach_the_authors_scores():
    assert mean_of_pairs("random", 200) == pytest.approx(285, abs=8)
    assert mean_of_pairs("thompson", 100) >= 325


@pytest.mark.parametrize(("listener", "speaker"), [(1, 2), (2, 1)])
def test_the_oracle_scores_as_the_better_policy_and_the_team_as_the_listener(listener, speaker):
    (result,) = run_trials([Cartpole(method="oracle", listener=listener, speaker=speaker)], 500)
    assert result.team_mean == pytest.approx(199, abs=8)
    assert result.agent_means == (result.team_mean,)


def test_a_human_listener_hears_a_command_at_every_step_and_may_ignore_it():
    episode = Episode(Cartpole(method="thompson"))
    while not episode.step.done:
        assert [command.speaker for command in episode.prompt(LISTENER).inbox] == [SPEAKER]
        episode.advance(Turn({LISTENER: Override(action=RIGHT, follow=LISTENER)}, (LISTENER,)))
    assert episode.step.step < 12  # pushing one way topples the pole at once
    assert episode.step.scene.caption.startswith("pole -1")


def test_a_human_speaker_steers_a_listener_that_obeys():
    episode = Episode(Cartpole(method="obey", listener=4))
    assert episode.prompt(SPEAKER).reachable == (LISTENER,)
    while not episode.step.done:
        step = episode.advance(Turn({SPEAKER: Override(commands={LISTENER: LEFT})}, (SPEAKER,)))
        assert step.agents[LISTENER].action == LEFT
    assert step.step < 12
