import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from match_tui.core.arrays import one_hot, winner
from match_tui.core.sampler import Feedback
from match_tui.core.samplers.dirichlet import Dirichlet
from match_tui.core.samplers.means import EpsilonGreedy, UpperConfidence
from match_tui.scenarios.base import Strengths
from match_tui.scenarios.methods import METHODS, Brief

UNIFORM = np.full((3, 1), 1 / 3)
MANY = 40_000


def taught(sampler, rewards, episodes=1):
    """The belief of a three-armed bandit after these (arm, reward) pairs."""
    belief = sampler.start(3, episodes)
    for arm, reward in rewards:
        credited = one_hot(np.full(episodes, arm), 3)
        sampler.learn(belief, Feedback(credited, np.full(episodes, float(reward))))
    return belief


def shares(sampler, belief, prior=UNIFORM, arms=(True, True, True)):
    available = np.repeat(np.array(arms)[:, None], MANY, axis=1)
    draws = sampler.draw(belief, prior, available, np.random.default_rng(0))
    return np.bincount(np.where(available, draws, -np.inf).argmax(axis=0), minlength=3) / MANY


def test_dirichlet_adds_a_gain_to_its_arm_and_shares_a_loss_among_the_others():
    sampler = Dirichlet(prior_strength=3, experience_strength=0.5)
    alpha, spread = sampler.estimate(taught(sampler, [(0, 2), (1, -4)]), UNIFORM)
    # Credit is (2 + 2, 0, 2), and alpha is 3/3 + credit/2.
    assert alpha.ravel() == pytest.approx([3, 1, 2])
    assert spread.ravel() == pytest.approx([3**0.5, 1, 2**0.5])


def test_dirichlet_weighs_the_prior_and_keeps_alpha_above_a_tenth():
    sampler = Dirichlet(prior_strength=2, experience_strength=1)
    alpha, _ = sampler.estimate(taught(sampler, []), np.array([[0.75], [0.25], [0]]))
    assert alpha.ravel() == pytest.approx([1.5, 0.5, 0.1])


def test_dirichlet_chooses_between_two_arms_as_the_beta_distribution_says():
    sampler = Dirichlet(prior_strength=3, experience_strength=1)
    belief = taught(sampler, [(0, 2), (1, 0.5), (2, 50)], MANY)
    first = beta(3, 1.5).sf(0.5)
    chosen = shares(sampler, belief, arms=(True, True, False))
    assert chosen == pytest.approx([first, 1 - first, 0], abs=0.01)


@pytest.mark.parametrize("kind", [EpsilonGreedy, UpperConfidence])
def test_means_move_a_fifth_of_the_way_and_enter_equation_1(kind):
    sampler = kind(prior_strength=3, experience_strength=2)
    theta, _ = sampler.estimate(taught(sampler, [(0, 1), (0, 1), (1, -5)]), UNIFORM)
    assert theta.ravel() == pytest.approx([1 + 2 * 0.36, 1 + 2 * -1, 1])


@pytest.mark.parametrize("kind", [EpsilonGreedy, UpperConfidence])
def test_every_arm_is_pulled_twice_first(kind):
    sampler = kind(1, 1)
    belief = taught(sampler, [(0, 100), (0, 100), (1, -100)], MANY)
    assert shares(sampler, belief) == pytest.approx([0, 0.5, 0.5], abs=0.01)


@pytest.mark.parametrize("kind", [EpsilonGreedy, UpperConfidence])
def test_a_speaker_does_not_wait_to_try_silence(kind):
    sampler = kind(1, 1, silence=0)
    belief = taught(sampler, [(1, 1), (1, 1), (2, -1), (2, -1)], MANY)
    assert shares(sampler, belief)[1] > 0.8


def test_epsilon_starts_at_a_half_and_shrinks_by_a_fifth_at_each_update():
    sampler = EpsilonGreedy(1, 1)
    belief = taught(sampler, [(0, 0), (1, 1), (2, 0)] * 2, MANY)
    stray = 0.5 * 0.8**6 / 3
    assert shares(sampler, belief) == pytest.approx([stray, 1 - 2 * stray, stray], abs=0.005)


def test_ucb_prefers_a_worse_arm_while_its_bonus_is_larger():
    sampler = UpperConfidence(0, 1)
    belief = taught(sampler, [(0, 0.3)] * 8 + [(1, 0), (2, -1)] * 2, MANY)
    _, bonus = sampler.estimate(belief, UNIFORM)
    assert bonus[:, 0] == pytest.approx(np.sqrt(np.log(12) / np.array([8, 2, 2])))
    # The scores are 0.250 + 0.557, 0 + 1.115 and −0.36 + 1.115.
    assert shares(sampler, belief).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("none", [1, 0, 0]),
        ("random", [1 / 3, 1 / 3, 1 / 3]),
        ("prior", [0.2, 0.6, 0.2]),
        ("obey", [0, 0.75, 0.25]),
    ],
)
def test_baselines_listen_as_their_names_say(method, expected):
    sampler = METHODS[method](Brief(0, 3, None, Strengths())).incoming
    chosen = shares(sampler, sampler.start(3, MANY), np.array([[0.2], [0.6], [0.2]]))
    assert chosen == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("method", METHODS)
@given(seed=st.integers(0, 2**32), arms=st.integers(2, 16), size=st.floats(1e-3, 1e3))
def test_a_masked_arm_is_never_chosen(method, seed, arms, size):
    rng = np.random.default_rng(seed)
    mind = METHODS[method](Brief(1, arms, None, Strengths()))
    beliefs, prior = mind.start(arms, 20), rng.dirichlet(np.ones(arms), 20).T
    for _ in range(5):
        available = rng.random((arms, 20)) < 0.5
        available[1] = True
        speaker, _ = mind.choose_speaker(beliefs, prior, available, rng)
        targets, _ = mind.choose_listeners(beliefs, prior, available, rng)
        assert available[speaker, np.arange(20)].all()
        assert not (targets & ~available).any()
        assert not targets[1].any()
        feedback = Feedback(one_hot(speaker, arms), size * rng.normal(size=20))
        mind.incoming.learn(beliefs.incoming, feedback)
        mind.outgoing.learn(beliefs.outgoing, feedback)


@given(seed=st.integers(0, 2**32), arms=st.integers(2, 64))
def test_winner_agrees_with_argmax(seed, arms):
    draws = np.random.default_rng(seed).normal(size=(arms, 30))
    draws[:, 0] = -np.inf
    assert winner(draws, default=1).tolist() == [1, *draws.argmax(axis=0)[1:]]
