"""Observations of any shape: arrays, numbers and text, nested in tuples and dicts."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
from gymnasium import spaces

from match_tui.core.arrays import Array, Floats

MASK = "action_mask"


def snapshot(value: Any) -> Any:
    """A copy that stays as it is when an environment or a policy writes to the original."""
    if type(value) is int:  # the usual action, so the first to be asked about
        return value
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, dict):
        return {key: snapshot(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        rebuild = getattr(value, "_make", type(value))
        return rebuild(map(snapshot, value))
    return value.detach().clone() if hasattr(value, "detach") else value


def stack(values: Sequence[Any]) -> Any:
    """Many observations as one, with the batch axis first, as networks take them."""
    first = values[0]
    if isinstance(first, Mapping):
        return {key: stack([value[key] for value in values]) for key in first}
    if isinstance(first, tuple):
        return tuple(map(stack, zip(*values, strict=True)))
    return None if first is None else np.array(values)


def features(space: spaces.Space[Any], observations: Sequence[Any]) -> Floats:
    """A network's input, [batch, ...]: arrays as they are, all else flattened, without masks."""
    space = without_mask(space)
    if not isinstance(space, spaces.Box):
        observations = [spaces.flatten(space, observation) for observation in observations]
    return np.array(observations, np.float32)


def without_mask(space: spaces.Space[Any]) -> spaces.Space[Any]:
    if isinstance(space, spaces.Dict) and MASK in space.spaces:
        return spaces.Dict([item for item in space.items() if item[0] != MASK])
    return space


def width(space: Any) -> int | None:
    """How many numbers `features` makes of one observation; None if that isn't fixed."""
    try:
        return spaces.flatdim(without_mask(space))
    except (AttributeError, NotImplementedError, ValueError):  # no space, or one of their own
        return None


def digest(value: Any) -> str:
    """A short hash that is the same in every process."""
    return blake2b(_bytes(value), digest_size=4).hexdigest()


def describe(value: Any, most: int = 8) -> str:
    """One readable line, with at most `most` numbers of each array."""
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {describe(item, most)}" for key, item in value.items())
    if isinstance(value, tuple | list):
        items = [describe(item, most) for item in value[:most]]
        return "(" + " ".join(items + ["…"] * (len(value) > most)) + ")"
    if isinstance(value, np.ndarray):
        return _describe_array(value, most)
    return f"{value:.3g}" if isinstance(value, float | np.floating) else str(value)


def _describe_array(array: Array, most: int) -> str:
    if array.ndim > 1 and array.size > most and array.dtype.kind in "biuf":
        return f"{'×'.join(map(str, array.shape))} array, mean {array.mean():.3g}"
    return describe(array.tolist(), most)


def _bytes(value: Any) -> bytes:
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value, key=str)]
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return b",".join(map(_bytes, value))
    array = np.asarray(value)
    # Other objects have no bytes but their address, which differs from run to run.
    return b"" if array.dtype == object else array.tobytes()
