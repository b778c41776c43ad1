"""The model's parts, against values worked out by hand."""

from dataclasses import replace
from math import exp, sqrt

import numpy as np
import pytest
from numpy.random import default_rng

from match_tui.core.adaptive.evidence import Ending, EveryVoice
from match_tui.core.adaptive.noise import NoiseTest, lean
from match_tui.core.adaptive.practice import Expectations, Practice
from match_tui.core.adaptive.returns import Returns
from match_tui.core.adaptive.trend import Trend
from match_tui.core.adaptive.worth import Worth
from match_tui.core.critic import QCritic, ValueCritic
from match_tui.core.evidence import Experience, Replies
from match_tui.core.sampler import Feedback
from match_tui.core.samplers.exp4 import Advice, Exp4
from match_tui.play.chances import chance_of_gain

EVEN = np.full((2, 1), 0.5)
NOTHING = ValueCritic(lambda view: np.zeros(1), discount=1)


def column(*values):
    return np.array(values)[:, None]


def step(reward, taken, options=(7, 8, 8, 7), offered=(True, True, True, False), ended=False):
    chosen = np.arange(4)[:, None] == taken
    options, offered = column(*options), column(*offered)
    flag, reward = np.array([True]), np.array([float(reward)])
    acted = options, offered, chosen, options[taken], flag, reward
    return Experience(0, None, None, *acted, ~flag, None, flag & ended)


def heard(evidence, steps):
    memory = evidence.start(None, 4, 1)
    return [evidence.judge(memory, each)[0] for each in steps][-1]


def practice(mean=10.0, best=20.0, limit=np.inf, solo=True):
    return Practice(mean, 0.0, 0.0, best, limit, 10.0, solo, True, None, 1.0, 0.0, 100)


def test_a_vote_counts_for_all_who_advised_the_action_and_against_the_rest():
    testimony = heard(EveryVoice(NOTHING, proven=True), [step(2, taken=1)])
    assert testimony.votes.ravel().tolist() == [-1, 1, 1, 0]
    assert testimony.value.ravel().tolist() == [-2, 2, 2, 0]
    assert testimony.followed.ravel().tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("obeyed", [False, True])
def test_a_voice_that_beats_a_clash_is_dropped_only_by_an_agent_that_is_obeyed(obeyed):
    worth, evidence = Worth(0, 0.25, practice(solo=False)), EveryVoice(NOTHING)
    belief, everyone = worth.start(4, 1), column(False, True, True, True)
    for reward, taken in [(-2, 0)] * 30 + [(-1, 1)] * 60:  # self-play pays 0
        replies = Replies(everyone, everyone & (obeyed and taken == 1))
        each = replace(step(reward, taken, options=(7, 7, 7, 7)), replies=replies)
        worth.learn(belief, heard(evidence, [each]))
    assert (worth.estimate(belief, np.full((4, 1), 0.25))[0][1] < 0) == obeyed


def test_a_constant_error_of_the_critic_is_no_vote():
    steps = [step(100 + (-1) ** time, 0) for time in range(20)]
    assert heard(EveryVoice(NOTHING, proven=True), steps).votes[0] < 0


def test_a_q_critic_scores_commands_that_were_not_followed():
    evidence = EveryVoice(QCritic(lambda view, actions: actions**2.0, discount=1), proven=True)
    assert heard(evidence, [step(0, 0, (7, 8, 7, 7))]).value.ravel().tolist() == [0, 64 - 49, 0, 0]


def test_with_no_critic_only_the_return_counts_and_it_goes_by_shares():
    testimony = heard(
        EveryVoice(None), [step(1, 0), step(2, 2), step(3, 2), step(4, 2, ended=True)]
    )
    assert testimony.votes is testimony.followed is None
    assert testimony.ending.returns.tolist() == [10]
    assert testimony.ending.shares.ravel().tolist() == [0.25, 0, 0.75, 0]


def test_the_bend_of_the_reward_is_credited_to_the_steps_before():
    trend = Trend.start(2, 1)
    for time, (reward, sides) in enumerate([(-20, (1, -1)), (-19, (-1, 1)), (-18.5, (1, 1))], 1):
        vote, earlier = trend.judge(np.array([reward], float), column(*sides), np.array([time]))
    # The changes are 1 and 0.5, of which 0.5 / 1.25 carries over.
    assert vote.item() == pytest.approx(1.5 * (0.5 - 0.4) * sqrt(3 / 1.25))
    assert earlier.ravel() == pytest.approx([-0.6, 0.6])


def test_one_good_step_moves_the_estimate_by_its_precision():
    worth = Worth(0, 1)
    belief = worth.start(2, 1)
    worth.learn(belief, Feedback(column(False, True), np.array([5.0])))
    # One vote among 3 neutral ones, against the own arm's 3; and one step against its 200.
    prior, votes, steps = 1 / 0.6**2, 4 * 3 / 7, 0.4 * 200 / 201
    precision = prior + votes + steps
    mean, deviation, parts = worth.explain(belief, EVEN)
    assert mean.ravel() == pytest.approx([0, (votes + steps) / 4 / precision])
    assert deviation.ravel() == pytest.approx([0, precision**-0.5])
    assert sum(parts.values()) == pytest.approx(mean)


def test_trust_is_the_normal_chance_of_a_gain():
    chances = chance_of_gain(np.array([0.0, 1.96, -1.0, 0.0]), np.array([1.0, 1.0, 1.0, 0.0]))
    assert chances == pytest.approx([0.5, 0.975, 0.1587, 0], abs=1e-4)


def test_the_further_up_its_span_an_agent_is_the_less_it_expects_and_risks():
    novice, middling, expert = (Expectations.of(practice(mean)) for mean in (0, 10, 20))
    assert [each.stranger for each in (novice, middling, expert)] == [0.5, 0, -0.5]
    assert [each.noise for each in (novice, middling, expert)] == [0, -0.5, -1]
    assert [each.optimism for each in (novice, middling, expert)] == [1, 0.5, 0]
    assert [each.caution for each in (novice, middling, expert)] == [0, 0, 0.8]
    assert Expectations.of(practice(20, solo=False)).stranger == 0


def test_a_return_is_measured_from_practice_in_spans():
    returns = Returns.start(2, 1)
    returns.add(Ending(np.array([True]), np.array([15.0]), column(0.0, 1.0)), 0, practice())
    assert returns.worth[1].item() == pytest.approx(5 / 20)
    assert returns.precision[1].item() == pytest.approx(10 / 11 / 0.07**2)


@pytest.mark.parametrize(("limit", "owed"), [(np.inf, [0, 1, 1, 1]), (11.0, [0, 0, 0, 0])])
def test_after_its_first_episode_an_agent_owes_trials_unless_it_is_unbeatable(limit, owed):
    known = practice(limit=limit)
    worth = Worth(0, 0, known)
    belief = worth.start(4, 1)
    worth.learn(belief, heard(EveryVoice(None), [step(10, 0, ended=True)]))
    assert worth.explain(belief, np.ones((4, 1)))[2]["owed"].ravel().tolist() == owed


def test_the_chance_of_noise_follows_the_bayes_factor():
    test = NoiseTest.start(1, 1)
    for _ in range(5):
        test.add(np.array([1.0, 0.0]).reshape(2, 1, 1))
    assert test.chance.item() == pytest.approx(1 / (1 + sqrt(3 / 8) * exp(25 / 16)))


@pytest.mark.parametrize("kind", ["integers", "vectors", "tuples"])
def test_a_random_voice_is_told_from_one_that_agrees_a_little(kind):
    rng, test = default_rng(0), NoiseTest.start(2, 50)

    def draw():
        if kind == "integers":
            return rng.integers(4, size=50)
        vectors = rng.random((2, 50))
        return vectors if kind == "vectors" else np.frompyfunc(lambda *xy: xy, 2, 1)(*vectors)

    for _ in range(200):
        own = draw()
        commands = np.array([draw(), np.where(rng.random(50) < 0.5, own, draw())])
        test.add(np.array([lean(commands, draw(), own[None]), np.zeros((2, 50))]))
    assert np.median(test.chance[0]) > 0.75 and test.chance[1].max() < 0.02


def test_exp4_weighs_a_loss_by_the_chance_of_the_action():
    sampler, everyone = Exp4(), column(True, True, True, True)
    belief = sampler.start(4, 1)
    for reward, advised in [(1.0, everyone), (0.0, column(True, True, False, False))]:
        sampler.learn(belief, Advice(advised, np.array([reward]), everyone))
    assert belief.loss.ravel() == pytest.approx([2, 2, 0, 0])
