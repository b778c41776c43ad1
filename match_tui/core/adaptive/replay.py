"""Critics that an agent fits to its own real episodes, as it would have in practice."""

from dataclasses import dataclass

import numpy as np

from match_tui.core.adaptive.least_squares import (
    DISCOUNT,
    Basis,
    Transitions,
    fit_advantages,
    fit_value,
)
from match_tui.core.arrays import Array, Bools, Floats, buffers, same_action
from match_tui.core.critic import ActionFeatures, Situation
from match_tui.core.evidence import Experience, td_advantage

HIDDEN = 64
CURIOSITY = 4.0  # of the fit to one episode; it falls as 1 / episodes
# Learning ends at either limit, since a trace stores the replay at the start of each episode.
MOST_EPISODES, MOST_NUMBERS = 30, 100_000


@dataclass(slots=True)
class Replay:
    """For each trial, its first episode and those with advice, and a network fitted to them."""

    rows: Array  # [episodes]: a buffer each, with the columns of `Transitions`
    hidden: Floats  # [hidden units, features + 1, episodes]
    output: Floats  # [V and each action feature's advantage, hidden units + features + 1, episodes]
    episodes: Floats  # [episodes], as are the rest: how many are in the replay
    stored: Bools  # the last step was
    due: Bools  # an episode with advice has ended since the last fit


@dataclass(frozen=True)
class ReplayCritic:
    situation: Situation
    actions: ActionFeatures

    def start(self, episodes: int) -> Replay:
        features = self.situation.size + 1
        return Replay(
            buffers([()] * episodes),
            np.zeros((HIDDEN, features, episodes), np.float32),
            np.zeros((1 + self.actions.size, HIDDEN + features, episodes), np.float32),
            np.zeros(episodes),
            *np.zeros((2, episodes), bool),
        )

    def values(
        self, replay: Replay, features: Floats, options: Array, offered: Bools
    ) -> Floats | None:
        """Q of each option less a baseline, [arms, episodes]. A fit waits until it is needed."""
        for trial in np.flatnonzero(replay.due & offered.any(axis=0)):
            self._fit(replay, trial, len(options))
        if replay.episodes.max() < 2:
            return None
        return np.einsum("ae,eoa->oe", _outputs(replay, features)[1:], self.actions(options))

    def add(self, replay: Replay, step: Experience, first: Bools, advised: Bools) -> Floats:
        """Store a step, and give its advantage, which is 0 until there is a V."""
        wanted = (advised | (replay.episodes == 0)) & (replay.episodes < MOST_EPISODES)
        goes_on, replay.stored = replay.stored & ~first, wanted & step.offered[step.own]
        if not (advised.any() or replay.stored.any() or goes_on.any()):
            return np.zeros(len(first))
        before, after = self.situation(step.view), self.situation(step.next_view)
        self._store(replay, step, before, after, goes_on)
        fitted = replay.episodes > 1
        ends = np.where(replay.stored, step.ended, goes_on)
        replay.stored &= ~ends
        replay.episodes += ends
        replay.due |= ends & (replay.episodes > 1)
        if not fitted.any():
            return np.zeros(len(first))
        value, next_value = _outputs(replay, before)[0], _outputs(replay, after)[0]
        return td_advantage(step, value, next_value, DISCOUNT)[0] * fitted

    def _store(
        self, replay: Replay, step: Experience, before: Floats, after: Floats, goes_on: Bools
    ) -> None:
        """A step's row is followed by one for what it led to, until the next step replaces that."""
        options = np.roll(step.options, -step.own, axis=0)  # the agent's own action comes first
        taken = same_action(options, step.action).argmax(axis=0)
        offers, nothing = self.actions(options).reshape(len(taken), -1), np.zeros(len(taken))
        row = before.T, offers, taken, step.reward, step.terminated
        last = after.T, offers, nothing - 1, nothing, step.terminated
        pairs, which = np.column_stack(row + last).astype(np.float32), replay.stored
        for rows, pair, replaces in zip(
            replay.rows[which], pairs[which], goes_on[which], strict=True
        ):
            if len(rows) < MOST_NUMBERS:
                del rows[len(rows) - replaces * len(pair) // 2 :]
                rows.frombytes(pair.tobytes())

    def _fit(self, replay: Replay, trial: np.intp, arms: int) -> None:
        size, rows = self.situation.size, replay.rows[trial]
        table = np.array(rows).reshape(-1, size + arms * self.actions.size + 3)
        inputs, offers = table[:, :size], table[:, size:-3].reshape(len(table), arms, -1)
        taken, rewards, terminated = table[:, -3:].T
        episodes = np.cumsum(np.roll(taken, 1) < 0)
        steps = Transitions(episodes, inputs, offers, taken.astype(int), rewards, terminated > 0)
        curiosity, replay.due[trial] = CURIOSITY / replay.episodes[trial], False
        if len(rows) >= MOST_NUMBERS or replay.episodes[trial] == MOST_EPISODES:
            curiosity, replay.episodes[trial] = 0, MOST_EPISODES
            del rows[:]
        basis = Basis.around(inputs, HIDDEN, np.random.default_rng(0))
        features = basis(inputs)
        weights = np.c_[fit_value(features, steps), fit_advantages(features, steps, curiosity)]
        replay.hidden[..., trial], replay.output[..., trial] = basis.layers(weights, size)


def _outputs(replay: Replay, features: Floats) -> Floats:
    inputs = np.vstack([features, np.ones_like(features[:1])])
    hidden = np.maximum(np.einsum("hfe,fe->he", replay.hidden, inputs), 0)
    return np.einsum("ohe,he->oe", replay.output, np.vstack([hidden, inputs]))
