"""The planner that tries plans for whole episodes, within a budget for what that may cost.

This is a conservative bandit over plans (Wu et al., 2016).
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from match_tui.core.adaptive.constants import Constants
from match_tui.core.adaptive.plans import ARMS, CRITIC, MIX, Advisers, Gains
from match_tui.core.adaptive.returns import TRIED, Practice, Returns, Summary
from match_tui.core.arrays import Bools, Floats, Ints, one_hot, same_action
from match_tui.core.evidence import Experience


@dataclass(slots=True)
class Trials:
    """Arrays are [episodes], unless they say otherwise."""

    returns: Returns
    summary: Summary
    steps: Floats  # [plans, episodes]: of this episode
    heard: Floats  # [arms, episodes]: commands
    agreement: Floats  # [arms, episodes]: ¼ for each that was the agent's own action, else −¼
    earned: Floats  # in this episode
    spent: Floats  # what all trials have cost, against the best plan at the time
    shortfall: Floats  # how far the plan has fallen behind the agent's own, as V estimates it
    elapsed: Floats  # the steps since the plan began
    stake: Floats  # how far the present trial may fall behind, in points
    best: Ints
    plan: Ints
    tried: Ints  # the plan of the present trial, which answers for the episode even if it is cut
    begun: Bools  # the episode's first plan has been chosen
    on_trial: Bools
    may_try: Bools
    steady: Bools  # every step of this episode has paid the same positive reward
    unbeatable: Bools  # the best plan was steady, and lasted until the time limit
    obeyed: Bools  # [arms, episodes]: who followed the agent in the last step


@dataclass(frozen=True)
class TrialPlanner:
    own: int
    players: int
    reliability: float  # the prior chance that the critic's choices beat the agent's own
    practice: Practice | None
    constants: Constants

    def start(self, arms: int, episodes: int) -> Trials:
        plans = arms + 2
        trials = Trials(
            Returns.start(plans, episodes),
            Summary.start(plans, episodes),
            np.zeros((plans, episodes)),
            *np.zeros((2, arms, episodes)),
            *np.zeros((5, episodes)),
            *np.full((3, episodes), self.own),
            *np.zeros((5, episodes), bool),
            np.zeros((arms, episodes), bool),
        )  # type: ignore[call-arg]
        trials.unbeatable |= bool(self.practice and self.practice.unbeatable)
        self.sum_up(trials)
        return trials

    def speaks(self, trials: Trials) -> bool:
        return True

    def sum_up(self, trials: Trials) -> None:
        trials.summary = trials.returns.summary(
            self.own, self.players, self.practice, self.constants
        )

    def gains(self, trials: Trials, votes: Floats) -> Gains:
        """The prior is from the evidence that costs nothing, and returns have the last word."""
        summary, constants = trials.summary, self.constants
        prior = np.empty_like(summary.gain)
        agreement = trials.agreement / (trials.heard + 1)
        prior[ARMS] = constants.vote_weight * (np.minimum(np.maximum(votes, -1), 1) + agreement)
        prior[ARMS] += summary.discouragement
        # Mixing policies can wreck them all, so the two plans that do so are tried last.
        prior[self.own] = 1
        lowest = prior[ARMS].min(axis=0)
        vouched = constants.prior_deviation * NormalDist().inv_cdf(max(self.reliability, 1e-9))
        prior[MIX], prior[CRITIC] = np.minimum(lowest, summary.floor), lowest + vouched
        return Gains.of(prior, summary.gain, summary.precision, self.own, constants)

    def allowance(self, trials: Trials) -> Floats:
        """In points. A trial disturbs every player, and every player may run one."""
        units = self.constants.budget(trials.returns.episodes) / self.players**2
        return units * trials.summary.unit

    def budget(self, trials: Trials) -> Floats:
        """What is left for trials, in points."""
        return self.allowance(trials) - np.maximum(trials.spent, trials.summary.lost)

    def choosing(self, trials: Trials) -> Bools:
        return trials.may_try | ~trials.begun

    def choose(self, trials: Trials, heard: Advisers) -> None:
        """Begin with the best plan, and try the one of highest upper bound that is worth it."""
        gains = self.gains(trials, heard.votes)
        if (new := ~trials.begun & heard.offered[self.own]).any():
            self._begin_episode(trials, gains, new)
        upper = gains.mean + gains.deviation
        upper[self.own] = trials.summary.own_error
        promising, outranked = self._promising(trials, gains.mean, upper, heard.votes)
        stakes = self._stakes(trials, outranked, heard.offered)
        # A plan's worst case is its lower bound, but no worse than that of a useless plan.
        worst = np.maximum(gains.mean - gains.deviation, trials.summary.floor)
        risk = np.maximum(_of(trials.best, gains.mean) - worst, 0) * trials.summary.unit
        worth_trying = promising & (risk <= stakes) & self._ready(trials, heard.offered)
        worth_trying[self.own] = promising[self.own] & (trials.returns.episodes > 0)
        worth_trying &= ~one_hot(trials.plan, len(upper))
        if (begins := trials.may_try & heard.offered[self.own] & worth_trying.any(axis=0)).any():
            self._switch(trials, begins, np.where(worth_trying, upper, -np.inf).argmax(axis=0))
            np.copyto(trials.tried, trials.plan, where=begins)
            np.copyto(trials.stake, _of(trials.plan, stakes), where=begins)
            trials.on_trial |= begins

    def _begin_episode(self, trials: Trials, gains: Gains, which: Bools) -> None:
        """The best plan is the one of highest lower bound. Of equals, the agent's own wins."""
        lower = gains.mean - gains.deviation
        lower[self.own] = 1e-9
        solvent = trials.summary.lost < self.allowance(trials)
        np.copyto(trials.best, np.where(solvent, lower.argmax(axis=0), self.own), where=which)
        self._switch(trials, which, trials.best)
        trials.may_try |= which & ~trials.unbeatable
        trials.begun |= which

    def _promising(
        self, trials: Trials, mean: Floats, upper: Floats, votes: Floats
    ) -> tuple[Bools, Bools]:
        """The plans that may be the best, and the teammates that Q ranks below the best tried."""
        untried = trials.returns.count[ARMS] <= TRIED
        untried[self.own] = False
        leader = np.where(untried, -np.inf, mean[ARMS]).argmax(axis=0)
        outranked = (votes < _of(leader, votes)) & bool(
            self.practice and self.practice.action_value
        )
        promising = upper > _of(trials.best, mean)
        # The best return so far sets the unit, so it can't rule out a stranger unless Q agrees.
        promising[ARMS] |= untried & (~outranked | (upper[ARMS] > _of(leader, mean)))
        return promising, outranked

    def _stakes(self, trials: Trials, outranked: Bools, offered: Bools) -> Floats:
        """The points that a trial of each plan may risk.

        After the first episode that is the whole budget, since no critic sees that a cost will pay
        later. If Q speaks against several teammates, they must share it. Returns say less in a
        team, so there only a critic that helped in practice may risk that much.
        """
        stakes = np.tile(self.budget(trials), (len(trials.steps), 1))
        stakes[ARMS] /= np.where(outranked, np.maximum(offered.sum(axis=0) - 1, 1), 1)
        stakes[: CRITIC if self.practice and self.practice.critic_helped else None] /= self.players
        at_first = self.constants.allowance * trials.summary.unit / self.players**2
        return np.where(trials.returns.episodes > 0, stakes, at_first)

    def _ready(self, trials: Trials, offered: Bools) -> Bools:
        """The plans whose turn may have come."""
        summary, alone = trials.summary, trials.best == self.own
        any_tried = np.delete(trials.returns.count[ARMS] > TRIED, self.own, axis=0).any(axis=0)
        ready = np.empty(trials.steps.shape, bool)
        ready[ARMS] = offered & ~trials.obeyed
        ready[MIX] = np.where(alone, any_tried, trials.best >= len(offered))
        ready[CRITIC] = any_tried | (summary.gain[CRITIC] > 0)
        # Until something beats it, the agent's own plan gets the square root of the episodes.
        has_had_its_share = summary.own_count + 0.5 >= np.sqrt(trials.returns.episodes)
        return ready & (summary.own_count > TRIED) & (has_had_its_share | ~alone)

    def learn(self, trials: Trials, step: Experience, advantage: Floats, time: Floats) -> None:
        """Count a step, and end a trial that is lost, or that a teammate is making in return."""
        playing, first = step.offered[self.own], time == 1
        plan = one_hot(np.where(trials.on_trial, trials.tried, trials.plan), len(trials.steps))
        trials.steps = trials.steps * ~first + plan * playing
        as_before = np.abs(step.reward * (time - 1) - trials.earned) <= 1e-9 * trials.earned
        trials.steady = np.where(first, step.reward > 0, trials.steady & as_before)
        trials.earned = trials.earned * ~first + step.reward
        trials.elapsed += playing
        trials.heard += step.offered
        agrees = same_action(step.options, step.options[self.own])
        trials.agreement += step.offered * (agrees - 0.5) / 2
        if step.replies:
            trials.obeyed = step.replies.followed
        # A trial that began late would say little, so only the first episode may still begin one.
        trials.may_try &= ~step.commanded | (trials.returns.episodes == 0)
        if trials.on_trial.any():
            self._watch_trial(trials, (trials.obeyed & plan[ARMS]).any(axis=0), advantage)
        if step.ended.any():
            self._end_episode(trials, step)

    def _watch_trial(self, trials: Trials, mutual: Bools, advantage: Floats) -> None:
        trials.shortfall -= advantage * ~mutual  # advantages add up to the change in return
        limit = trials.stake
        if practice := self.practice:
            limit = limit + practice.luck(trials.elapsed * practice.advantage_variance)
        limit = np.minimum(limit, self.budget(trials))
        lost = (trials.plan != self.own) & (trials.shortfall > limit)
        # Of two who begin to try each other, the lower seat stops first.
        withdraws = mutual & (trials.elapsed > (trials.plan < self.own))
        self._switch(trials, trials.on_trial & (lost | withdraws), trials.best)
        trials.on_trial &= ~withdraws

    def _end_episode(self, trials: Trials, step: Experience) -> None:
        ended, summary = step.ended, trials.summary
        best = summary.baseline + summary.unit * _of(trials.best, summary.gain)
        trials.spent += (ended & trials.on_trial) * np.maximum(best - trials.earned, 0)
        if not self.practice:
            trials.returns.fade_critic(ended & (trials.steps[self.own] < trials.steps.sum(axis=0)))
        trials.returns.add(trials.steps * ended, trials.earned, self.own, self.constants.fading)
        lasted = trials.steady & ~step.terminated & (self.players == 1)
        np.copyto(trials.unbeatable, lasted, where=ended & (trials.plan == trials.best))
        self._switch(trials, ended, trials.best)
        trials.on_trial &= ~ended
        trials.begun &= ~ended
        self.sum_up(trials)

    def interrupt(self, trials: Trials, which: Bools) -> None:
        """A trial that no return will judge ends, at the cost that the critic estimates."""
        stops = which & trials.on_trial
        trials.spent += stops * np.maximum(trials.shortfall, 0)
        self._switch(trials, stops, trials.best)
        trials.on_trial &= ~stops

    def _switch(self, trials: Trials, which: Bools, plan: Ints) -> None:
        if which.any():
            trials.plan = np.where(which, plan, trials.plan)
            trials.may_try &= ~which
            trials.shortfall[which] = trials.elapsed[which] = 0

    def describe(self, trials: Trials) -> str:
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
        return f"Its plan is to {doing}. {self._reason(trials)} {budget}"

    def _reason(self, trials: Trials) -> str:
        if trials.on_trial[0] and trials.plan[0] != trials.best[0]:
            return "This is a trial, which ends early if it falls too far behind."
        if trials.unbeatable[0]:
            return "That earns the most that an episode can pay, so it tries nothing else."
        if not trials.returns.episodes[0]:
            return "That is the best plan that it knows, and it risks little in its first episode."
        return "That is the best plan that it knows."


def _of(plan: Ints, by_plan: Floats) -> Floats:
    """Each episode's value for its `plan`."""
    return by_plan[plan, np.arange(len(plan))]
