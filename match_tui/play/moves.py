"""What a person can do in a seat, whatever its kind of action."""

import math
from collections.abc import Iterable

from match_tui.records import AgentStep, Command, Move, Seat

ARROWS = ("left", "right", "up", "down")


def key_moves(seat: Seat) -> dict[str, Move]:
    """The move of each key: those that the seat names, or else the arrows'."""
    return {move.key: move for move in seat.moves if move.key} or arrow_moves(seat)


def arrow_moves(seat: Seat) -> dict[str, Move]:
    """Its first four moves, or a push of the first two numbers of its action to each bound."""
    if seat.moves or seat.bounds is None:
        return dict(zip(ARROWS, seat.moves, strict=False))
    low, high = (
        tuple(end if math.isfinite(end) else math.copysign(1, end) for end in ends)
        for ends in seat.bounds
    )
    rest = [(bottom + top) / 2 for bottom, top in zip(low, high, strict=True)]
    return {
        key: Move(f"a[{axis}]={end[axis]:.3g}", (*rest[:axis], end[axis], *rest[axis + 1 :]))
        for key, axis, end in zip(ARROWS, (0, 0, 1, 1), (low, high, high, low), strict=True)
        if axis < len(rest)
    }


def by_trust(listener: AgentStep, inbox: Iterable[Command]) -> list[Command]:
    """Legal commands first, the most trusted first. Trust is rounded, so it often ties at 100%."""
    figures = listener.trust, listener.incoming.chance, listener.incoming.estimate
    return sorted(inbox, key=lambda c: (c.fate == "illegal", *(-f[c.speaker] for f in figures)))
