"""What a person can do in a seat, whatever its kind of action."""

import math
from collections.abc import Iterable

from match_tui.records import AgentStep, Command, Move, Seat

ARROWS = ("left", "right", "up", "down")
STAYING = ("stay", "wait", "noop", "coast")
# Shift and a move's key tells a teammate to make it. Not every terminal has shifted arrows.
_SHIFTED = {"up": "W", "left": "A", "down": "S", "right": "D", "space": "E"}


def key_moves(seat: Seat) -> dict[str, Move]:
    """The move of each key: those that the seat names, or else the arrows'."""
    return {move.key: move for move in seat.moves if move.key} or arrow_moves(seat)


def command_keys(seat: Seat) -> dict[str, Move]:
    """The keys that tell this seat to make a move."""
    moves, stay = key_moves(seat), stay_move(seat)
    keys = {f"shift+{key}": move for key, move in moves.items() if key in ARROWS}
    keys |= {_SHIFTED.get(key, key.upper()): move for key, move in moves.items() if key.islower()}
    return keys | ({">": stay} if stay else {})


def stay_move(seat: Seat) -> Move | None:
    """The move that does nothing, which is known by its name."""
    return next((move for move in seat.moves if move.label.lower() in STAYING), None)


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
