"""What `Bandits.save` writes: plain JSON, which runs no code when it is read."""

from dataclasses import fields, is_dataclass
from typing import Any, Literal

import msgspec
import numpy as np

Choice = tuple[int, tuple[int, ...]]  # the speaker that was chosen, and those on offer


class Saved(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal[1]
    seat: int
    seats: int
    method: str
    strengths: tuple[float | None, float | None]
    beliefs: list[Any]
    rng: dict[str, Any]
    choice: Choice | None  # yet to be learned from
    memory: Any  # the evidence's, within an episode


def pack(memory: Any) -> Any:
    """Unlike a belief, a memory may change its shape in an episode, so arrays carry their type."""
    if isinstance(memory, np.ndarray):
        return {"dtype": memory.dtype.name, "array": memory.tolist()}
    if is_dataclass(memory):
        return {field.name: pack(getattr(memory, field.name)) for field in fields(memory)}
    return memory


def unpack(packed: Any, fresh: Any) -> Any:
    """The inverse of `pack`, which fills in the dataclasses of a fresh memory."""
    if is_dataclass(fresh):
        for field in fields(fresh):
            setattr(fresh, field.name, unpack(packed[field.name], getattr(fresh, field.name)))
        return fresh
    if isinstance(packed, dict) and "dtype" in packed:
        return without_nan(np.array(packed["array"], packed["dtype"]))
    return packed


def without_nan(array: Any) -> Any:
    if np.isnan(array).any():
        raise ValueError("a number is missing")
    return array
