"""What a person can do in a seat, whatever its kind of action."""

import math

from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.records import Action, Move, Seat

ARROWS = {"left": "←", "right": "→", "up": "↑", "down": "↓"}
_HEADINGS = ("→", "↑→", "↑", "←↑", "←", "←↓", "↓", "↓→")  # ASCII has no diagonal arrows


def arrow_moves(seat: Seat) -> dict[str, Move]:
    """The move of each arrow key: the world's own choice, or else one made here."""
    if named := {str(move.key): move for move in seat.moves if move.key}:
        return named
    if seat.moves or seat.bounds is None:
        return dict(zip(ARROWS, seat.moves, strict=False))
    low, high = (
        tuple(end if math.isfinite(end) else math.copysign(1, end) for end in ends)
        for ends in seat.bounds
    )
    rest = [(bottom + top) / 2 for bottom, top in zip(low, high, strict=True)]
    pushes = {"left": (0, low), "right": (0, high), "up": (1, high), "down": (1, low)}
    moves = {
        key: Move("", (*rest[:axis], end[axis], *rest[axis + 1 :]))
        for key, (axis, end) in pushes.items()
        if axis < len(rest)
    }
    return {key: replace(move, label=label(seat, move.action)) for key, move in moves.items()}


def label(seat: Seat, action: Action) -> str:
    """An action's name, if it has one."""
    named = (move.label for move in seat.moves if move.action == action)
    return next(named, None) or _heading(seat, action) or _numbers(action)


def spoken(seat: Seat, action: Action) -> str:
    """Its label in a sentence, where a bare number would be taken for an agent."""
    name = label(seat, action)
    return f"action {name}" if name.isdigit() else name


def parse_action(seat: Seat, text: str) -> Action:
    """A continuous action, typed as numbers."""
    if seat.bounds is None:
        raise UserError(f"{text!r} isn't one of the moves")
    low, high = seat.bounds
    try:
        numbers = tuple(map(float, text.replace(",", " ").replace("−", "-").strip("() ").split()))
    except ValueError:
        numbers = ()
    if len(numbers) != len(low) or not all(map(math.isfinite, numbers)):
        raise UserError(f"an action here is {action_form(seat)}")
    if not all(a <= number <= b for a, number, b in zip(low, numbers, high, strict=True)):
        raise UserError(f"that is out of bounds: an action here is {action_form(seat)}")
    return numbers


def action_form(seat: Seat) -> str:
    assert seat.bounds is not None
    low, high = seat.bounds
    count = "a number" if len(low) == 1 else f"{len(low)} numbers"
    if len(set(low)) == len(set(high)) == 1:
        return f"{count} from {low[0]:g} to {high[0]:g}"
    return f"{count} from {_numbers(low)} to {_numbers(high)}"


def _heading(seat: Seat, action: Action) -> str:
    """A push on a plane, as the nearest of eight headings and its length."""
    axes = {move.key: move.action for move in seat.moves if move.key}
    if seat.bounds is None or (axes.get("right"), axes.get("up")) != ((1, 0), (0, 1)):
        return ""
    match action:
        case (int() | float() as x, int() | float() as y):
            heading = _HEADINGS[round(math.atan2(y, x) * 4 / math.pi) % 8]
            return f"{heading}{math.hypot(x, y):.2f}"
    return ""


def _numbers(action: Action) -> str:
    if isinstance(action, tuple):
        return f"({', '.join(map(_numbers, action))})"
    return f"{action:.2f}" if isinstance(action, float) else str(action)
