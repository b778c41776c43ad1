"""Checks, samples, masks and converts the actions of each kind of Gymnasium space.

The loop and traces hold an action as a plain value: a number, text, or nested tuples of them.
An environment gets it as a native value, of the type that `space.sample()` gives.
"""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise, product
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from match_tui.core.arrays import Array, Bools, Floats
from match_tui.core.errors import UserError
from match_tui.outside.batches import Stacked, Values, leaves, objects, tuples
from match_tui.records import Action, Numbers

MAX_MOVES = 256  # a person picks from a list this long at most, and else types numbers
FAR = 1e18  # a larger bound, such as float32's maximum, is taken to mean no bound
ROUNDING = 1e-6  # share of a bound's size by which an action may pass it, and is then clipped


class Actions(ABC):
    """One player's action space. Actions come in batches, and `allowed` is [batch, options]."""

    options = 0  # the length of its action mask
    outputs = 0  # how many numbers a network gives for one action; 0 if it can't
    listed: Sequence[Action] = ()  # every action, if there are few
    ends: Sequence[tuple[float, float]] = ()  # the range of each number, unless a part is text

    def __init__(self, space: Any) -> None:
        self.space = space

    @abstractmethod
    def plain(self, values: Any) -> Array:
        """What a policy returned, checked against the space and made plain."""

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
        raise NotImplementedError

    def allows(self, actions: Array, allowed: Bools) -> Bools:
        return np.ones(len(actions), bool)

    def allowed(self, masks: Values) -> Bools:
        return np.array([*map(self.flags, masks.items)])

    def flags(self, mask: Any) -> Bools:
        """One mask, in Gymnasium's form for this space or in sb3-contrib's."""
        return np.ones(self.options, bool)

    def bounds(self) -> tuple[Numbers, Numbers] | None:
        """The lowest and highest numbers that a person may type; None if they pick from a list."""
        if self.listed or not self.ends:
            return None
        low, high = zip(*self.ends, strict=True)
        return low, high

    def given(self, value: Any) -> Action:
        """A person's move made plain. It is what a policy could return, or a row of numbers."""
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
        """The values as a table. They are checked before any cast, which would hide a bad one."""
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


class DiscreteActions(Actions):
    def __init__(self, space: Any) -> None:
        super().__init__(space)
        self.start, self.options = int(space.start), int(space.n)
        self.outputs = self.options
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
    """A plain action is a flat tuple, whatever the shape of the space."""

    def __init__(self, space: Any) -> None:
        super().__init__(space)
        self.low, self.high = space.low.ravel(), space.high.ravel()
        self.whole, self.outputs = space.dtype.kind != "f", len(self.low)
        # If a side has no bound, random actions and people's keys use an interval of width 2.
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


class TupleActions(Actions):
    """Each part deals with its own column of a batch."""

    def __init__(self, space: Any, parts: Iterable[Any]) -> None:
        super().__init__(space)
        self.parts = [actions_in(part) for part in parts]
        self.options = sum(part.options for part in self.parts)
        if prod(len(part.listed) for part in self.parts) <= MAX_MOVES:
            self.listed = list(product(*(part.listed for part in self.parts)))
        if all(part.ends for part in self.parts):
            self.ends = [pair for part in self.parts for pair in part.ends]

    def plain(self, values: Any) -> Array:
        pairs = zip(self.parts, self._columns(values), strict=True)
        return _rows(part.plain(column) for part, column in pairs)

    def native(self, actions: Array) -> Any:
        columns = (part.native(_column(actions, n)) for n, part in enumerate(self.parts))
        return list(zip(*columns, strict=True))

    def random(self, rng: Generator, allowed: Bools | None, count: int) -> Array:
        if self.ends:
            return super().random(rng, allowed, count)
        rows = [None] * count if allowed is None else allowed[:, None]  # some part is text
        return objects(
            tuple(part.random(rng, own, 1).item() for part, own in self._by_option(row))
            for row in rows
        )

    def quantiles(self, shares: Floats, allowed: Bools | None) -> Array:
        columns = _split(shares, (len(part.ends) for part in self.parts))
        pairs = zip(self._by_option(allowed), columns, strict=True)
        return _rows(part.quantiles(column, own) for (part, own), column in pairs)

    def allows(self, actions: Array, allowed: Bools) -> Bools:
        pairs = enumerate(self._by_option(allowed))
        return np.all([part.allows(_column(actions, n), own) for n, (part, own) in pairs], axis=0)

    def flags(self, mask: Any) -> Bools:
        """A part that allows nothing takes its first option, as Gymnasium samples it.

        If no part allows anything, the player has no legal action.
        """
        if mask is None or not self.options:
            return super().flags(None)
        masks = self._masks(mask)
        if len(masks) != len(self.parts):
            raise UserError(f"the action mask needs an item for each part of {self.space}")
        each = [part.flags(own) for part, own in zip(self.parts, masks, strict=True)]
        if any(own.any() or not own.size for own in each):
            pairs = zip(self.parts, each, strict=True)
            each = [own if own.any() else _first_options(part) for part, own in pairs]
        return np.concatenate(each)

    def from_typed(self, numbers: Iterator[float]) -> Any:
        return [part.from_typed(numbers) for part in self.parts]

    def _columns(self, values: Any) -> Iterable[Any]:
        rows = [*map(self._items, values)]
        for value, row in zip(values, rows, strict=True):
            if not hasattr(row, "__len__") or len(row) != len(self.parts):
                raise self._refuse(value, "has the wrong shape for")
        return zip(*rows, strict=True)

    def _items(self, value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else value

    def _masks(self, mask: Any) -> Any:
        return self._items(mask)

    def _by_option(self, array: Array | None) -> Iterator[tuple[Actions, Any]]:
        """Each part, with its stretch of an array whose last axis is the options."""
        return zip(self.parts, _split(array, (part.options for part in self.parts)), strict=True)


class DictActions(TupleActions):
    """A plain action is a tuple, in the order of the space's keys."""

    def native(self, actions: Array) -> Any:
        return [dict(zip(self.space, row, strict=True)) for row in super().native(actions)]

    def _items(self, value: Any) -> Any:
        return [value.get(key) for key in self.space] if isinstance(value, Mapping) else value


class MultiDiscreteActions(TupleActions):
    """A plain action is a flat tuple. A mask is nested like the space, or is one flat array."""

    def __init__(self, space: Any, counts: Array, starts: Array) -> None:
        pairs = zip(counts.ravel().tolist(), starts.ravel().tolist(), strict=True)
        super().__init__(space, [spaces.Discrete(count, start=start) for count, start in pairs])
        self.outputs = self.options

    def native(self, actions: Array) -> Any:
        return Actions.native(self, actions)

    def best(self, outputs: Floats, allowed: Bools | None) -> Array:
        pairs = zip(self._by_option(outputs), self._by_option(allowed), strict=True)
        return np.stack([part.best(scores, own) for (part, scores), (_, own) in pairs], axis=1)

    def _columns(self, values: Any) -> Array:
        return self._table(values).T

    def _masks(self, mask: Any) -> Any:
        flat = np.concatenate([np.ravel(leaf) for leaf in leaves(mask)])
        if len(flat) != self.options:
            raise UserError(f"the action mask has {len(flat)} numbers for {self.space}")
        return [own for _, own in self._by_option(flat)]


class MultiBinaryActions(MultiDiscreteActions):
    """A mask may be Gymnasium's, in which 0 and 1 fix a bit and 2 leaves it free, or
    sb3-contrib's, which has two flags for each bit."""

    def __init__(self, space: Any) -> None:
        super().__init__(space, np.full(space.shape, 2), np.zeros(space.shape, int))
        self.outputs = len(self.parts)

    def best(self, outputs: Floats, allowed: Bools | None) -> Array:
        scores = np.stack([np.zeros_like(outputs), outputs], axis=2)
        return super().best(scores.reshape(len(outputs), -1), allowed)

    def _masks(self, mask: Any) -> Any:
        if np.size(mask) != len(self.parts):
            return super()._masks(mask)
        return [(fixed != 1, fixed != 0) for fixed in np.ravel(mask)]


def actions_in(space: Any) -> Actions:
    match space:
        case spaces.Discrete():
            return DiscreteActions(space)
        case spaces.Box():
            return BoxActions(space)
        case spaces.MultiDiscrete():
            return MultiDiscreteActions(space, space.nvec, space.start)
        case spaces.MultiBinary():
            return MultiBinaryActions(space)
        case spaces.Tuple():
            return TupleActions(space, space.spaces)
        case spaces.Dict():
            return DictActions(space, space.values())
        case spaces.Text():
            return TextActions(space)
    raise UserError(
        f"can't act in {space}; use Gymnasium's Discrete, Box, MultiDiscrete, MultiBinary or Text, "
        "or a Tuple or Dict of them"
    )


def _first_options(actions: Actions) -> Bools:
    if isinstance(actions, TupleActions):
        return np.concatenate([*map(_first_options, actions.parts)])
    return np.arange(actions.options) == 0


def _column(actions: Array, part: int) -> Array:
    return objects(action[part] for action in actions)


def _rows(columns: Iterable[Array]) -> Array:
    return objects(zip(*(column.tolist() for column in columns), strict=True))


def _split(array: Array | None, widths: Iterable[int]) -> Sequence[Any]:
    spans = pairwise(accumulate(widths, initial=0))
    return [None if array is None else array[..., start:stop] for start, stop in spans]
