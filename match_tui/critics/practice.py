"""An agent rehearses, to learn how good it is and to fit a critic."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import default_rng

from match_tui.core.adaptive.practice import Practice
from match_tui.core.agent import Policy
from match_tui.core.arrays import Array, Floats, Ints
from match_tui.core.critic import Critic, QCritic, ValueCritic
from match_tui.core.errors import UserError
from match_tui.critics.least_squares import DISCOUNT, LinearValue, Transitions, fit_value
from match_tui.critics.rehearsal import OWN, RANDOM, ROTA, STEPS, Rehearsal, Sparring

MOST_FEATURES, MOST_NUMBERS = 1500, 25_000_000  # of the critic's inputs: in a step, and in all
LARGEST_INPUT = 1e15
LONG_LIFE = 5.0  # in deviations: lifetimes have a long tail, which a few episodes may not show
SHARE_WITH_NO_FEATURES = 0.25  # of the steps: there is little to fit, and pictures are slow to draw

Features = Callable[[Any], Array]  # from a listener's view to [features, episodes]


def practise(
    rehearsal: Rehearsal,
    policy: Policy,
    seat: int,
    critic: Critic | None,
    features: Features | None,
) -> Practice | None:
    """None if the agent never got to play. A view that can't be encoded goes into no critic."""
    value = critic if isinstance(critic, ValueCritic) else None
    try:
        return _practise(rehearsal, policy, seat, critic, _Inputs(features, value))
    except _Unencodable:
        return _practise(rehearsal, policy, seat, critic, _Inputs(None, value))


def _practise(
    rehearsal: Rehearsal, policy: Policy, seat: int, critic: Critic | None, inputs: "_Inputs"
) -> Practice | None:
    log = _Log(seat, inputs)
    for numbers in rehearsal.batches(log.spent, 1 if inputs.features else SHARE_WITH_NO_FEATURES):
        log.play(Sparring(rehearsal, policy, seat, numbers))
    steps = log.transitions()
    kinds = ROTA[np.arange(log.episodes) % len(ROTA)]
    returns, lengths = (np.bincount(steps.episodes, w, log.episodes) for w in (steps.rewards, None))
    if not lengths[kinds == OWN].any():
        return None

    size = vote = 0.0
    if steps.inputs.shape[1] and np.ptp(returns) and not isinstance(critic, QCritic):
        value = fit_value(steps, default_rng(rehearsal.seed))
        critic = ValueCritic(replace(inputs, value=value).worth, DISCOUNT)
        advantages, kind = value.advantages(steps), kinds[steps.episodes]
        size = np.abs(advantages[kind != RANDOM]).mean()
        vote = np.sign(advantages[kind == OWN]).mean()
    own, best, limit = returns[kinds == OWN], returns.max(), np.inf
    if steps.rewards.min() == steps.rewards.max() > 0:
        # Where every step pays the same, nobody can do better than last until the time limit.
        limit = steps.rewards[0] * rehearsal.max_steps
        best = max(best, min(own.mean() + LONG_LIFE * own.std(), limit))
    horizon = rehearsal.horizon
    whole = horizon == rehearsal.max_steps or lengths[kinds == OWN].max() < horizon
    return Practice(
        mean=own.mean(),
        deviation=own.std(ddof=1),
        random=returns[kinds == RANDOM].mean(),
        best=best,
        limit=limit,
        length=lengths[kinds == OWN].mean(),
        solo=rehearsal.world.players == 1,
        whole=bool(whole),
        critic=critic,
        size=size,
        vote=vote,
        steps=log.steps,
    )


class _Unencodable(UserError):
    pass


@dataclass(frozen=True)
class _Inputs:
    """The agent's own critic is one more input, so the fit decides how far to believe it."""

    features: Features | None
    critic: ValueCritic | None
    value: LinearValue | None = None

    def __call__(self, view: Any) -> Floats:
        """[episodes, inputs]."""
        try:
            parts = [self.features(view)] if self.features else []
        except UserError as error:
            raise _Unencodable(error) from None
        if parts and len(parts[0]) > MOST_FEATURES:
            raise _Unencodable
        parts += [self.critic(view)[None]] if self.critic else []
        inputs = np.concatenate(parts, dtype=np.float32).T
        # Nan, or a number that stands for "none" or "far", would swamp all others.
        return np.where(np.abs(inputs) < LARGEST_INPUT, inputs, np.float32(0))

    def worth(self, view: Any) -> Floats:
        assert self.value is not None
        return self.value(self(view))


class _Log:
    def __init__(self, seat: int, inputs: _Inputs) -> None:
        self.seat, self.inputs = seat, inputs
        self.views: list[Floats] = []
        self.columns: list[tuple[Array, ...]] = []
        self.rows = self.numbers = self.steps = self.episodes = 0

    def play(self, sparring: Sparring) -> None:
        loop = sparring.loop
        rows = self._keep(loop.own_views[self.seat], len(loop.batch.episodes))
        while not loop.done:
            episodes = loop.batch.episodes
            step = loop.resolve(loop.propose()).steps[self.seat]
            before, rows[episodes] = (
                rows[episodes],
                self._keep(loop.own_views[self.seat], len(episodes)),
            )
            own = ~sparring.slipping[episodes]
            columns = (
                before,
                rows[episodes],
                step.reward,
                step.terminated,
                own,
                self.episodes + episodes,
            )
            self.columns.append(tuple(column[step.offered[self.seat]] for column in columns))
            loop.prune()
        self.steps, self.episodes = self.steps + loop.joint_steps, self.episodes + len(rows)
        del sparring.loop  # they refer to each other, which would keep its instances open

    def spent(self) -> int:
        """Steps, of which one with many inputs counts as several."""
        return max(self.steps, self.numbers * STEPS // MOST_NUMBERS)

    def transitions(self) -> Transitions:
        inputs, self.views = np.concatenate(self.views), []
        return Transitions(inputs, *map(np.concatenate, zip(*self.columns, strict=True)))

    def _keep(self, view: Any, episodes: int) -> Ints:
        """Store a view's inputs, and give their rows."""
        inputs = np.empty((episodes, 0), np.float32)
        if self.inputs.features or self.inputs.critic:
            inputs = self.inputs(view)
        self.views.append(inputs)
        self.rows, self.numbers = self.rows + episodes, self.numbers + inputs.size
        return np.arange(self.rows - episodes, self.rows)
