"""Action spaces. In the loop an action is a plain value: an integer, text, or a tuple of values.

Plain values compare with `==`, go into traces, and can't be changed in place by an environment.
A mask of any form becomes `allowed`: a flag for each option of each discrete part, in a row.
"""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Bools, Floats
from match_tui.core.errors import UserError
from match_tui.outside.batches import Stacked, Values, objects, tuples
from match_tui.records import Action, Numbers

MAX_MOVES = 256  # a person picks from a list this long at most, and else types numbers
FAR = 1e18  # a bound beyond this stands for none, as the largest number of a type often does
ROUNDING = 1e-6  # share of a bound's size by which an action may pass it, and is then clipped


class Actions(ABC):
    """One player's action space. Actions come in batches, and `allowed` is [batch, options]."""

    options = 0
    listed: Sequence[Action] = ()  # every action, if there are few
    ends: Sequence[tuple[float, float]] = ()  # of each number in an action that is all numbers

    def __init__(self, space: Any) -> None:
        self.space = space

    @abstractmethod
    def plain(self, values: Any) -> Array:
        """What a policy returned, checked against the space."""

    def native(self, actions: Array) -> Any:
        """New objects for the environment to keep, of the type that `space.sample()` gives."""
        return np.array(actions.tolist(), self.space.dtype).reshape(-1, *self.space.shape)

    def random(self, rng: Generator, allowed: Bools | None, count: int) -> Array:
        return self.quantiles(rng.random((count, len(self.ends))), allowed)

    def quantiles(self, shares: Floats, allowed: Bools | None) -> Array:
        """The actions whose numbers lie these shares of the way between their `ends`."""
        raise NotImplementedError

    def best(self, outputs: Floats, allowed: Bools | None) -> Array:
        """Actions from a network's outputs, [batch, outputs]."""
        raise UserError(f"a bare network can't act in {self.space}; wrap it in a function")

    def allows(self, actions: Array, allowed: Bools) -> Bools:
        return np.ones(len(actions), bool)

    def allowed(self, masks: Values) -> Bools:
        return np.array([*map(self.flags, masks.items)])

    def flags(self, mask: Any) -> Bools:
        """One mask, in Gymnasium's form for this space or in sb3-contrib's."""
        return np.ones(self.options, bool)

    def bounds(self) -> tuple[Numbers, Numbers] | None:
        """For an action that a person types."""
        if self.listed or not self.ends:
            return None
        low, high = zip(*self.ends, strict=True)
        return low, high

    def given(self, value: Any) -> Action:
        """A person's move: as from a policy, or typed, as a number for each of `ends`."""
        typed = isinstance(value, tuple | list) and all(type(n) in (int, float) for n in value)
        if typed and len(value) == len(self.ends):
            value = self.from_typed(iter(value))
        return self.plain([value]).item()

    def from_typed(self, numbers: Iterator[float]) -> Any:
        """Takes as many numbers as it needs, and rounds those that must be whole."""
        return round(next(numbers))

    def _refuse(self, value: Any, why: str = "is illegal: it isn't in") -> UserError:
        shown = reprlib.repr(value.tolist() if hasattr(value, "tolist") else value)
        return UserError(f"the action {shown} {why} {self.space}")

    def _within(self, values: Any, least: Any, most: Any, whole: bool) -> Array:
        """Their table, checked before a cast would drop fractions and wrap around."""
        table = self._table(values)
        legal = (least <= table) & (table <= most)
        if table.dtype.kind == "f":
            legal &= np.isfinite(table) & (not whole or table == table.round())
        if not legal.all():
            raise self._refuse(values[legal.all(axis=1).argmin()])
        return table

    def _table(self, values: Any) -> Array:
        """[batch, numbers]. Only tensors and odd values are looked at one by one."""
        size = prod(self.space.shape)
        if not hasattr(values[0], "detach"):
            with suppress(ValueError, TypeError, RuntimeError):
                table = np.asarray(values)
                if table.dtype.kind in "biuf" and table.shape[1:] in (self.space.shape, (size,)):
                    return table.reshape(len(values), size)
        return np.array([*map(self._row, values)])

    def _row(self, value: Any) -> Array:
        try:
            array = np.asarray(value.tolist() if hasattr(value, "detach") else value)
        except ValueError:
            raise self._refuse(value, "has the wrong shape for") from None
        if array.dtype.kind not in "biuf":
            raise self._refuse(value, "isn't made of numbers, as it must be for")
        shape = self.space.shape
        if array.shape != shape and (array.ndim > 1 or array.size != prod(shape)):
            raise self._refuse(value, f"has the wrong shape, {array.shape}, for")
        return array.ravel()

    def _check_width(self, outputs: Floats, width: int) -> None:
        if outputs.shape[1] != width:
            raise UserError(f"the network has {outputs.shape[1]} outputs for {self.space}")


class DiscreteActions(Actions):
    def __init__(self, space: Any) -> None:
        super().__init__(space)
        self.start, self.options = int(space.start), int(space.n)
        self.ends = [(self.start, self.start + self.options - 1)]
        if self.options <= MAX_MOVES:
            self.listed = range(self.start, self.start + self.options)

    def plain(self, values: Any) -> Array:
        return self._within(values, *self.ends[0], whole=True)[:, 0].astype(np.int64)

    def native(self, actions: Array) -> Array:
        return actions.astype(self.space.dtype)

    def quantiles(self, shares: Floats, allowed: Bools | None) -> Array:
        if allowed is None:
            return self.start + (shares[:, 0] * self.options).astype(np.int64)
        so_far = allowed.cumsum(axis=1)
        return self.start + (so_far > shares * so_far[:, -1:]).argmax(axis=1)

    def best(self, outputs: Floats, allowed: Bools | None) -> Array:
        self._check_width(outputs, self.options)
        scores = outputs if allowed is None else np.where(allowed, outputs, -np.inf)
        return self.start + scores.argmax(axis=1)

    def allows(self, actions: Array, allowed: Bools) -> Bools:
        return allowed[np.arange(len(actions)), actions.astype(np.int64) - self.start]

    def allowed(self, masks: Values) -> Bools:
        if isinstance(masks, Stacked) and np.shape(masks.stacked)[1:] == (self.options,):
            return masks.stacked.astype(bool)
        return super().allowed(masks)

    def flags(self, mask: Any) -> Bools:
        flags = super().flags(mask) if mask is None else np.asarray(mask, bool)
        if flags.shape != (self.options,):
            raise UserError(f"the action mask has the shape {flags.shape} for {self.space}")
        return flags


class BoxActions(Actions):
    """Flattened."""

    def __init__(self, space: Any) -> None:
        super().__init__(space)
        self.low, self.high = space.low.ravel(), space.high.ravel()
        self.whole = space.dtype.kind != "f"
        # Where a side is open, random actions and people's keys keep to a range of 2.
        low, high = self.low.astype(float), self.high.astype(float)
        low = np.where(low > -FAR, low, np.minimum(high, 1.0) - 2.0)
        high = np.where(high < FAR, high, low + 2.0)
        self.ends = list(zip(low.tolist(), high.tolist(), strict=True))
        self.slack = 0 if self.whole else ROUNDING * np.maximum(abs(low), abs(high))

    def plain(self, values: Any) -> Array:
        table = self._within(values, self.low - self.slack, self.high + self.slack, self.whole)
        return tuples(table.astype(self.space.dtype).clip(self.low, self.high))

    def native(self, actions: Array) -> Any:
        arrays = super().native(actions)
        return arrays if self.space.shape else [*map(np.array, arrays)]  # else they'd be scalars

    def quantiles(self, shares: Floats, allowed: Bools | None) -> Array:
        low, high = np.transpose(self.ends)
        numbers = low + shares * (high + self.whole - low)
        return tuples((np.floor(numbers) if self.whole else numbers).astype(self.space.dtype))

    def best(self, outputs: Floats, allowed: Bools | None) -> Array:
        self._check_width(outputs, len(self.low))
        return (outputs.round() if self.whole else outputs).clip(self.low, self.high)

    def from_typed(self, numbers: Iterator[float]) -> Any:
        own = np.fromiter(numbers, float, len(self.low))
        return own.round() if self.whole else own


class TextActions(Actions):
    def plain(self, values: Any) -> Array:
        for value in values:
            if value not in self.space:
                raise self._refuse(value)
        return objects(map(str, values))

    def native(self, actions: Array) -> Any:
        return actions.tolist()

    def random(self, rng: Generator, allowed: Bools | None, count: int) -> Array:
        space = self.space
        lengths = (rng.integers(space.min_length, space.max_length + 1) for _ in range(count))
        return objects("".join(rng.choice(sorted(space.character_set), n)) for n in lengths)
