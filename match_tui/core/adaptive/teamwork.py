"""The plan bandit's rules in a team that shares its reward.

There, each agent knows from practice what the team would score if all followed it. It commands only
once the team falls behind that, so a team that already fits stays silent, and a command is a claim
that is worth following. A follower that in turn falls behind its own self-play takes command.
"""

from dataclasses import dataclass

import numpy as np

from match_tui.core.adaptive.returns import ARMS, Practice
from match_tui.core.adaptive.trials import Advisers, Gains, PlanBandit, Trials
from match_tui.core.arrays import Bools, Floats, one_hot
from match_tui.core.evidence import Experience


@dataclass(frozen=True)
class TeamPlanBandit(PlanBandit):
    """Its best plan is always its own, and to follow anyone is a trial that goes on until lost."""

    practice: Practice

    @property
    def share(self) -> float:
        """The agent's loss is the team's, and one leader is tried at a time."""
        return 1.0

    def speaks(self, trials: Trials) -> Bools:
        return trials.claims

    def gains(self, trials: Trials, votes: Floats) -> Gains:
        """A claim that has held so far raises the prior on its teammate by one deviation."""
        gains = super().gains(trials, votes)
        held = one_hot(trials.plan, len(trials.steps)) & trials.on_trial
        raised = held * gains.deviation**2 / self.constants.prior_deviation
        return gains._replace(from_prior=gains.from_prior + raised)

    def budget(self, trials: Trials) -> Floats:
        return self.allowance(trials) - trials.summary.lost

    def worth_trying(
        self, trials: Trials, gains: Gains, upper: Floats, heard: Advisers
    ) -> tuple[Bools, Floats]:
        """Any teammate that hasn't proved worse, once the agent has seen the team in silence."""
        warm = (trials.returns.episodes > 0) | (trials.steps[self.own] >= self.constants.warm_up)
        allowed = np.zeros(upper.shape, bool)
        allowed[ARMS] = (warm | heard.favoured) & (self.budget(trials) > 0) & _may_gain(gains)[ARMS]
        allowed[self.own] = False
        return allowed, np.zeros(upper.shape)  # `after_step` has a limit of its own

    def after_step(self, trials: Trials, step: Experience, mutual: Bools) -> None:
        limit = self.constants.patience * self.practice.shortfall_deviation(trials.elapsed)
        behind, following = trials.shortfall > limit, trials.on_trial
        leader_is_silent = ~(step.offered & one_hot(trials.plan, len(step.offered))).any(axis=0)
        trials.may_try |= following & leader_is_silent
        if (stops := behind | mutual).any():
            trials.claims |= stops & ~trials.summary.ahead
            self.switch(trials, stops, trials.best)
            # One that was being led must try to lead, until it falls behind on its own as well.
            trials.may_try |= behind & ~following
            trials.on_trial = following & ~stops

    def end_episode(self, trials: Trials, step: Experience) -> None:
        """Where the plan held throughout, the return replaces the critic's estimate of it."""
        super().end_episode(trials, step)
        if self.practice.returns:
            whole = step.ended & (trials.elapsed >= trials.steps.sum(axis=0))
            exact = trials.settled + self.practice.returns.own.mean() - trials.earned
            np.copyto(trials.shortfall, exact, where=whole)
            np.copyto(trials.settled, trials.shortfall, where=step.ended)

    def interrupt(self, trials: Trials, which: Bools) -> None:
        """The critic judges a leader in every step, so a trial can go on without returns."""

    def begin_episode(self, trials: Trials, gains: Gains, solvent: Bools, which: Bools) -> None:
        goes_on = solvent & _may_gain(gains)[trials.plan, np.arange(len(which))]
        stops = which & trials.on_trial & ~goes_on
        trials.may_try |= which & ~trials.on_trial
        trials.claims &= ~trials.summary.ahead | trials.obeyed.any(axis=0)
        self.switch(trials, stops, trials.best)
        trials.on_trial &= ~stops

    def reason(self, trials: Trials) -> str:
        if trials.claims[0]:
            return "The team fell behind what it scored in practice, so it gives commands."
        if trials.on_trial[0]:
            return "It will take command if the team falls behind what it scored in practice."
        return "It stays silent while the team does as well as it did in practice."


def _may_gain(gains: Gains) -> Bools:
    return gains.mean + 2 * gains.deviation > 0
