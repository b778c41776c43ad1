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
from match_tui.outside.batches import Listed, Values, objects
from match_tui.records import Action, Numbers

MAX_MOVES = 256  # a person picks from a list this long at most, and else types numbers
FAR = 1e18  # a bound beyond this stands for none, as the largest number of a type often does
WHOLE = int, np.integer
FEW = 4  # so many actions are checked faster one by one than as an array
ROUNDING = 1e-6  # share of a bound's size by which an action may pass it, and is then clipped


class Actions(ABC):
    """One player's action space. Methods named in the plural take a batch."""

    options = 0

    def __init__(self, space: Any) -> None:
        self.space = space

    @abstractmethod
    def plain(self, value: Any) -> Action:
        """What a policy returned, checked against the space."""

    @abstractmethod
    def random(self, rng: Generator, allowed: Any) -> Action: ...

    def native(self, action: Action) -> Any:
        """A new object for the environment to keep, of the type that `space.sample()` gives."""
        return action

    def allows(self, action: Action, allowed: Any) -> bool:
        return True

    def flags(self, mask: Any) -> Bools:
        """One mask, in Gymnasium's form for this space or in sb3-contrib's, as [options]."""
        return np.ones(self.options, bool)

    def first_options(self) -> Bools:
        return np.arange(self.options) == 0

    def plain_actions(self, values: Any) -> Array:
        return objects([*map(self.plain, values)])

    def random_actions(self, rng: Generator, allowed: Bools | None, count: int) -> Array:
        rows = [None] * count if allowed is None else allowed
        return objects([self.random(rng, row) for row in rows])

    def native_actions(self, actions: Array) -> Sequence[Any]:
        return [*map(self.native, actions)]

    def allows_actions(self, actions: Array, allowed: Bools) -> Bools:
        return np.fromiter(map(self.allows, actions, allowed), bool, len(actions))

    def read_masks(self, masks: Values) -> Bools:
        return np.array([self.flags(mask) for mask in masks.items])

    def best_actions(self, outputs: Floats, allowed: Bools | None) -> Array:
        """Actions from a network's outputs, [batch, outputs]."""
        raise UserError(f"a bare network can't act in {self.space}; wrap it in a function")

    def listed(self) -> Sequence[Action]:
        """Every action, if there are few."""
        return ()

    def ends(self) -> list[tuple[float, float]]:
        """The least and the most of each number in an action; nothing if it isn't all numbers."""
        return []

    def bounds(self) -> tuple[Numbers, Numbers] | None:
        """For an action that a person types."""
        if self.listed() or not self.ends():
            return None
        low, high = zip(*self.ends(), strict=True)
        return low, high

    def given(self, value: Any) -> Action:
        """A person's move: as from a policy, or typed, as a number for each of `ends`."""
        typed = isinstance(value, tuple | list) and all(type(n) in (int, float) for n in value)
        if typed and len(value) == len(self.ends()):
            value = self.from_typed(iter(value))
        return self.plain(value)

    def from_typed(self, numbers: Iterator[float]) -> Any:
        """Takes as many numbers as it needs, and rounds those that must be whole."""
        return round(next(numbers))

    def _refuse(self, value: Any, why: str) -> UserError:
        shown = reprlib.repr(value.tolist() if hasattr(value, "tolist") else value)
        return UserError(f"the action {shown} {why} {self.space}")

    def _numbers(self, value: Any, shape: tuple[int, ...]) -> Array:
        """Flat numbers from a list, an array or a tensor, which has this shape or is flat."""
        try:
            array = np.asarray(value.tolist() if hasattr(value, "detach") else value)
        except ValueError:
            raise self._refuse(value, "has the wrong shape for") from None
        if array.dtype.kind not in "biuf":
            raise self._refuse(value, "isn't made of numbers, as it must be for")
        if array.shape != shape and (array.ndim > 1 or array.size != prod(shape)):
            raise self._refuse(value, f"has the wrong shape, {array.shape}, for")
        return array.ravel()

    def _table(self, values: Any) -> Array | None:
        """A batch as [batch, numbers], unless its items must be looked at one by one."""
        if isinstance(values, np.ndarray) or not hasattr(values[0], "detach"):
            with suppress(ValueError, TypeError, RuntimeError):
                table, size = np.asarray(values), prod(self.space.shape)
                if table.dtype.kind in "biuf" and table.shape[1:] in (self.space.shape, (size,)):
                    return table.reshape(len(values), size)
        return None

    def _check_width(self, outputs: Floats, width: int) -> None:
        if outputs.shape[1] != width:
            raise UserError(f"the network has {outputs.shape[1]} outputs for {self.space}")


class DiscreteActions(Actions):
    def __init__(self, space: Any) -> None:
        super().__init__(space)
        self.start, self.options = int(space.start), int(space.n)
        self.range = range(self.start, self.start + self.options)

    def plain(self, value: Any) -> int:
        number = int(value) if isinstance(value, WHOLE) else self._numbers(value, ()).item()
        if number % 1 or not self.start <= number < self.range.stop:
            raise self._refuse(value, "is illegal: it isn't in")
        return int(number)

    def random(self, rng: Generator, allowed: Any) -> int:
        options = range(self.options) if allowed is None else allowed.nonzero()[0]
        return self.range[options[int(rng.random() * len(options))]]

    def native(self, action: int) -> Any:
        return self.space.dtype.type(action)

    def allows(self, action: int, allowed: Any) -> bool:
        return bool(allowed[action - self.start])

    def flags(self, mask: Any) -> Bools:
        if mask is not None and np.shape(mask) != (self.options,):
            raise UserError(f"the action mask has the shape {np.shape(mask)} for {self.space}")
        return super().flags(mask) if mask is None else np.asarray(mask, bool)

    def plain_actions(self, values: Any) -> Array:
        table = self._table(values) if len(values) > FEW else None
        if table is not None and table.dtype.kind != "f":
            actions = table[:, 0].astype(np.int64)
            if (actions - self.start).view(np.uint64).max() < self.options:
                return actions
        return np.array([*map(self.plain, values)])

    def random_actions(self, rng: Generator, allowed: Bools | None, count: int) -> Array:
        if allowed is None:
            return self.start + (rng.random(count) * self.options).astype(np.int64)
        so_far = allowed.cumsum(axis=1)
        return self.start + (so_far > rng.random((count, 1)) * so_far[:, -1:]).argmax(axis=1)

    def native_actions(self, actions: Array) -> Any:
        return actions.astype(self.space.dtype)

    def allows_actions(self, actions: Array, allowed: Bools) -> Bools:
        return allowed[np.arange(len(actions)), actions.astype(np.int64) - self.start]

    def read_masks(self, masks: Values) -> Bools:
        if not isinstance(masks, Listed) and np.shape(masks.stacked)[1:] == (self.options,):
            return masks.stacked.astype(bool)
        return super().read_masks(masks)

    def best_actions(self, outputs: Floats, allowed: Bools | None) -> Array:
        self._check_width(outputs, self.options)
        scores = outputs if allowed is None else np.where(allowed, outputs, -np.inf)
        return scores.argmax(axis=1) + self.start

    def listed(self) -> Sequence[Action]:
        return self.range if self.options <= MAX_MOVES else ()

    def ends(self) -> list[tuple[float, float]]:
        return [(self.range[0], self.range[-1])]


class BoxActions(Actions):
    """Flattened."""

    def __init__(self, space: Any) -> None:
        super().__init__(space)
        self.low, self.high = space.low.ravel(), space.high.ravel()
        self.whole = space.dtype.kind != "f"
        # Where a side is open, random actions and people's keys keep to a range of 2.
        low, high = self.low.astype(float), self.high.astype(float)
        low = np.where(low > -FAR, low, np.minimum(high, 1.0) - 2.0)
        self.usual = low, np.where(high < FAR, high, low + 2.0)
        slack = 0 if self.whole else ROUNDING * np.abs(self.usual).max(axis=0)
        self._least, self._most = self.low - slack, self.high + slack

    def plain(self, value: Any) -> Numbers:
        numbers = self._numbers(value, self.space.shape)
        if not self._legal(numbers):
            raise self._refuse(value, "is illegal: it isn't in")
        return tuple(self._cast(numbers).tolist())

    def random(self, rng: Generator, allowed: Any) -> Numbers:
        return self.random_actions(rng, None, 1)[0]

    def native(self, action: Numbers) -> Array:
        return np.array(action, self.space.dtype).reshape(self.space.shape)

    def plain_actions(self, values: Any) -> Array:
        table = self._table(values)
        if table is None or not self._legal(table):
            return super().plain_actions(values)
        return objects([*map(tuple, self._cast(table).tolist())])

    def random_actions(self, rng: Generator, allowed: Bools | None, count: int) -> Array:
        low, high = self.usual
        numbers = low + rng.random((count, len(low))) * (high + self.whole - low)
        numbers = np.floor(numbers) if self.whole else numbers
        return objects([*map(tuple, numbers.astype(self.space.dtype).tolist())])

    def native_actions(self, actions: Array) -> Any:
        if not self.space.shape:  # an array's items would be scalars
            return super().native_actions(actions)
        return np.array(actions.tolist(), self.space.dtype).reshape(-1, *self.space.shape)

    def best_actions(self, outputs: Floats, allowed: Bools | None) -> Array:
        self._check_width(outputs, len(self.low))
        return (outputs.round() if self.whole else outputs).clip(self.low, self.high)

    def ends(self) -> list[tuple[float, float]]:
        return list(zip(*(side.tolist() for side in self.usual), strict=True))

    def from_typed(self, numbers: Iterator[float]) -> Any:
        own = np.fromiter(numbers, float, len(self.low))
        return own.round() if self.whole else own

    def _legal(self, numbers: Array) -> bool:
        """Before the cast, which drops fractions and wraps around."""
        exact = numbers % 1 == 0 if self.whole else np.isfinite(numbers)
        return bool((exact & (self._least <= numbers) & (numbers <= self._most)).all())

    def _cast(self, numbers: Array) -> Array:
        return np.minimum(np.maximum(numbers.astype(self.space.dtype), self.low), self.high)


class TextActions(Actions):
    def plain(self, value: Any) -> str:
        if value not in self.space:
            raise self._refuse(value, "is illegal: it isn't in")
        return str(value)

    def random(self, rng: Generator, allowed: Any) -> str:
        length = rng.integers(self.space.min_length, self.space.max_length + 1)
        return "".join(rng.choice(sorted(self.space.character_set), length))
