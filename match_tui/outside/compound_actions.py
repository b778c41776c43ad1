"""Action spaces that are made of others."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise, product
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from match_tui.core.arrays import Array, Bools, Floats
from match_tui.core.errors import UserError
from match_tui.outside.actions import MAX_MOVES, Actions, BoxActions, DiscreteActions, TextActions
from match_tui.outside.batches import leaves, objects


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
    """In the order of its keys."""

    def native(self, actions: Array) -> Any:
        return [dict(zip(self.space, row, strict=True)) for row in super().native(actions)]

    def _items(self, value: Any) -> Any:
        return [value.get(key) for key in self.space] if isinstance(value, Mapping) else value


class MultiDiscreteActions(TupleActions):
    """Flattened. Its mask may be nested as its shape is, or be one array, part after part."""

    def __init__(self, space: Any, counts: Array, starts: Array) -> None:
        pairs = zip(counts.ravel().tolist(), starts.ravel().tolist(), strict=True)
        super().__init__(space, [spaces.Discrete(count, start=start) for count, start in pairs])

    def native(self, actions: Array) -> Any:
        return Actions.native(self, actions)

    def best(self, outputs: Floats, allowed: Bools | None) -> Array:
        self._check_width(outputs, self.options)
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
    """In Gymnasium's mask 0 and 1 fix a switch, and 2 leaves it free. sb3-contrib's has two flags
    for each."""

    def __init__(self, space: Any) -> None:
        super().__init__(space, np.full(space.shape, 2), np.zeros(space.shape, int))

    def best(self, outputs: Floats, allowed: Bools | None) -> Array:
        self._check_width(outputs, len(self.parts))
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
