"""Which plan an agent follows in an episode, and the budget that limits what trials may cost.

There is a plan for each arm: to follow it whenever it is on offer. Two more plans choose anew in
each step, at random or by the critic. This is a conservative bandit over plans (Wu et al., 2016).
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from match_tui.core.adaptive.constants import Constants
from match_tui.core.adaptive.returns import ARMS, CRITIC, MIX, TRIED, Practice, Returns, Summary
from match_tui.core.arrays import Bools, Floats, Ints, one_hot, same_action
from match_tui.core.evidence import Experience


@dataclass(slots=True)
class Trials:
    """Arrays are [episodes], unless they say otherwise."""

    returns: Returns
    summary: Summary
    steps: Floats  # [plans, episodes]: of this episode
    heard: Floats  # [arms, episodes]: commands
    agreement: Floats  # [arms, episodes]: ½ for each that was the agent's own action, else −½
    earned: Floats  # in this episode
    spent: Floats  # what all trials have cost, against the best plan at the time
    shortfall: Floats  # how far the plan has fallen behind the agent's own play in practice
    elapsed: Floats  # the steps that this shortfall covers
    settled: Floats  # the part of it that is from whole episodes
    stake: Floats  # how far the present trial may fall behind, in points
    best: Ints
    plan: Ints
    tried: Ints  # the plan of the present trial, which answers for the episode even if it is cut
    reviewed: Bools  # `summary` has been worked out
    on_trial: Bools
    may_try: Bools
    steady: Bools  # every step of this episode has paid the same positive reward
    unbeatable: Bools  # the best plan was steady, and lasted until the time limit
    claims: Bools  # the team fell behind the agent's self-play, and it has followed nobody since
    obeyed: Bools  # [arms, episodes]: who followed the agent in the last step


class Advisers(NamedTuple):
    """What a listener knows of each arm in this step, [arms, episodes]."""

    votes: Floats  # the mean vote, less the own arm's
    offered: Bools  # it gave a command, and isn't taken to be random
    favoured: Bools  # the agent's prior prefers it to the agent itself


class Gains(NamedTuple):
    """A Gaussian belief in each plan's gain over the agent's own, [plans, episodes]."""

    from_prior: Floats
    from_returns: Floats
    deviation: Floats

    @property
    def mean(self) -> Floats:
        return self.from_prior + self.from_returns


@dataclass(frozen=True)
class PlanBandit:
    own: int
    players: int
    reliability: float  # the prior chance that the critic's choices beat the agent's own
    practice: Practice | None
    constants: Constants

    def start(self, arms: int, episodes: int) -> Trials:
        """It doesn't depend on practice, which may be put off until the first step."""
        plans = arms + 2
        return Trials(
            Returns.start(plans, episodes),
            Summary.start(plans, episodes),
            np.zeros((plans, episodes)),
            *np.zeros((2, arms, episodes)),
            *np.zeros((6, episodes)),
            *np.full((3, episodes), self.own),
            *np.zeros((6, episodes), bool),
            np.zeros((arms, episodes), bool),
        )  # type: ignore[call-arg]

    def speaks(self, trials: Trials) -> Bools | bool:
        return True

    def gains(self, trials: Trials, votes: Floats) -> Gains:
        """The prior is from the evidence that costs nothing, and returns have the last word."""
        summary, constants = trials.summary, self.constants
        prior = np.empty_like(summary.gain)
        prior[ARMS] = constants.vote_weight * np.minimum(np.maximum(votes, -1), 1)
        prior[ARMS] += constants.agreement_weight * trials.agreement / (trials.heard + 1)
        prior[ARMS] += summary.discouragement
        # Mixing policies can wreck them all, so the two plans that do so are tried last.
        prior[self.own] = 1
        lowest = prior[ARMS].min(axis=0)
        vouched = constants.prior_deviation * NormalDist().inv_cdf(max(self.reliability, 1e-9))
        prior[MIX], prior[CRITIC] = np.minimum(lowest, summary.floor), lowest + vouched
        precision = constants.prior_deviation**-2
        variance = 1 / (summary.precision + precision)
        variance[self.own] = 0
        from_returns = summary.gain * summary.precision * variance
        return Gains(prior * precision * variance, from_returns, np.sqrt(variance))

    def allowance(self, trials: Trials) -> Floats:
        """The most that advice may have cost by the end of this episode, in points."""
        units = 1 + self.constants.allowance * (trials.returns.episodes + 1)
        return units * trials.summary.unit * self.share

    @property
    def share(self) -> float:
        """A trial disturbs every player, and every player may run one."""
        return 1 / self.players**2

    def budget(self, trials: Trials) -> Floats:
        """What is left for trials, in points."""
        return self.allowance(trials) - np.maximum(trials.spent, trials.summary.lost)

    def consider(self, trials: Trials, heard: Advisers) -> None:
        """Begin to try the plan of highest upper bound, among those that are worth a trial."""
        gains = self.gains(trials, heard.votes)
        upper = gains.mean + gains.deviation
        upper[self.own] = trials.summary.own_error
        worth_trying, stakes = self.worth_trying(trials, gains, upper, heard)
        worth_trying[ARMS] &= heard.offered & ~trials.obeyed
        worth_trying &= ~one_hot(trials.plan, len(upper))
        if (begins := trials.may_try & worth_trying.any(axis=0)).any():
            self.switch(trials, begins, np.where(worth_trying, upper, -np.inf).argmax(axis=0))
            np.copyto(trials.tried, trials.plan, where=begins)
            np.copyto(trials.stake, stakes[trials.plan, np.arange(len(begins))], where=begins)
            trials.on_trial |= begins
            trials.claims &= ~begins

    def worth_trying(
        self, trials: Trials, gains: Gains, upper: Floats, heard: Advisers
    ) -> tuple[Bools, Floats]:
        """The plans that may be the best and are affordable, and the points that each may risk."""
        summary, episodes, mean = trials.summary, trials.returns.episodes, gains.mean
        tried, columns = trials.returns.count > TRIED, np.arange(len(episodes))
        tried[self.own], best = True, mean[trials.best, columns]
        leader = np.where(tried[ARMS], mean[ARMS], -np.inf).argmax(axis=0), columns
        has_q = bool(self.practice and self.practice.action_value)
        outranked = (heard.votes < heard.votes[leader]) & has_q
        # The best return so far sets the unit, so it can't rule out a stranger unless Q agrees.
        promising = upper > best
        promising[ARMS] |= ~tried[ARMS] & (~outranked | (upper[ARMS] > mean[leader]))

        # A trial may risk the allowance and what advice is already gaining. The first teammate may
        # risk a whole unit, since no critic sees that a cost will pay later. If Q speaks against
        # several, that hope is divided among them.
        any_tried = tried[ARMS].sum(axis=0) > 1
        stake = self.constants.allowance * (episodes + 1) * self.share + best * (episodes > 0)
        stake = np.tile(stake, (len(mean), 1))
        rivals = np.maximum(heard.offered.sum(axis=0) - 1, 1)
        stake[ARMS] += ((episodes > 0) & ~any_tried) / np.where(outranked, rivals, 1)
        deviation = np.where(tried, gains.deviation, self.constants.prior_deviation)
        risk = np.maximum(best - np.maximum(mean - deviation, summary.floor), 0)
        stake = np.minimum(stake * summary.unit, self.budget(trials))
        allowed = risk * summary.unit <= stake

        # Until something beats it, the agent's own plan gets its share of the episodes.
        allowed &= (trials.best != self.own) | (summary.own_count + 0.5 >= np.sqrt(episodes))
        allowed &= summary.own_count > TRIED
        allowed[self.own] = episodes > 0
        allowed[MIX] &= any_tried & (trials.best == self.own)
        allowed[CRITIC] &= any_tried | (summary.gain[CRITIC] > 0)
        return allowed & promising, stake

    def watch(self, trials: Trials, step: Experience, advantage: Floats, time: Floats) -> None:
        """Count a step, and end a trial that is lost, or that a teammate is making in return."""
        playing, first = step.offered[self.own], time == 1
        plan = one_hot(np.where(trials.on_trial, trials.tried, trials.plan), len(trials.steps))
        trials.steps = trials.steps * ~first + plan * playing
        as_before = np.abs(step.reward * (time - 1) - trials.earned) <= 1e-9 * trials.earned
        trials.steady = np.where(first, step.reward > 0, trials.steady & as_before)
        trials.earned = trials.earned * ~first + step.reward
        trials.elapsed += playing
        trials.heard += step.offered
        trials.agreement += step.offered * (same_action(step.options, step.options[self.own]) - 0.5)
        if step.replies:
            trials.obeyed = step.replies.followed
        mutual = (trials.obeyed & plan[ARMS]).any(axis=0) & trials.on_trial
        if self.practice and self.practice.value:
            trials.shortfall -= advantage * ~mutual  # advantages add up to the change in return
        # Of two who begin to try each other, the lower seat stops after one step, the other two.
        self.after_step(trials, step, mutual & (trials.elapsed > (trials.plan < self.own)))

    def after_step(self, trials: Trials, step: Experience, mutual: Bools) -> None:
        # A trial that began late would say little, so only the first episode may still begin one.
        trials.may_try &= ~step.commanded | (trials.returns.episodes == 0)
        if trials.on_trial.any():
            luck = self.practice.shortfall_deviation(trials.elapsed) if self.practice else 0
            limit = np.minimum(trials.stake + luck, self.budget(trials))
            lost = trials.on_trial & (trials.plan != self.own) & (trials.shortfall > limit)
            self.switch(trials, lost | mutual, trials.best)
            trials.on_trial &= ~mutual

    def end_episode(self, trials: Trials, step: Experience) -> None:
        ended, summary = step.ended, trials.summary
        best = summary.baseline + summary.unit * summary.gain[trials.best, np.arange(len(ended))]
        trials.spent += (ended & trials.on_trial) * np.maximum(best - trials.earned, 0)
        trials.returns.add(trials.steps * ended, trials.earned, self.own, self.constants.fading)
        lasted = trials.steady & ~step.terminated & (self.players == 1)
        np.copyto(trials.unbeatable, lasted, where=ended & (trials.plan == trials.best))

    def interrupt(self, trials: Trials, which: Bools) -> None:
        """A trial that no return will judge ends, at the cost that the critic estimates."""
        stops = which & trials.on_trial
        trials.spent += stops * np.maximum(trials.shortfall, 0)
        self.switch(trials, stops, trials.best)
        trials.on_trial &= ~stops

    def review(self, trials: Trials, votes: Floats, which: Bools) -> None:
        """Sum up the returns, and choose the plan that the next episode begins with."""
        trials.summary = trials.returns.summary(
            self.own, self.players, self.practice, self.constants
        )
        solvent = trials.summary.lost < self.allowance(trials)
        self.begin_episode(trials, self.gains(trials, votes), solvent, which)
        trials.reviewed |= which

    def begin_episode(self, trials: Trials, gains: Gains, solvent: Bools, which: Bools) -> None:
        """It begins with the plan of highest lower bound. Of equals, the agent's own wins."""
        lower = gains.mean - gains.deviation
        lower[self.own] = 1e-9
        np.copyto(trials.best, np.where(solvent, lower.argmax(axis=0), self.own), where=which)
        self.switch(trials, which, trials.best)
        trials.unbeatable |= ~trials.reviewed & bool(self.practice and self.practice.unbeatable)
        trials.may_try |= which & ~trials.unbeatable
        trials.on_trial &= ~which

    def switch(self, trials: Trials, which: Bools, plan: Ints) -> None:
        if which.any():
            trials.plan = np.where(which, plan, trials.plan)
            trials.may_try &= ~which
            for since_the_plan_began in (trials.shortfall, trials.elapsed, trials.settled):
                since_the_plan_began[which] = 0

    def describe(self, trials: Trials) -> str:
        """The plan of the batch's first episode, for a person."""
        plan, plans = int(trials.plan[0]), len(trials.steps)
        doing = {
            self.own: "keep to its own actions",
            plans + MIX: "pick among its options at random",
            plans + CRITIC: "let its critic pick the best advice in each step",
        }.get(plan, f"follow agent {plan + 1}")
        budget = (
            f"Its budget for trying advice has {max(self.budget(trials)[0], 0):.3g} points left."
        )
        if not (trials.returns.episodes[0] or trials.summary.own_count[0]):
            budget = "It has no budget for trying advice until it knows its own score."
        return f"Its plan is to {doing}. {self.reason(trials)} {budget}"

    def reason(self, trials: Trials) -> str:
        if trials.on_trial[0] and trials.plan[0] != trials.best[0]:
            return "This is a trial, which ends early if it falls too far behind."
        if trials.unbeatable[0]:
            return "That earns the most that an episode can pay, so it tries nothing else."
        if not trials.returns.episodes[0]:
            return "That is the best plan that it knows, and it risks little in its first episode."
        return "That is the best plan that it knows."
