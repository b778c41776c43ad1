"""Values of any shape, one for each of several episodes: arrays, numbers and text, nested in
tuples and dicts.

Plain environments and plain functions deal in lists of them, and vector environments and networks
in stacked arrays. A batch stays in the form that it came in until the other is asked for.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from match_tui.core.arrays import Array, Ints


class Listed:
    def __init__(self, items: Sequence[Any]) -> None:
        self.items = items

    def __len__(self) -> int:
        return len(self.items)

    def take(self, rows: Ints) -> Listed:
        items = self.items
        return Listed([items[row] for row in rows.tolist()])

    def part(self, key: Any) -> Listed:
        return Listed([item[key] for item in self.items])

    @cached_property
    def stacked(self) -> Any:
        return _stack(self.items)


class Stacked:
    """The batch axis comes first, inside any dicts and tuples."""

    def __init__(self, stacked: Any) -> None:
        self.stacked = stacked

    def __len__(self) -> int:
        return len(leaves(self.stacked)[0])

    def take(self, rows: Ints) -> Stacked:
        return Stacked(map_leaves(lambda array: array.take(rows, axis=0), self.stacked))

    def put(self, rows: Ints, stacked: Any) -> None:
        map_leaves(lambda array, new: array.__setitem__(rows, new), self.stacked, stacked)

    def part(self, key: Any) -> Stacked:
        return Stacked(self.stacked[key])

    @cached_property
    def items(self) -> Sequence[Any]:
        return _unstack(self.stacked)


Values = Listed | Stacked


def joined(parts: Sequence[Values]) -> Values:
    if all(isinstance(part, Stacked) for part in parts):
        arrays = (part.stacked for part in parts)
        return Stacked(map_leaves(lambda *each: np.concatenate(each), *arrays))
    return Listed([item for part in parts for item in part.items])


def map_leaves(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Apply `function` to whatever lies inside nested dicts, tuples and lists."""
    if isinstance(tree, Mapping):
        return {key: map_leaves(function, tree[key], *(o[key] for o in others)) for key in tree}
    if isinstance(tree, tuple | list):
        items = (map_leaves(function, *each) for each in zip(tree, *others, strict=True))
        return getattr(tree, "_make", type(tree))(items)
    return function(tree, *others)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


def copied(value: Any) -> Any:
    """A copy that stays as it is when an environment or a policy writes to the original."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if type(value) is int:
        return value
    if isinstance(value, dict):
        return {key: copied(part) for key, part in value.items()}
    if isinstance(value, tuple | list):
        return map_leaves(copied, value)
    return value.detach().clone() if hasattr(value, "detach") else value


def objects(items: Iterable[Any]) -> Array:
    """An array of any values. `np.array` would unpack tuples."""
    return np.fromiter(items, object)


def tuples(table: Array) -> Array:
    return objects(map(tuple, table.tolist()))


def _stack(items: Sequence[Any]) -> Any:
    first = items[0]
    if isinstance(first, Mapping):
        return {key: _stack([item[key] for item in items]) for key in first}
    if isinstance(first, tuple):
        return tuple(map(_stack, zip(*items, strict=True)))
    return None if first is None else np.array(items)


def _unstack(tree: Any) -> list[Any]:
    if isinstance(tree, Mapping):
        return [dict(zip(tree, each, strict=True)) for each in _unstack(tuple(tree.values()))]
    return list(zip(*map(_unstack, tree), strict=True) if isinstance(tree, tuple) else tree)
