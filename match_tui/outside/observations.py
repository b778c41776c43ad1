"""An environment's players, what they observe, and the forms that networks and traces take."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np
from gymnasium import spaces

from match_tui.core.arrays import Array, Bools, Floats, Ints
from match_tui.core.errors import UserError
from match_tui.outside.actions import Actions
from match_tui.outside.batches import Listed, Values, joined, map_leaves

MASK = "action_mask"


@dataclass(slots=True, eq=False)
class Observations:
    """`masks` are as the environment gave them, and `allowed` says the same as [batch, options].

    Both are None where no observation of the batch has a mask.
    """

    values: Values
    masks: Values | None = None
    allowed: Bools | None = None
    seats: Any = 0  # whose they are: one seat for all, or an array with one for each

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> Observations:
        values = self.values.take(rows)
        seats = self.seats if isinstance(self.seats, int) else self.seats[rows]
        if self.masks is None or self.allowed is None:
            return Observations(values, seats=seats)
        return Observations(values, self.masks.take(rows), self.allowed[rows], seats)

    @staticmethod
    def joined(parts: Sequence[Observations]) -> Observations:
        if len(parts) == 1:
            return parts[0]
        values = joined([part.values for part in parts])
        seats = np.repeat([part.seats for part in parts], [*map(len, parts)])
        options = max(0 if part.allowed is None else part.allowed.shape[1] for part in parts)
        if not options:
            return Observations(values, seats=seats)
        masks = joined([part.masks or Listed([None] * len(part)) for part in parts])
        allowed = [
            np.ones((len(part), options), bool) if part.allowed is None else part.allowed
            for part in parts
        ]
        return Observations(values, masks, np.concatenate(allowed), seats)


def features(space: Any, values: Values) -> Floats:
    """A network's input, [batch, ...]: a `Box` in its shape, and all else as Gymnasium flattens
    it, without the mask."""
    if isinstance(space, spaces.Box):
        return np.array(values.stacked, np.float32)
    return _flat(without_mask(space), values).astype(np.float32)


def _flat(space: Any, values: Values) -> Array:
    """`spaces.flatten` takes one observation at a time, which is too slow for the usual spaces."""
    match space:
        case spaces.Box() | spaces.MultiBinary():
            return np.reshape(values.stacked, (len(values), -1))
        case spaces.Discrete():
            return np.reshape(values.stacked, (-1, 1)) == int(space.start) + np.arange(space.n)
        case spaces.Tuple() | spaces.Dict():
            return np.hstack([_flat(space[key], values.part(key)) for key in part_keys(space)])
    return np.array([spaces.flatten(space, item) for item in values.items])


def part_keys(space: Any) -> list[Any]:
    if isinstance(space, spaces.Dict):
        return list(space.keys())
    return list(range(len(space))) if isinstance(space, spaces.Tuple) else []


def without_mask(space: spaces.Space[Any]) -> spaces.Space[Any]:
    if isinstance(space, spaces.Dict) and MASK in space.spaces:
        return spaces.Dict([item for item in space.items() if item[0] != MASK])
    return space


class Undeclared(spaces.Box):
    """The space of an array whose environment declares none. Its bounds mean nothing."""


def space_of(observation: Any) -> spaces.Space[Any]:
    if isinstance(observation, Mapping):
        return spaces.Dict({key: space_of(part) for key, part in observation.items()})
    if isinstance(observation, np.ndarray):
        return Undeclared(-np.inf, np.inf, observation.shape)
    return spaces.Space()


def width(space: Any) -> int | None:
    """How many numbers `features` makes of one observation; None if that isn't fixed."""
    try:
        return spaces.flatdim(without_mask(space))
    except AttributeError, NotImplementedError, ValueError:  # no space, or one of their own
        return None


def digest(value: Any) -> str:
    """A short hash that is the same in every process."""
    return blake2b(_bytes(value), digest_size=4).hexdigest()


def _bytes(value: Any) -> bytes:
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.tobytes()
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value, key=str)]
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return b",".join(map(_bytes, value))
    array = np.asarray(value)
    # Other objects have no bytes but their address, which differs from run to run.
    return b"" if array.dtype == object else array.tobytes()


@dataclass(frozen=True)
class Player:
    """One of an environment's agents."""

    key: Any  # what the environment calls it
    observations: spaces.Space[Any]
    actions: Actions
    # An environment with `action_masks()` is also played by algorithms that never ask for it.
    may_ignore_mask: bool = False
    alone: bool = False  # it is the only agent of a Gymnasium environment
    other_reading: str = ""  # how to change --agents, for a policy whose actions don't fit
    team: Sequence[Any] = ()  # the keys of all the environment's agents, in the order of the seats

    def examples(self, count: int) -> Observations:
        """Seeded samples of its observation space."""
        space = deepcopy(self.observations)
        space.seed(0)
        return Observations(Listed([map_leaves(_tame, space.sample()) for _ in range(count)]))

    def understands(self, other: Player) -> bool:
        """Whether a policy made for this player can stand in the other's place."""
        return (self.actions.space, self.observations) == (other.actions.space, other.observations)

    def observes(self, values: Values, masks: Values | None) -> Observations:
        blank = isinstance(masks, Listed) and all(mask is None for mask in masks.items)
        if masks is None or blank or not self.actions.options:
            return Observations(values)
        return Observations(values, masks, self.actions.allowed(masks))

    def plain(self, answers: Any) -> Array:
        try:
            return self.actions.plain(answers)
        except UserError as error:
            advice = self.other_reading
            if not advice and type(answers[0]) is tuple and len(answers[0]) == 2:
                advice = (
                    "If it returns a state too, give the model itself, or a class that keeps it"
                )
            if advice and "wrong shape" in str(error):
                raise UserError(f"{error}. {advice}") from None
            raise


def _tame(value: Any) -> Any:
    """Samples of a space that is bounded by the largest float would overflow a network."""
    floats = isinstance(value, np.ndarray) and value.dtype.kind == "f"
    return np.where(abs(value) > 1e9, value.clip(-10, 10), value) if floats else value


class TimeStep:
    """What one player was last told, with a row for each episode. It never changes.

    It is no dataclass, so that the loop doesn't copy it to drop finished episodes.
    """

    def __init__(
        self,
        observations: Observations,
        has_future: Bools,
        joined: Bools,
        waits: Bools | None = None,
    ) -> None:
        """`waits` marks the episodes of a turn-based game in which it is another player's turn."""
        self.observations, self.joined = observations, joined
        self.has_future = has_future  # it plays on, or was truncated in this very step
        self.can_act = has_future if waits is None else has_future & ~waits
        if observations.allowed is not None:
            self.can_act = self.can_act & observations.allowed.any(axis=1)
        self.restricted = self.can_act is not has_future
        self.answers: dict[Any, Array] = {}  # of each function with memory that has seen this step
        self._taken = b"", observations

    def take(self, rows: Ints) -> Observations:
        """Policies and critics mostly ask for the same rows, which are then stacked only once."""
        if len(rows) == len(self.joined) and (len(rows) == 1 or (rows[1:] > rows[:-1]).all()):
            return self.observations
        if self._taken[0] != (key := rows.tobytes()):
            self._taken = key, self.observations.take(rows)
        return self._taken[1]


@dataclass(slots=True)
class TeamView:
    """A speaker reads a listener's observation to stand in its place, so all seats share one view.

    What a listener judges by is cut down to its own part.
    """

    time: int
    episodes: Ints  # which of the batch's they are
    rows: Ints  # where they are in the time steps
    steps: dict[int, TimeStep]  # by player
    memories: dict[tuple[Any, int], Any]  # by `Role`, and the player that it observes

    @property
    def team(self) -> TeamView:
        """Itself. A world whose views hold more, as the kitchen's do, keeps its `TeamView` here."""
        return self
