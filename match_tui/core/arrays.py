"""Batched arrays. One rule holds everywhere: the episode axis comes last.

A mask of shape [episodes] then fits a discrete action [episodes] and a continuous one
[dimensions, episodes] alike, and NumPy's inner loops run over the long axis.
"""

from array import array as Buffer
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


TINY = 1e-200  # keeps a divisor from being zero


def map_arrays[State](function: Callable[..., Any], state: State, *others: State) -> State:
    """Apply `function` to each array of a state: nested dataclasses, lists and dicts."""
    node: Any = state
    peers: Any = others
    if isinstance(node, np.ndarray):
        node = function(node, *peers)
    elif isinstance(node, list):
        node = [map_arrays(function, *items) for items in zip(node, *peers, strict=True)]
    elif isinstance(node, dict):
        node = {key: map_arrays(function, node[key], *(p[key] for p in peers)) for key in node}
    elif names := _field_names(node.__class__):
        # With slots it has nothing but its fields, and `copy` is the slowest part of a small step.
        node = copy(node) if hasattr(node, "__dict__") else object.__new__(node.__class__)
        for name in names:
            items = [getattr(part, name) for part in (state, *peers)]
            object.__setattr__(node, name, map_arrays(function, *items))
    return node


@cache
def _field_names(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)] if is_dataclass(kind) else []


def take[State](state: State, episodes: Ints | int) -> State:
    """A copy of some episodes of a state. A single index drops the episode axis."""
    return map_arrays(lambda array: array.take(episodes, axis=-1), state)


def put[State](state: State, episodes: Ints, part: State) -> None:
    """Write `part` over some episodes of a state."""
    map_arrays(lambda array, values: array.__setitem__((..., episodes), values), state, part)


def to_lists(state: Any) -> list[Any]:
    """A state's arrays as plain lists, for JSON. An array of objects holds a buffer an episode."""
    lists: list[Any] = []

    def add(array: Array) -> None:
        lists.append([*map(list, array)] if array.dtype == object else array.tolist())

    map_arrays(add, state)
    return lists


def from_lists[State](lists: list[Any], like: State) -> State:
    """The inverse of `to_lists`, given a state of the same shape."""
    if len(lists) != len(to_lists(like)):
        raise ValueError("the number of arrays differs")
    items = iter(lists)

    def read(array: Array) -> Array:
        if array.dtype == object:
            return buffers(next(items)).reshape(array.shape)
        return np.array(next(items), array.dtype).reshape(array.shape)

    return map_arrays(read, like)


def buffers(contents: Iterable[Iterable[float]]) -> Array:
    """For each episode, a buffer of float32 that can grow without copying the others."""
    return np.fromiter((Buffer("f", numbers) for numbers in contents), object)


def winner(draws: Floats, default: int) -> Ints:
    """The arm with the largest draw, or `default` where all are −inf. [arms, episodes] in.

    For many, it is three times as fast as `argmax`, which is slow along a short leading axis.
    """
    if draws.shape[1:] == (1,):
        best, arm = max(zip(draws.ravel().tolist(), range(len(draws)), strict=True))
        return np.array([default if best == -np.inf else arm], np.int8)
    highest = draws.max(axis=0)
    arms = np.arange(len(draws), dtype=np.int8)[:, None]
    none = highest == -np.inf
    chosen: Ints = ((draws == highest) * arms).max(axis=0) * ~none + none * np.int8(default)
    return chosen


def one_hot(arm: Ints, arms: int) -> Bools:
    """[episodes] in, [arms, episodes] out."""
    chosen: Bools = arm == np.arange(arms, dtype=arm.dtype)[:, None]
    return chosen


def pick(options: Array, chosen: Bools) -> Array:
    """One of `options` [arms, ..., episodes] for each episode, by a one-hot mask."""
    if chosen.shape[1:] == (1,):
        return options.take(chosen.argmax(), axis=0)
    if options.dtype == object:
        return np.take_along_axis(options, chosen.argmax(axis=0)[None], axis=0)[0]
    picked: Array = (options * _spread(chosen, options)).sum(axis=0, dtype=options.dtype)
    return picked


def same_action(options: Array, action: Array) -> Bools:
    """Which of `options` [arms, ..., episodes] equal `action`, as [arms, episodes]."""
    same: Bools = options == action
    return same if same.ndim == 2 else np.all(same, axis=tuple(range(1, same.ndim - 1)))


def where(mask: Bools, actions: Array, others: Array) -> Array:
    """`np.where` for actions, whose own dimensions lie between the mask's last two."""
    if actions.dtype.kind == "i":  # several times as fast on a ragged mask
        return others + (actions - others) * _spread(mask, actions)
    return np.where(_spread(mask, actions), actions, others)


def finite(features: Floats) -> Floats:
    """With 0 for nan, and for a number that stands for "none" or "far": it would swamp the rest."""
    return np.where(np.abs(features) < 1e15, features, np.float32(0))


def widened(
    lowest: Floats, highest: Floats, values: Floats, counted: Bools, first: Bools
) -> tuple[Floats, Floats]:
    """The range of the values so far, with those that are `counted`. A `first` value sets it."""
    return (
        np.where(counted & (first | (values < lowest)), values, lowest),
        np.where(counted & (first | (values > highest)), values, highest),
    )


def jitter(shape: tuple[int, ...], rng: Generator) -> Floats:
    """Noise that is just large enough to break ties between scores of about 1."""
    return rng.random(shape, np.float32) * 1e-6


def log_odds(prior: Floats, own: int) -> Floats:
    """Of each arm against the agent's own. A prior may be 0."""
    logs = np.log(prior + 1e-9)
    return logs - logs[own]


def _spread(mask: Bools, actions: Array) -> Bools:
    return mask.reshape(*mask.shape[:-1], *[1] * (actions.ndim - mask.ndim), -1)
