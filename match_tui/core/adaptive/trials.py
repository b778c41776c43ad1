"""Which plan an agent follows in an episode, and the budget that limits what trials may cost.

There is a plan for each arm: to follow it whenever it is on offer. The last plan is to let the
critic choose in each step. This is a conservative bandit over plans (Wu et al., 2016).
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from match_tui.core.adaptive.constants import Constants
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
    agreement: Floats  # [arms, episodes]: ½ for each that was the agent's own action, else −½
    earned: Floats  # in this episode
    spent: Floats  # what all trials have cost, against the best plan at the time
    shortfall: Floats  # how far the plan has fallen behind the agent's own play in practice
    elapsed: Floats  # the steps that this shortfall covers
    settled: Floats  # the part of it that is from whole episodes
    best: Ints
    plan: Ints
    reviewed: Bools  # `summary` has been worked out
    on_trial: Bools
    may_try: Bools
    steady: Bools  # every step of this episode has paid the same positive reward
    unbeatable: Bools  # the best plan was steady, and lasted until the time limit
    behind: Bools  # the team fell behind the agent's self-play, and it has followed nobody since
    obeyed: Bools  # [arms, episodes]: who followed the agent in the last step


@dataclass(frozen=True)
class PlanBandit:
    own: int
    players: int
    reliability: float  # the prior chance that the critic's choices beat the agent's own
    practice: Practice | None
    constants: Constants

    @property
    def shared_reward(self) -> bool:
        return self.practice is not None and self.practice.shared_reward

    def start(self, arms: int, episodes: int) -> Trials:
        """It doesn't depend on practice, which may be put off until the first step."""
        return Trials(
            Returns.start(arms + 1, episodes),
            Summary.start(arms + 1, episodes),
            np.zeros((arms + 1, episodes)),
            *np.zeros((2, arms, episodes)),
            *np.zeros((5, episodes)),
            *np.full((2, episodes), self.own),
            *np.zeros((6, episodes), bool),
            np.zeros((arms, episodes), bool),
        )

    def estimate(self, trials: Trials, votes: Floats) -> tuple[Floats, Floats, Floats]:
        """Each plan's gain: the prior's part of its mean, the returns' part, and its deviation."""
        summary, constants = trials.summary, self.constants
        voices = constants.vote_weight * np.clip(votes, -1, 1) + summary.discouragement
        voices += constants.agreement_weight * trials.agreement / (trials.heard + 1)
        vouched = constants.prior_deviation * NormalDist().inv_cdf(max(self.reliability, 1e-9))
        expected = np.vstack([voices, np.delete(voices, self.own, axis=0).max(axis=0) + vouched])
        variance = 1 / (summary.precision + constants.prior_deviation**-2)
        variance[self.own] = 0
        from_prior = expected * variance * constants.prior_deviation**-2
        return from_prior, summary.gain * summary.precision * variance, np.sqrt(variance)

    def budget(self, trials: Trials, ahead: int = 0) -> tuple[Floats, Floats]:
        """What is left for trials, and for any advice, `ahead` episodes from now.

        A trial disturbs every player, and every player may run one, so a team's share is smaller.
        """
        episodes, summary = trials.returns.episodes + ahead, trials.summary
        units = (episodes > 0) + self.constants.allowance * (episodes + 1)
        allowed = units * summary.unit / (1 if self.shared_reward else self.players**2)
        return allowed - np.maximum(trials.spent, summary.lost), allowed - summary.lost

    def consider_trial(
        self, trials: Trials, votes: Floats, offered: Bools, favoured: Bools
    ) -> None:
        """Begin to try the plan of highest upper bound, among those that the budget can cover."""
        summary, tried = trials.summary, trials.returns.count > TRIED
        from_prior, from_returns, deviation = self.estimate(trials, votes)
        mean, columns = from_prior + from_returns, np.arange(len(trials.plan))
        episodes = trials.returns.episodes
        upper, best = mean + deviation, mean[trials.best, columns]
        open_plans = np.vstack([offered & ~trials.obeyed, trials.returns.episodes > 0])
        if self.shared_reward:
            # A teammate speaks only if it can do better, and `watch` soon ends a false claim.
            warm = (trials.returns.episodes > 0) | (
                trials.steps[self.own] >= self.constants.warm_up
            )
            open_plans[:-1] &= (warm | favoured) & (self.budget(trials, 1)[1] > 0)
            open_plans[-1], bar = False, best - deviation
        else:
            risk = (best - np.maximum(mean - deviation, summary.floor)) * summary.unit
            open_plans &= (risk <= self.budget(trials)[0]) & (summary.own_count > TRIED)
            # Until something beats it, the agent's own plan gets its share of episodes.
            open_plans &= (trials.best != self.own) | (summary.own_count + 0.5 >= np.sqrt(episodes))
            bar = np.where(tried, best, 0)
            if self.practice and self.practice.action_value:
                # A teammate that Q ranks below the best one so far must be able to beat that one.
                leader = np.where(tried[:-1], mean[:-1], 0).argmax(axis=0), columns
                bar[:-1] += ~tried[:-1] * (votes < votes[leader]) * np.maximum(mean[leader], 0)
            open_plans[self.own], upper[self.own] = trials.returns.episodes > 0, summary.own_bound
            bar[[self.own, -1]] = best
        open_plans &= (upper > bar) & ~one_hot(trials.plan, len(upper))
        if (begins := trials.may_try & open_plans.any(axis=0)).any():
            self._switch(trials, begins, np.where(open_plans, upper, -np.inf).argmax(axis=0))
            trials.on_trial |= begins
            trials.behind &= ~begins

    def watch(self, trials: Trials, step: Experience, advantage: Floats, time: Floats) -> None:
        """Count a step, and end a trial that is lost, or that a teammate is making in return."""
        playing, first = step.offered[self.own], time == 1
        trials.steps = trials.steps * ~first + one_hot(trials.plan, len(trials.steps)) * playing
        as_before = np.abs(step.reward * (time - 1) - trials.earned) <= 1e-9 * trials.earned
        trials.steady = np.where(first, step.reward > 0, trials.steady & as_before)
        trials.earned = trials.earned * ~first + step.reward
        trials.elapsed += playing
        trials.heard += step.offered
        trials.agreement += step.offered * (same_action(step.options, step.options[self.own]) - 0.5)
        if step.replies:
            trials.obeyed = step.replies.followed
        if (practice := self.practice) and practice.value:
            trials.shortfall -= advantage  # these add up to the loss in return (Kakade, 2002)

        # Of two who begin to try each other, the lower seat stops after one step, the other two.
        followed = one_hot(trials.plan, len(trials.obeyed))
        mutual = (trials.obeyed & followed).any(axis=0)
        mutual &= trials.on_trial & (trials.elapsed > (trials.plan < self.own))
        if practice and practice.shared_reward:
            limit = self.constants.patience * practice.shortfall_deviation(trials.elapsed)
            lost = trials.shortfall > limit
            trials.behind |= (lost | mutual) & ~trials.summary.ahead
            trials.may_try |= trials.on_trial & ~(step.offered & followed).any(axis=0)
            # An agent that falls behind on its own may follow again. One that was led must lead.
            free = lost & ~trials.on_trial
        else:
            lost = trials.on_trial & (trials.shortfall > self.budget(trials, 1)[0])
            free = np.zeros_like(lost)
        if (ends := lost | mutual).any():
            self._switch(trials, ends, trials.best)
            trials.may_try |= free
            trials.on_trial &= ~(ends & self.shared_reward | mutual)

    def end_episode(self, trials: Trials, step: Experience) -> None:
        ended, summary = step.ended, trials.summary
        best = summary.baseline + summary.unit * summary.gain[trials.best, np.arange(len(ended))]
        trials.spent += (ended & trials.on_trial) * np.maximum(best - trials.earned, 0)
        trials.returns.add(trials.steps * ended, trials.earned, self.own, self.constants.fading)
        lasted = trials.steady & ~step.terminated & (self.players == 1)
        trials.unbeatable = np.where(
            ended & (trials.plan == trials.best), lasted, trials.unbeatable
        )
        if self.practice and self.shared_reward and self.practice.returns:
            # Where the plan held throughout, the return replaces the critic's estimate.
            whole = ended & (trials.elapsed >= trials.steps.sum(axis=0))
            exact = trials.settled + self.practice.returns.own.mean() - trials.earned
            trials.shortfall = np.where(whole, exact, trials.shortfall)
            trials.settled = np.where(ended, trials.shortfall, trials.settled)

    def review(self, trials: Trials, votes: Floats, which: Bools) -> None:
        """Choose the plan that an episode begins with: the one of highest lower bound."""
        trials.summary = trials.returns.summary(
            self.own, self.players, self.practice, self.constants
        )
        from_prior, from_returns, deviation = self.estimate(trials, votes)
        mean, solvent = from_prior + from_returns, self.budget(trials, 1)[1] > 0
        if self.shared_reward:
            promising = (mean + 2 * deviation)[trials.plan, np.arange(len(which))] > 0
            anew = which & ~(promising & solvent) & trials.on_trial
            trials.may_try |= which & ~trials.on_trial
            trials.behind &= ~trials.summary.ahead | trials.obeyed.any(axis=0)
            self._switch(trials, anew, trials.best)
        else:
            lower = mean - deviation
            lower[self.own] = 1e-9
            best = np.where(solvent, lower.argmax(axis=0), self.own)
            trials.best, anew = np.where(which, best, trials.best), which
            self._switch(trials, anew, trials.best)
            trials.unbeatable |= ~trials.reviewed & bool(self.practice and self.practice.unbeatable)
            trials.may_try |= which & ~trials.unbeatable
        trials.on_trial &= ~anew
        trials.reviewed |= which

    def describe(self, trials: Trials) -> str:
        """The plan of the first episode of the batch, for a person."""
        plan, arms = int(trials.plan[0]), len(trials.obeyed)
        doing = f"follow agent {plan + 1}"
        if plan in (self.own, arms):
            doing = "let its critic choose" if plan == arms else "keep to its own actions"
        if trials.behind[0]:
            why = "The team is behind what it scored in practice, so it gives commands."
        elif self.shared_reward and trials.on_trial[0]:
            why = "It will take command if the team falls behind what it scored in practice."
        elif self.shared_reward:
            why = "It stays silent while the team does as well as it did in practice."
        elif trials.on_trial[0] and trials.plan[0] != trials.best[0]:
            why = "This is a trial, which ends early if it uses up the budget."
        elif trials.unbeatable[0]:
            why = "That earns the most that an episode can pay, so it tries nothing else."
        else:
            why = "That is the best plan that it knows."
        left = max(self.budget(trials, int(self.shared_reward))[int(self.shared_reward)][0], 0)
        budget = f"Its budget for trying advice has {left:.3g} points left."
        if not (trials.returns.episodes[0] or (self.practice and self.practice.returns)):
            budget = "It has no budget for trying advice until it has played one episode."
        return f"Its plan is to {doing}. {why} {budget}"

    def _switch(self, trials: Trials, which: Bools, plan: Ints) -> None:
        trials.plan = np.where(which, plan, trials.plan)
        trials.may_try &= ~which
        for since_the_plan_began in (trials.shortfall, trials.elapsed, trials.settled):
            since_the_plan_began[which] = 0
