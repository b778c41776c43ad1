"""What `Bandits.save` writes: plain JSON, which runs no code when it is read."""

from dataclasses import fields, is_dataclass
from typing import Any, Literal

import msgspec
import numpy as np

from match_tui.core.adaptive.listener import Listener
from match_tui.core.adaptive.plans import ARMS
from match_tui.core.adaptive.trials import TrialPlanner
from match_tui.core.arrays import Floats, to_lists
from match_tui.core.mind import Beliefs, Mind

# What a listener is handed to judge by: each step's advantage, or episodes with or without values.
Judged = Literal["advantages", "rewards", "values"]


class Saved(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal[1, 2, 3]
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
    """An earlier format as today's. `mind` is its method's, as that is today."""
    if saved.format == 3:
        return saved
    changes: dict[str, Any] = {"format": 3, "judged": saved.judged or "advantages"}
    if saved.format == 1 and (choice := saved.choice):
        changes["choice"] = [choice[0]], [[arm in choice[1]] for arm in range(saved.seats)]
    if saved.format == 1:
        changes["beginning"] = [False]
    if isinstance(saved.memory, dict) and {"restless", "trend"} & saved.memory.keys():
        changes["memory"] = None  # it belonged to evidence that is no more
    if isinstance(mind.incoming, Listener) and isinstance(mind.incoming.planner, TrialPlanner):
        beliefs = mind.start(saved.seats, saved.envs or 1)
        (_keep_first_ranking if saved.format == 1 else _keep_second_ranking)(saved, beliefs)
        mind.incoming.planner.sum_up(trials := beliefs.incoming.plans)
        gains, _ = mind.incoming.estimate(beliefs.incoming, np.ones((saved.seats, 1)))
        # The episode under way keeps to the ranking.
        trials.best[:], trials.plan[:], trials.begun[:] = gains.argmax(0), gains.argmax(0), True
        changes["beliefs"] = to_lists(beliefs)
    return msgspec.structs.replace(saved, **changes)


def _keep_first_ranking(saved: Saved, beliefs: Beliefs) -> None:
    """Rank the arms as format 1's `adaptive` did, from its five sums an arm."""
    sums = np.array(saved.beliefs, float).reshape(2, 5, saved.seats, 1)
    recent, votes, count, net, gross = sums.swapaxes(0, 1)
    vetoes = np.minimum(count * net / (gross + 1e-300) + 22, 0)
    vetoes[:, saved.seat] = 0
    listening, speaking = np.tanh(votes / (recent + 1) + 0.3 * vetoes)
    beliefs.incoming.votes.add(listening * recent[0].mean(), recent[0].mean(), 0)
    beliefs.outgoing.count[:], beliefs.outgoing.total[:] = recent[1], speaking * (recent[1] + 1)


def _keep_second_ranking(saved: Saved, beliefs: Beliefs) -> None:
    """Keep format 2's returns and replies, and turn its estimate from steps into votes."""
    arrays, own = [np.array(each, float) for each in saved.beliefs], saved.seat
    voters, votes, steps, advantages, sized, sizes, *returns = arrays
    credence = {"advantages": 1, "values": 0.25}.get(saved.judged or "", 0)

    def gap(total: Floats, count: Floats) -> tuple[Floats, Floats]:
        return total / count - total[own] / count[own], count * count[own] / (count + count[own])

    steps[own] += 200 * credence**2
    (vote, by_votes), (gain, by_steps) = gap(votes, voters + 3), gap(advantages, steps + 1e-9)
    gain = np.clip(gain * sized / (0.7 * sizes + 1e-100) + credence * vote, -1.5, 1.5)
    mean = (vote * by_votes + 0.4 * gain * by_steps) / (by_votes + 0.4 * by_steps + 1 / 0.36)
    count = voters.mean(axis=0) + 1
    beliefs.incoming.votes.add(mean * (count + 3), count, 0)

    (count, total, squares, held, *_), kept = returns, beliefs.incoming.plans.returns
    kept.count[ARMS], kept.total[ARMS], kept.squares[ARMS] = count, total, squares
    means = np.ma.masked_where(count == 0, total / np.maximum(count, 1e-100))
    kept.lowest[:], kept.highest[:] = means.min(axis=0).filled(0), means.max(axis=0).filled(0)
    kept.episodes[:] = held.sum(axis=0).round()
    beliefs.outgoing.count[:], beliefs.outgoing.total[:] = arrays[-2:]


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
