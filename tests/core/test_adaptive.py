"""The parts of `adaptive` against values worked out by hand, and its bound on what advice costs."""

from dataclasses import replace
from math import exp, sqrt, tanh

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import SeedSequence, default_rng

from match_tui import Agent, Bandits, Transition, World
from match_tui.core.adaptive.constants import Constants
from match_tui.core.adaptive.evidence import StepEvidence
from match_tui.core.adaptive.noise import NoiseTest
from match_tui.core.adaptive.returns import Practice, PracticeReturns, Returns
from match_tui.core.adaptive.votes import SituationModel, Votes
from match_tui.core.critic import QCritic, ValueCritic
from match_tui.core.evidence import Experience
from match_tui.core.loop import Loop
from match_tui.core.mind import Mind
from match_tui.core.samplers.exp4 import Advice, Exp4
from match_tui.core.samplers.fixed import Ranked
from match_tui.play.chances import chance_of_gain
from match_tui.scenarios.base import Strengths
from match_tui.scenarios.methods import Brief, adaptive

USUAL = Constants()
NOTHING = ValueCritic(lambda view: np.zeros(1), discount=1)


def column(*values):
    return np.array(values)[:, None]


def step(reward, taken, options=(7, 8, 8, 7), offered=(True, True, True, False)):
    chosen = np.arange(4)[:, None] == taken
    options, offered = column(*options), column(*offered)
    flag, reward = np.array([True]), np.array([float(reward)])
    acted = options, offered, chosen, options[taken], flag, reward
    return Experience(0, None, None, *acted, ~flag, None, ~flag)


def heard(steps):
    evidence = StepEvidence(NOTHING, USUAL, tests_noise=False)
    memory = evidence.start(None, 4, 1)
    return [evidence.judge(memory, each)[0] for each in steps][-1]


def practised(own, random=0.0, shared=False):
    """Practice whose V is 0, so that each reward is its step's advantage."""
    returns = PracticeReturns(np.full(9, own), np.full(9, random), np.zeros(0), random, own)
    value = ValueCritic(lambda view: np.zeros(view.shape[-1]), 1)
    return Practice(100, returns, value, None, False, shared, 100, value_error=1.0)


def test_a_vote_counts_for_all_who_advised_the_action_and_against_the_rest():
    feedback = heard([step(2, taken=1)])
    assert feedback.votes.ravel().tolist() == [-1, 1, 1, 0]
    assert feedback.value.ravel().tolist() == [-2, 2, 2, 0]


def test_a_constant_error_of_the_critic_is_no_vote():
    assert heard([step(100 + 10 * (-1) ** time, 0) for time in range(60)]).votes[0] < 0


def test_one_good_step_moves_the_mean_vote_by_its_share():
    votes = Votes.start(2, 1)
    votes.add(column(0.0, 1.0), column(0.0, 1.0), USUAL.fading)
    mean, variance = votes.estimate(np.zeros((2, 1)), 0, USUAL)
    assert mean.ravel() == pytest.approx([0, 1 / 4])  # one vote beside three neutral ones
    assert variance.ravel() == pytest.approx([0, 1 / 4 + 1 / 3])


def test_a_q_critic_judges_commands_that_are_not_followed():
    mind = adaptive(Brief(0, 3, QCritic(lambda view, actions: actions * 1.0, 1), Strengths()))
    beliefs, even, everyone = mind.start(3, 1), np.ones((3, 1)), np.ones((3, 1), bool)
    mind.hear(beliefs, even, everyone, None, column(5, 8, 4))
    here = mind.incoming.explain(beliefs.incoming, even).here
    assert here.ravel() == pytest.approx([0, tanh(3 / 2), tanh(-1 / 2)])  # the typical gap is 2


@pytest.mark.parametrize("effect", [0.0, 0.5])
def test_trust_depends_on_the_situation_only_where_the_votes_do(effect):
    rng, model, ones = default_rng(0), SituationModel.start(1, 2, 200), np.ones((1, 200))
    for _ in range(400):
        model.observe(features := rng.normal(10, 3, (2, 200)).astype(np.float32))
        votes = np.sign(rng.uniform(-1, 1, 200) + effect * np.sign(features[0] - 10))
        model.learn(votes, ones, USUAL)
    right = model.predict(model.standardised(column(14.0, 10.0)), USUAL)
    assert np.median(right) == pytest.approx(effect, abs=0.1)
    # By chance, the weights stay within one standard error in 1 − 1/e of the cases.
    assert np.mean(right == 0) > 0.55 if effect == 0 else right.min() > 0


def test_trust_is_the_normal_chance_of_a_gain():
    chances = chance_of_gain(np.array([0.0, 1.96, -1.0, 0.0]), np.array([1.0, 1.0, 1.0, 0.0]))
    assert chances == pytest.approx([0.5, 0.975, 0.1587, 0], abs=1e-4)


def test_a_return_is_measured_from_practice_in_ranges_of_returns():
    returns = Returns.start(4, 1)
    returns.add(column(0, 10, 0, 0), np.array([4.0]), 0, USUAL.fading)
    summary = returns.summary(0, 1, practised(own=10.0, random=-10.0), USUAL)
    assert (summary.unit, summary.gain[1], summary.lost) == (20, -0.3, 6)
    assert summary.floor == pytest.approx(-1 + sqrt(0.01 / 8**3))
    # Practice counts as eight equal returns, which leave an eighth of the prior noise, 0.1².
    assert summary.precision[1] == pytest.approx(1 / (0.01 / 8 * (1 + 1 / 8 / 8)))


def test_one_real_episode_overturns_what_the_critic_earned_in_practice():
    own, critic = np.full(9, 0.5), np.full(9, 2.0)
    practice = replace(practised(0.5), returns=PracticeReturns(own, own, critic, 0.0, 2.0))
    returns = Returns.start(4, 1)
    assert returns.summary(0, 1, practice, USUAL).gain[-1] == 0.75
    returns.add(column(0, 0, 0, 10), np.array([0.0]), 0, USUAL.fading)
    assert returns.summary(0, 1, practice, USUAL).gain[-1] < 0


def test_the_chance_of_noise_follows_the_bayes_factor():
    test = NoiseTest.start(4, 1)
    agreeing = replace(step(0, 0, (7, 7, 7, 7)), random_action=lambda: np.array([9]))
    for _ in range(5):
        test.add(agreeing, None, np.array([True]), USUAL)
    assert test.chance[1].item() == pytest.approx(1 / (1 + sqrt(3 / 8) * exp(25 / 16)))


@pytest.mark.parametrize("kind", ["integers", "vectors", "tuples"])
def test_a_random_teammate_is_told_from_one_that_agrees_a_little(kind):
    rng, test, everyone = default_rng(0), NoiseTest.start(3, 50), np.ones((3, 50), bool)

    def draw():
        if kind == "integers":
            return rng.integers(4, size=50)
        vectors = rng.random((2, 50))
        return vectors if kind == "vectors" else np.frompyfunc(lambda *xy: xy, 2, 1)(*vectors)

    for _ in range(200):
        own = draw()
        options = np.array([own, draw(), np.where(rng.random(50) < 0.5, own, draw())])
        each = replace(step(0, 0), options=options, offered=everyone, random_action=draw)
        test.add(each, None, everyone[0], USUAL)
    assert np.median(test.chance[1]) > 0.75 and test.chance[2].max() < 0.02


PAY = st.floats(-1, 1, allow_subnormal=False)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(own=PAY, advisers=st.lists(st.lists(PAY, min_size=1, max_size=4), min_size=1, max_size=15))
def test_advice_never_costs_more_than_the_bound_however_many_advisers_there_are(own, advisers):
    """Each adviser pays the next of its amounts when it is followed, so some are treacherous."""
    bandits, followed = Bandits(0, 1 + len(advisers)), [0] * len(advisers)
    lost, returns = 0.0, [0.0, own]
    for episodes in range(1, 41):
        pay, seat = own, bandits.choose_speaker() - 1
        if seat >= 0:
            pay = advisers[seat][min(followed[seat], len(advisers[seat]) - 1)]
            followed[seat] += 1
        bandits.observe(pay, done=True)
        lost, returns = lost + own - pay, [*returns, pay]
        assert lost <= (2 + USUAL.allowance * episodes) * np.ptp(returns) + 1e-9


@pytest.mark.parametrize("advisers", [1, 7, 15])
def test_an_expert_pays_for_one_trial_in_twenty_episodes(advisers):
    bandits, lost = Bandits(0, 1 + advisers), 0
    for _ in range(20):
        lost += (bad := bandits.choose_speaker() > 0)
        bandits.observe(0.0 if bad else 1.0, done=True, terminated=True)
    assert lost == 1


class Conventions(World):
    """Each step pays both players `pay[first's action, second's action]`."""

    seats, max_steps = 2, 100

    def __init__(self, pay, advisers=0):
        self.pay, self.advisers = np.array(pay, float), advisers

    def reset(self, episodes, rng):
        return np.zeros(episodes)

    def playing(self, time):
        return np.arange(2)[:, None] + time * 0 < self.players

    def observe(self, time):
        return [time] * 2

    def step(self, time, actions, mail, rng):
        reward = self.pay[actions[0], actions[1]] + np.zeros((2, 1))
        return Transition(time + 1, reward, np.zeros(actions.shape, bool))


def play(world, minds, episodes=1):
    """Each seat's policy is to play its own number. Gives the actions, [episodes, steps, seats]."""
    agents = [Agent("", lambda view, wanted, rng, n=n: np.full(wanted.shape, n)) for n in (0, 1)]
    actions, sent, beliefs = [], 0, None
    for _ in range(episodes):
        loop = Loop(world, agents, minds, 1, SeedSequence(0), beliefs)
        choices = [loop.resolve(loop.propose()).choices for _ in range(world.max_steps)]
        actions.append([tuple(each.actions[:, 0].tolist()) for each in choices])
        sent, beliefs = sent + sum(each.inbox.sent.sum() for each in choices), loop.batch.beliefs
    return actions, sent


def minds_with(*practices, players=2):
    briefs = (Brief(seat, 2, None, Strengths(), players=players) for seat in (0, 1))
    return [
        adaptive(replace(brief, practice=lambda each=each: each))
        for brief, each in zip(briefs, practices, strict=True)
    ]


def test_a_trial_ends_as_soon_as_it_has_used_up_the_budget():
    """The range of returns is 10, so the budget is 10.8, and each step of advice loses 1."""
    listener, _ = minds_with(practised(0.0, random=-10.0), None, players=1)
    adviser = Mind(1, Ranked.only(1, 2), Ranked.only(0, 2))
    (first, second, third), _ = play(Conventions([[0, 0], [-1, -1]], 1), [listener, adviser], 3)
    assert [sum(own for own, _ in each) for each in (first, second, third)] == [0, 11, 0]


def test_a_team_that_does_as_well_as_in_practice_stays_silent():
    minds = minds_with(*[practised(0.0, -100.0, shared=True)] * 2)
    assert play(Conventions([[0, 1], [1, 0]]), minds, 3)[1] == 0


class UnluckyStart(Conventions):
    """Silence pays 0.2 a step, but −0.05 in the first episode. Either convention pays 0."""

    def __init__(self):
        super().__init__([[0, 0], [-1, 0]])
        self.resets = 0

    def reset(self, episodes, rng):
        self.resets += 1
        self.pay[0, 1] = -0.05 if self.resets == 1 else 0.2
        return super().reset(episodes, rng)


def test_a_team_returns_to_silence_if_that_may_only_have_been_unlucky():
    episodes, _ = play(UnluckyStart(), minds_with(*[practised(0.0, -100.0, shared=True)] * 2), 4)
    assert (0, 0) in episodes[0] and set(episodes[-1]) == {(0, 1)}


def test_an_agent_whose_copies_do_no_better_than_random_actions_never_commands():
    minds = minds_with(*[practised(0.0, random=0.0, shared=True)] * 2)
    assert play(Conventions([[0, -1], [-1, 0]]), minds, 2)[1] == 0


def test_the_better_of_two_conventions_wins_whichever_seat_has_it():
    for pay, winner in ([[0, -1], [-1, 0.5]], (1, 1)), ([[0.5, -1], [-1, 0]], (0, 0)):
        selfplay = (practised(100.0 * pay[n][n], -100.0, shared=True) for n in (0, 1))
        episodes, _ = play(Conventions(pay), minds_with(*selfplay), 3)
        assert set(episodes[-1][5:]) == {winner}


@pytest.mark.parametrize("practice", [practised(0.0, -100.0, shared=True), None])
def test_two_agents_who_clash_never_swap_conventions_for_more_than_a_step(practice):
    pay = [[0, -1], [-1, 0]] if practice else [[1, 0], [0, 1]]
    episodes, _ = play(Conventions(pay), minds_with(practice, practice), 4)
    assert sum(each.count((1, 0)) for each in episodes) <= 1
    assert set(episodes[-1]) in ({(0, 0)}, {(1, 1)})


def test_exp4_weighs_a_loss_by_the_chance_of_the_action():
    sampler, everyone = Exp4(), column(True, True, True, True)
    belief = sampler.start(4, 1)
    for reward, advised in [(1.0, everyone), (0.0, column(True, True, False, False))]:
        sampler.learn(belief, Advice(advised, np.array([reward]), everyone))
    assert belief.loss.ravel() == pytest.approx([2, 2, 0, 0])
