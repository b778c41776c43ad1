"""Action spaces. In the loop an action is a plain value: an integer, text, or a tuple of values.

Plain values compare with `==`, go into traces, and can't be changed in place by an environment.
"""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from match_tui.core.arrays import Array, Floats
from match_tui.core.errors import UserError
from match_tui.outside.observations import describe
from match_tui.records import Action, Move, Numbers

MAX_MOVES = 256  # a person picks from a list this long at most, and else types numbers
FAR = 1e18  # a bound beyond this stands for none, as the largest number of a type often does


class Actions(ABC):
    """One seat's action space. A `mask` is in Gymnasium's form for that space, or None."""

    def __init__(self, space: Any) -> None:
        self.space = space

    @abstractmethod
    def plain(self, value: Any) -> Action:
        """What a policy returned, checked against the space."""

    @abstractmethod
    def random(self, rng: Generator, mask: Any) -> Action: ...

    def native(self, action: Action) -> Any:
        """A new object for the environment to keep."""
        return action

    def allows(self, action: Action, mask: Any) -> bool:
        return True

    def any_allowed(self, mask: Any) -> bool:
        return True

    def from_network(self, outputs: Floats, masks: Any) -> Sequence[Any]:
        """Actions from a network's outputs, [batch, outputs]."""
        raise UserError(f"a bare network can't act in {self.space}; wrap it in a function")

    def listed(self) -> Sequence[Action]:
        """Every action, if there are few."""
        return ()

    def moves(self) -> tuple[Move, ...]:
        return tuple(Move(describe(action), action) for action in self.listed())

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

    def _check_width(self, outputs: Floats, width: int) -> None:
        if outputs.shape[1] != width:
            raise UserError(f"the network has {outputs.shape[1]} outputs for {self.space}")


class Choice(Actions):
    """`Discrete`."""

    def __init__(self, space: Any) -> None:
        super().__init__(space)
        self.range = range(space.start, space.start + space.n)

    def plain(self, value: Any) -> int:
        number = value if type(value) is int else self._numbers(value, ()).item()
        if number not in self.range:
            raise self._refuse(value, "is illegal: it isn't in")
        return int(number)

    def random(self, rng: Generator, mask: Any) -> int:
        allowed = range(len(self.range)) if mask is None else np.asarray(mask).nonzero()[0]
        return self.range[allowed[int(rng.random() * len(allowed))]]

    def allows(self, action: int, mask: Any) -> bool:
        return mask is None or bool(mask[action - self.range.start])

    def any_allowed(self, mask: Any) -> bool:
        if np.shape(mask) != (len(self.range),):
            raise UserError(f"the action mask has the shape {np.shape(mask)} for {self.space}")
        return bool(np.count_nonzero(mask))

    def from_network(self, outputs: Floats, masks: Any) -> Sequence[Any]:
        self._check_width(outputs, len(self.range))
        scores = outputs if masks is None else np.where(masks, outputs, -np.inf)
        return (scores.argmax(axis=1) + self.range.start).tolist()

    def listed(self) -> Sequence[Action]:
        return self.range if len(self.range) <= MAX_MOVES else ()

    def ends(self) -> list[tuple[float, float]]:
        return [(self.range[0], self.range[-1])]


class Vector(Actions):
    """`Box`, flattened."""

    def __init__(self, space: Any) -> None:
        super().__init__(space)
        self.low, self.high = space.low.ravel(), space.high.ravel()
        self.whole = space.dtype.kind != "f"
        # Where a side is open, random actions and people's keys keep to a range of 2.
        low, high = self.low.astype(float), self.high.astype(float)
        low = np.where(low > -FAR, low, np.minimum(high, 1.0) - 2.0)
        self.usual = low, np.where(high < FAR, high, low + 2.0)

    def plain(self, value: Any) -> Numbers:
        given = self._numbers(value, self.space.shape)
        # A whole number is checked as given, since the cast drops fractions and wraps around.
        numbers = given if self.whole else given.astype(self.space.dtype)
        exact = numbers % 1 == 0 if self.whole else np.isfinite(numbers)
        if not (exact & (self.low <= numbers) & (numbers <= self.high)).all():
            raise self._refuse(value, "is illegal: it isn't in")
        return tuple(numbers.astype(self.space.dtype, copy=False).tolist())

    def random(self, rng: Generator, mask: Any) -> Numbers:
        low, high = self.usual
        numbers = low + rng.random(len(low)) * (high + self.whole - low)
        numbers = np.floor(numbers) if self.whole else numbers
        return tuple(numbers.astype(self.space.dtype).tolist())

    def native(self, action: Numbers) -> Array:
        return np.array(action, self.space.dtype).reshape(self.space.shape)

    def from_network(self, outputs: Floats, masks: Any) -> Sequence[Any]:
        self._check_width(outputs, len(self.low))
        return list((outputs.round() if self.whole else outputs).clip(self.low, self.high))

    def ends(self) -> list[tuple[float, float]]:
        return list(zip(*(side.tolist() for side in self.usual), strict=True))

    def from_typed(self, numbers: Iterator[float]) -> Any:
        own = np.fromiter(numbers, float, len(self.low))
        return own.round() if self.whole else own


class Words(Actions):
    """`Text`."""

    def plain(self, value: Any) -> str:
        if value not in self.space:
            raise self._refuse(value, "is illegal: it isn't in")
        return str(value)

    def random(self, rng: Generator, mask: Any) -> str:
        length = rng.integers(self.space.min_length, self.space.max_length + 1)
        return "".join(rng.choice(sorted(self.space.character_set), length))


class Parts(Actions):
    """`Tuple`, and the base of all spaces that are made of others."""

    def __init__(self, space: Any, parts: Sequence[Any]) -> None:
        super().__init__(space)
        self.parts = [actions_in(part) for part in parts]

    def plain(self, value: Any) -> Action:
        items = self._items(value)
        if not hasattr(items, "__len__") or len(items) != len(self.parts):
            raise self._refuse(value, "has the wrong shape for")
        return tuple(part.plain(item) for part, item in zip(self.parts, items, strict=True))

    def random(self, rng: Generator, mask: Any) -> Action:
        return tuple(part.random(rng, own) for part, own in self._masked(mask))

    def native(self, action: Action) -> Any:
        return tuple(part.native(item) for part, item in zip(self.parts, action, strict=True))

    def allows(self, action: Action, mask: Any) -> bool:
        pairs = zip(self._masked(mask), action, strict=True)
        return all(part.allows(item, own) for (part, own), item in pairs)

    def any_allowed(self, mask: Any) -> bool:
        return all(own is None or part.any_allowed(own) for part, own in self._masked(mask))

    def listed(self) -> Sequence[Action]:
        lists = [part.listed() for part in self.parts]
        return list(product(*lists)) if prod(map(len, lists)) <= MAX_MOVES else ()

    def ends(self) -> list[tuple[float, float]]:
        each = [part.ends() for part in self.parts]
        return [pair for ends in each for pair in ends] if all(each) else []

    def from_typed(self, numbers: Iterator[float]) -> Any:
        return [part.from_typed(numbers) for part in self.parts]

    def _items(self, value: Any) -> Any:
        return value

    def _masks(self, mask: Any) -> Any:
        return self._items(mask)

    def _masked(self, mask: Any) -> "zip[tuple[Actions, Any]]":
        masks = [None] * len(self.parts) if mask is None else self._masks(mask)
        if len(masks) != len(self.parts):
            raise UserError(f"the action mask needs an item for each part of {self.space}")
        return zip(self.parts, masks, strict=True)


class NamedParts(Parts):
    """`Dict`, in the order of its keys."""

    def native(self, action: Action) -> Any:
        return dict(zip(self.space.keys(), super().native(action), strict=True))

    def _items(self, value: Any) -> Any:
        return [value.get(key) for key in self.space] if isinstance(value, Mapping) else value


class Choices(Parts):
    """`MultiDiscrete`, flattened. Its mask may also be one array, part after part."""

    def __init__(self, space: Any, counts: Array, starts: Array) -> None:
        pairs = zip(counts.ravel(), starts.ravel(), strict=True)
        super().__init__(space, [spaces.Discrete(count, start=start) for count, start in pairs])
        self.counts = counts.ravel()

    def native(self, action: Action) -> Array:
        return np.array(action, self.space.dtype).reshape(self.space.shape)

    def from_network(self, outputs: Floats, masks: Any) -> Sequence[Any]:
        self._check_width(outputs, self.counts.sum())
        parts = zip(self._masked(masks), self._masks(outputs), strict=True)
        columns = [part.from_network(scores, own) for (part, own), scores in parts]
        return list(zip(*columns, strict=True))

    def _items(self, value: Any) -> Any:
        return self._numbers(value, self.space.shape).tolist()

    def _masks(self, mask: Any) -> Any:
        mask = np.array(mask) if isinstance(mask, list) and np.isscalar(mask[0]) else mask
        if isinstance(mask, np.ndarray) and mask.shape[-1] == self.counts.sum():
            return np.split(mask, self.counts.cumsum()[:-1], axis=-1)
        return mask


class Switches(Choices):
    """`MultiBinary`. In its mask 0 and 1 fix a switch, and 2 leaves it free."""

    def __init__(self, space: Any) -> None:
        super().__init__(space, np.full(space.shape, 2), np.zeros(space.shape, int))

    def from_network(self, outputs: Floats, masks: Any) -> Sequence[Any]:
        self._check_width(outputs, len(self.parts))
        return list(outputs > 0 if masks is None else np.where(masks == 2, outputs > 0, masks))

    def _masks(self, mask: Any) -> Any:
        return [(fixed != 1, fixed != 0) for fixed in np.ravel(mask)]


def actions_in(space: Any) -> Actions:
    match space:
        case spaces.Discrete():
            return Choice(space)
        case spaces.Box():
            return Vector(space)
        case spaces.MultiDiscrete():
            return Choices(space, space.nvec, space.start)
        case spaces.MultiBinary():
            return Switches(space)
        case spaces.Tuple():
            return Parts(space, space.spaces)
        case spaces.Dict():
            return NamedParts(space, list(space.values()))
        case spaces.Text():
            return Words(space)
    raise UserError(
        f"can't act in {space}; use Gymnasium's Discrete, Box, MultiDiscrete, MultiBinary or Text, "
        "or a Tuple or Dict of them"
    )


def objects(actions: Sequence[Action]) -> Array:
    """An array of actions. `np.array` would unpack tuples."""
    return np.fromiter(actions, object, len(actions))
