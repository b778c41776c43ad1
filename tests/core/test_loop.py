"""Each branch of Algorithm 1, in a world small enough to work out by hand."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.random import SeedSequence

from match_tui.core.agent import Agent
from match_tui.core.critic import QCritic, ValueCritic
from match_tui.core.evidence import PlainReward, QAdvantage, ValueAdvantage
from match_tui.core.loop import Loop
from match_tui.core.mind import Mind
from match_tui.core.override import Override
from match_tui.core.samplers.fixed import Ranked
from match_tui.core.world import Transition, World


class Tally(World):
    """Each of three agents adds its action to its own total, earns it, and stops at 100."""

    seats, max_steps, discount = 3, 4, 0.5

    def reset(self, episodes, rng):
        return np.ones((3, episodes))

    def playing(self, totals):
        return totals < 100

    def observe(self, totals):
        return list(totals)

    def step(self, totals, actions, mail, rng):
        totals = totals + actions * self.playing(totals)
        return Transition(totals, actions * 1.0, totals >= 100)


class Ledger(Ranked):
    """Chooses by rank, and adds up each arm's rewards and pulls."""

    def start(self, arms, episodes):
        return np.zeros((2, arms, episodes))

    def draw(self, belief, prior, available, rng):
        return super().draw(belief[0] * 0, prior, available, rng)

    def learn(self, belief, feedback):
        belief += [feedback.credited * feedback.value, feedback.credited]


def first(arm):
    return Ledger(tuple(float(other == arm) for other in range(3)))


def team(commands, follows, actions=(1, 2, 3), evidence=None, world=None, broadcast=False, **more):
    """Seat i commands `commands[i]`, prefers `follows[i]`, and always suggests `actions[i]`."""
    evidence = evidence or ValueAdvantage(ValueCritic(lambda total: 10 * total, discount=0.5))
    agents = [Agent("", lambda view, wanted, rng, a=a: np.full(wanted.shape, a)) for a in actions]
    minds = [
        Mind(seat, first(follows[seat]), first(commands[seat]), evidence, broadcast=broadcast)
        for seat in range(3)
    ]
    return Loop(world or Tally(), agents, minds, 1, SeedSequence(0), **more)


def step(loop, overrides={}):  # noqa: B006
    outcome = loop.resolve(loop.propose(), overrides)
    return [seat.action.item() for seat in outcome.steps]


def ledger(loop, bandit, row=0):
    return [getattr(beliefs, bandit)[row, :, 0].tolist() for beliefs in loop.batch.beliefs]


NOTHING = [[0, 0, 0]] * 3


def test_commands_to_oneself_count_as_none_and_update_nothing():
    loop = team(commands=(0, 1, 2), follows=(1, 2, 0))
    assert step(loop) == [1, 2, 3]
    assert ledger(loop, "incoming", row=1) == ledger(loop, "outgoing", row=1) == NOTHING


def test_a_followed_command_earns_the_speaker_one_and_its_arm_the_advantage():
    loop = team(commands=(0, 1, 0), follows=(2, 1, 2))
    assert step(loop) == [3, 2, 3]
    assert ledger(loop, "outgoing") == [[0, 0, 0], [0, 0, 0], [1, 0, 0]]
    assert ledger(loop, "incoming") == [[0, 0, 3 + 0.5 * 40 - 10], [0, 0, 0], [0, 0, 0]]


def test_an_ignored_command_costs_the_speaker_one_and_credits_the_listeners_own_arm():
    loop = team(commands=(0, 1, 0), follows=(0, 1, 2))
    assert step(loop) == [1, 2, 3]
    assert ledger(loop, "outgoing")[2] == [-1, 0, 0]
    assert ledger(loop, "incoming")[0] == [1 + 0.5 * 20 - 10, 0, 0]


def test_of_two_speakers_only_the_chosen_one_is_followed_even_if_they_agree():
    loop = team(commands=(0, 0, 0), follows=(1, 1, 2), actions=(1, 5, 5))
    assert step(loop)[0] == 5
    assert ledger(loop, "outgoing") == [[0, 0, 0], [1, 0, 0], [-1, 0, 0]]
    assert ledger(loop, "incoming", row=1)[0] == [0, 1, 0]


def test_termination_drops_the_next_value_and_truncation_keeps_it():
    loop = team(commands=(1, 1, 0), follows=(2, 0, 2), actions=(4, 2, 99), max_steps=1)
    step(loop)
    assert loop.done
    assert ledger(loop, "incoming")[:2] == [[0, 0, 99 - 10], [4 + 0.5 * 50 - 10, 0, 0]]


def test_the_q_advantage_measures_against_the_listeners_own_action():
    critic = QCritic(lambda total, actions: 10 * total + actions, discount=0.5)
    loop = team(commands=(0, 1, 0), follows=(2, 1, 2), evidence=QAdvantage(critic))
    step(loop)
    assert ledger(loop, "incoming")[0] == [0, 0, 3 + 0.5 * (40 + 1) - (10 + 1)]


def test_an_agent_that_has_left_still_commands_but_gets_no_commands_or_rewards():
    loop = team(commands=(2, 1, 0), follows=(0, 1, 2), actions=(1, 2, 99), evidence=PlainReward())
    step(loop)
    sent = loop.propose().mail.sent[..., 0]
    assert sent[2, 0]
    assert not sent[:, 2].any()
    loop.run()
    assert loop.scores[:, 0].tolist() == [1.875, 3.75, 99]
    assert loop.joint_steps == 4


def test_delayed_commands_are_answered_in_the_next_step():
    world = Tally()
    world.delayed = True
    loop = team(commands=(0, 1, 0), follows=(2, 1, 2), world=world)
    assert step(loop, {2: Override(commands={0: 7})}) == [1, 2, 3]
    assert ledger(loop, "outgoing", row=1) == NOTHING
    assert step(loop) == [7, 2, 3]
    assert ledger(loop, "outgoing")[2] == [1, 0, 0]


def test_an_illegal_command_is_never_carried_out_even_by_a_person():
    world = Tally()
    world.legal = lambda totals, mail: mail.sent & (mail.commands != 3)
    loop = team(commands=(0, 1, 0), follows=(2, 1, 2), world=world)
    assert step(loop, {0: Override(follow=2)}) == [1, 2, 3]
    assert ledger(loop, "outgoing")[2] == [-1, 0, 0]
    assert ledger(loop, "incoming", row=1) == NOTHING


def test_a_broadcast_reaches_every_teammate():
    loop = team(commands=(0, 1, 2), follows=(2, 2, 2), broadcast=True)
    assert step(loop) == [3, 3, 3]
    assert ledger(loop, "outgoing") == [[0, -1, -1], [-1, 0, -1], [1, 1, 0]]


def test_a_person_can_move_obey_command_and_fall_silent():
    loop = team(commands=(0, 2, 0), follows=(2, 0, 2))
    assert step(loop, {0: Override(action=8, follow=0, commands={1: 9})}) == [8, 9, 3]
    assert step(loop, {2: Override(follow=1, commands={})}) == [1, 2, 2]


def test_trust_in_a_person_sets_the_odds_of_the_prior():
    loop = team(commands=(0, 1, 2), follows=(0, 1, 2))
    outcome = loop.resolve(loop.propose(), {1: Override(trust=0.8)})
    assert outcome.choices.priors[0].ravel() == pytest.approx([1 / 6, 4 / 6, 1 / 6])
    assert outcome.choices.priors[1].ravel() == pytest.approx([1 / 3] * 3)


def test_bandits_are_kept_for_the_next_loop_when_handed_on():
    before = team(commands=(0, 1, 0), follows=(2, 1, 2))
    before.run()
    after = team(commands=(0, 1, 0), follows=(2, 1, 2), beliefs=before.beliefs)
    step(after)
    assert ledger(after, "outgoing")[2] == [4 + 1, 0, 0]


def test_finished_episodes_leave_the_batch_with_their_own_scores_and_beliefs():
    world = Tally()
    world.reset = lambda episodes, rng: np.tile([97.0, 99, 96, 98], (3, 1))
    one = team(commands=(1, 1, 2), follows=(0, 0, 2), actions=(1, 1, 1))
    minds = [replace(mind, evidence=None) for mind in one.minds]
    loop = Loop(world, one.agents, minds, 4, SeedSequence(0))
    step_sizes = []
    while not loop.done:
        step_sizes.append(len(loop.resolve(loop.propose()).steps[0].reward))
        loop.prune()
    assert step_sizes == [4, 3, 2, 1]
    assert loop.joint_steps == 10
    assert loop.scores[0].tolist() == [1.75, 1, 1.875, 1.5]
    assert loop.beliefs[0].outgoing[0, 1].tolist() == [3, 1, 4, 2]
