"""The planner of an agent whose team shares its reward.

Each agent knows from practice what the team would score if all followed it. It commands only while
silence falls behind that score, so a team that already fits stays silent. A follower whose leader
falls behind that score takes command in turn.
"""

from dataclasses import dataclass

import numpy as np

from match_tui.core.adaptive.constants import Constants
from match_tui.core.adaptive.plans import Advisers, Gains
from match_tui.core.adaptive.returns import Practice
from match_tui.core.arrays import Bools, Floats, Ints, one_hot
from match_tui.core.evidence import Experience

# Records have a row for following each teammate, the own row for silence, and this for leading.
LEADING = -1


@dataclass(slots=True)
class Leaders:
    """A record is three sums: the team's shortfall from the agent's self-play, in points, the
    variance that luck gives it, and the episodes played."""

    past: Floats  # [3, rows, episodes]: the records of the episodes that have ended
    present: Floats  # the same of this episode so far, as V estimates them
    before: Floats  # [3, episodes]: the present leader's record when it took over
    refused: Bools  # [arms, episodes]: who ignored the agent's last command
    earned: Floats  # [episodes], as are the rest
    episodes: Floats
    row: Ints  # of the last step
    plan: Ints
    speaks: Bools
    insists: Bools  # it has left a leader, and follows none until its own leading falls behind


@dataclass(frozen=True)
class TeamPlanner:
    own: int
    practice: Practice
    constants: Constants

    def start(self, arms: int, episodes: int) -> Leaders:
        return Leaders(
            *np.zeros((2, 3, arms + 1, episodes)),
            np.zeros((3, episodes)),
            np.zeros((arms, episodes), bool),
            *np.zeros((2, episodes)),
            *np.full((2, episodes), self.own),
            *np.zeros((2, episodes), bool),
        )  # type: ignore[call-arg]

    def speaks(self, leaders: Leaders) -> Bools:
        return leaders.speaks

    def choosing(self, leaders: Leaders) -> Bools:
        return ~leaders.insists

    def choose(self, leaders: Leaders, heard: Advisers) -> None:
        """Follow a teammate that commands, and of several the present leader."""
        own, arms = self.own, np.arange(len(heard.offered))[:, None]
        warm = self._judgeable(leaders.past[-1, own] + leaders.present[-1, own]) | heard.favoured
        # Of two who take command at once, the higher seat gives way.
        yields = ~leaders.insists & (~leaders.speaks | leaders.refused | (arms < own))
        able = heard.offered & warm & yields & self._affordable(leaders)
        able[own] = False
        best = (able * (1 + (arms == leaders.plan))).argmax(axis=0)
        np.copyto(leaders.plan, np.where(able.any(axis=0), best, own), where=heard.offered[own])

    def learn(self, leaders: Leaders, step: Experience, advantage: Floats, time: Floats) -> None:
        own, arms = self.own, len(step.offered)
        following = (one_hot(leaders.plan, arms) & step.offered).any(axis=0) & (leaders.plan != own)
        row = np.where(following, leaders.plan, np.where(leaders.speaks, arms, own))
        in_force = one_hot(row, arms + 1)
        if (new := row != leaders.row).any():
            records = leaders.past + leaders.present
            np.copyto(leaders.before, (records * in_force).sum(axis=1), where=new)
        leaders.row, counted = row, in_force & step.offered[own]
        shortfall, variance, played = leaders.present
        shortfall -= counted * advantage  # advantages add up to the change in return
        variance += counted * self.practice.advantage_variance
        played += counted / self.practice.length
        leaders.earned += step.reward
        if step.ended.any():
            self._judge_by_return(leaders, step.ended)
            self.interrupt(leaders, step.ended)
        if step.replies:
            leaders.refused = step.replies.sent & ~step.replies.followed
        if self.practice.beats_random:
            self._take_command(leaders, following, in_force, step.ended)

    def interrupt(self, leaders: Leaders, which: Bools) -> None:
        leaders.past += leaders.present * which
        leaders.present[..., which] = leaders.earned[which] = 0
        leaders.episodes += which

    def gains(self, leaders: Leaders, votes: Floats) -> Gains:
        gain, error = self._over_silence(leaders) / self._unit(leaders)
        prior = self.constants.vote_weight * np.clip(votes, -1, 1)
        return Gains.of(prior, gain, np.maximum(error, 1e-9) ** -2, self.own, self.constants)

    def describe(self, leaders: Leaders) -> str:
        if (leader := int(leaders.plan[0])) != self.own:
            budget = self._budget(leaders, self._over_silence(leaders)[0])[0]
            return (
                f"Its plan is to follow agent {leader + 1}. "
                "It will take command if the team falls behind what it scored in practice. "
                f"Its budget for following has {max(budget, 0):.3g} points left."
            )
        reason = "It stays silent while the team does as well as it did in practice."
        if leaders.speaks[0]:
            reason = "The team fell behind what it scored in practice, so it gives commands."
        return f"Its plan is to keep to its own actions. {reason}"

    def _judge_by_return(self, leaders: Leaders, ended: Bools) -> None:
        """Where one leader held for the whole episode, the return replaces V's estimate."""
        if returns := self.practice.returns:
            played = leaders.present[-1]
            whole = ended & (played > 0) & (played == played.sum(axis=0))
            exact = returns.own.mean() - leaders.earned, returns.own.var(), 1
            np.copyto(leaders.present, np.array(np.broadcast_arrays(*exact))[:, None], where=whole)

    def _take_command(
        self, leaders: Leaders, following: Bools, in_force: Bools, ended: Bools
    ) -> None:
        records, patience = leaders.past + leaders.present, self.constants.patience
        behind = self._is_behind((records * in_force).sum(axis=1) - leaders.before, patience)
        # This bar rises with time, so silence is tried again if it may only have been unlucky.
        bar = patience * (1 + np.log1p(leaders.episodes))
        silence_fails = self._is_behind(records[:, self.own], bar)
        leaves = following & behind
        leaders.plan[leaves] = self.own
        leaders.insists = leaves | leaders.insists & ~behind & (silence_fails | ~ended)
        leaders.speaks = leaves | ~following & (silence_fails | leaders.speaks & ~ended)

    def _is_behind(self, record: Floats, deviations: Floats | float) -> Bools:
        shortfall, variance, played = record
        return self._judgeable(played) & (
            shortfall > deviations * self.practice.luck(abs(variance))
        )

    def _judgeable(self, played: Floats) -> Bools:
        """A few steps say little, and a leader needs some to undo what went before."""
        return played > min(self.constants.warm_up / self.practice.length, 1) - 1e-6

    def _over_silence(self, leaders: Leaders) -> Floats:
        """What an episode under each teammate gains over one in silence, and its standard error."""
        shortfall, variance, played = (leaders.past + leaders.present)[:, :LEADING]
        mean, error = np.array([shortfall, self.practice.luck(variance)]) / (played + 1e-9)
        return np.array([mean[self.own] - mean, np.hypot(error, error[self.own])])

    def _affordable(self, leaders: Leaders) -> Bools:
        """The teammates that may be better than silence, while the budget lasts."""
        gain, error = self._over_silence(leaders)
        return (gain + 2 * error >= 0) & (self._budget(leaders, gain) >= 0)

    def _budget(self, leaders: Leaders, gain: Floats) -> Floats:
        """What leaders may still cost, in points, given each one's `gain` over silence."""
        gained = (gain * leaders.past[-1, :LEADING]).sum(axis=0)
        return self.constants.budget(leaders.episodes) * self._unit(leaders) + gained

    def _unit(self, leaders: Leaders) -> Floats:
        """The range of returns, in practice and since."""
        shortfall, _, played = leaders.past
        in_practice = self.practice.returns.range if self.practice.returns else 0
        return np.maximum(np.ptp(shortfall / np.maximum(played, 1), axis=0), in_practice + 1e-100)
