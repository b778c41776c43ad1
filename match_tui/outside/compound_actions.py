"""Action spaces that are made of others."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from match_tui.core.arrays import Array, Bools, Floats
from match_tui.core.errors import UserError
from match_tui.outside.actions import MAX_MOVES, Actions, BoxActions, DiscreteActions, TextActions
from match_tui.outside.batches import leaves
from match_tui.records import Action


class TupleActions(Actions):
    def __init__(self, space: Any, parts: Sequence[Any]) -> None:
        super().__init__(space)
        self.parts = [actions_in(part) for part in parts]
        ends = np.cumsum([0, *(part.options for part in self.parts)]).tolist()
        self.options, self.slices = ends[-1], [slice(*pair) for pair in pairwise(ends)]

    def plain(self, value: Any) -> Action:
        items = self._items(value)
        if not hasattr(items, "__len__") or len(items) != len(self.parts):
            raise self._refuse(value, "has the wrong shape for")
        return tuple(part.plain(item) for part, item in zip(self.parts, items, strict=True))

    def random(self, rng: Generator, allowed: Any) -> Action:
        return tuple(part.random(rng, own) for part, own in self._shares(allowed))

    def native(self, action: Action) -> Any:
        return tuple(part.native(item) for part, item in zip(self.parts, action, strict=True))

    def allows(self, action: Action, allowed: Any) -> bool:
        pairs = zip(self._shares(allowed), action, strict=True)
        return all(part.allows(item, own) for (part, own), item in pairs)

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
            each = [own if own.any() else part.first_options() for part, own in pairs]
        return np.concatenate(each)

    def first_options(self) -> Bools:
        return np.concatenate([part.first_options() for part in self.parts])

    def listed(self) -> Sequence[Action]:
        lists = [part.listed() for part in self.parts]
        return list(product(*lists)) if prod(map(len, lists)) <= MAX_MOVES else ()

    def ends(self) -> list[tuple[float, float]]:
        each = [part.ends() for part in self.parts]
        return [pair for ends in each for pair in ends] if all(each) else []

    def from_typed(self, numbers: Iterator[float]) -> Any:
        return [part.from_typed(numbers) for part in self.parts]

    def _items(self, value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else value

    def _masks(self, mask: Any) -> Any:
        return self._items(mask)

    def _shares(self, allowed: Any) -> Iterator[tuple[Actions, Any]]:
        for part, own in zip(self.parts, self.slices, strict=True):
            yield part, None if allowed is None else allowed[..., own]


class DictActions(TupleActions):
    """In the order of its keys."""

    def native(self, action: Action) -> Any:
        return dict(zip(self.space.keys(), super().native(action), strict=True))

    def _items(self, value: Any) -> Any:
        return [value.get(key) for key in self.space] if isinstance(value, Mapping) else value


class MultiDiscreteActions(TupleActions):
    """Flattened. Its mask may be nested as its shape is, or be one array, part after part."""

    def __init__(self, space: Any, counts: Array, starts: Array) -> None:
        pairs = zip(counts.ravel().tolist(), starts.ravel().tolist(), strict=True)
        super().__init__(space, [spaces.Discrete(count, start=start) for count, start in pairs])

    def native(self, action: Action) -> Array:
        return np.array(action, self.space.dtype).reshape(self.space.shape)

    def best_actions(self, outputs: Floats, allowed: Bools | None) -> Array:
        self._check_width(outputs, self.options)
        parts = zip(self._shares(allowed), self.slices, strict=True)
        return np.stack([part.best_actions(outputs[:, at], own) for (part, own), at in parts], 1)

    def _items(self, value: Any) -> Any:
        return self._numbers(value, self.space.shape).tolist()

    def _masks(self, mask: Any) -> Any:
        flat = np.concatenate([np.ravel(leaf) for leaf in leaves(mask)])
        if len(flat) != self.options:
            raise UserError(f"the action mask has {len(flat)} numbers for {self.space}")
        return [flat[own] for own in self.slices]


class MultiBinaryActions(MultiDiscreteActions):
    """In Gymnasium's mask 0 and 1 fix a switch, and 2 leaves it free. sb3-contrib's has two flags
    for each."""

    def __init__(self, space: Any) -> None:
        super().__init__(space, np.full(space.shape, 2), np.zeros(space.shape, int))

    def best_actions(self, outputs: Floats, allowed: Bools | None) -> Array:
        self._check_width(outputs, len(self.parts))
        scores = np.stack([np.zeros_like(outputs), outputs], axis=2)
        return super().best_actions(scores.reshape(len(outputs), -1), allowed)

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
            return DictActions(space, list(space.values()))
        case spaces.Text():
            return TextActions(space)
    raise UserError(
        f"can't act in {space}; use Gymnasium's Discrete, Box, MultiDiscrete, MultiBinary or Text, "
        "or a Tuple or Dict of them"
    )
