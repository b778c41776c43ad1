"""What `Bandits.save` writes: plain JSON, which runs no code when it is read."""

from dataclasses import fields, is_dataclass
from typing import Any, Literal

import msgspec
import numpy as np

from match_tui.core.adaptive.worth import Worth
from match_tui.core.arrays import to_lists
from match_tui.core.mind import Mind

# What a listener is handed to judge by: each step's advantage, or episodes with or without values.
Judged = Literal["advantages", "rewards", "values"]


class Saved(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal[1, 2]
    seat: int
    seats: int
    method: str
    strengths: tuple[float | None, float | None]
    beliefs: list[Any]
    rng: dict[str, Any]
    choice: tuple[Any, Any] | None  # yet to be learned from: the speakers, and the mask of offers
    memory: Any  # the evidence's, within an episode
    # Format 2 added these.
    judged: Judged | None = None
    envs: int | None = None
    discount: float = 0.99
    beginning: list[bool] = []  # where the next step is an episode's first

    def __post_init__(self) -> None:
        if (self.format == 1) != (self.judged is None):
            raise ValueError(f"its fields aren't those of format {self.format}")


def migrated(saved: Saved, mind: Mind) -> Saved:
    """Format 1 as format 2. `mind` is its method's, as that is today."""
    beliefs, memory, choice = saved.beliefs, saved.memory, saved.choice
    if choice is not None:
        choice = [choice[0]], [[arm in choice[1]] for arm in range(saved.seats)]
    if isinstance(mind.incoming, Worth):
        beliefs = _with_ranking(mind, np.array(beliefs, float).reshape(2, 5, saved.seats, 1))
    if isinstance(memory, dict) and "restless" in memory:
        memory = None  # it belonged to evidence that is no more
    changes = {"beliefs": beliefs, "memory": memory, "choice": choice, "beginning": [False]}
    return msgspec.structs.replace(saved, format=2, judged="advantages", **changes)


def _with_ranking(mind: Mind, sums: Any) -> list[Any]:
    """Beliefs that rank the arms as format 1's `adaptive` did, from its five sums an arm."""
    recent, votes, count, net, gross = sums.swapaxes(0, 1)
    vetoes = np.minimum(count * net / (gross + 1e-300) + 22, 0)
    vetoes[:, mind.own] = 0
    listening, speaking = np.tanh(votes / (recent + 1) + 0.3 * vetoes)
    beliefs = mind.start(len(listening), 1)
    tally = beliefs.incoming.steps.votes
    tally.count[:] = recent[0].mean()
    tally.total[:] = listening * tally.count
    beliefs.outgoing.count[:] = recent[1]
    beliefs.outgoing.total[:] = speaking * (recent[1] + 1)
    return to_lists(beliefs)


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
