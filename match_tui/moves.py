"""Actions as a person knows them: their names, their keys, and how they are typed."""

import math
from collections.abc import Callable, Container, Iterable, Mapping
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.records import Action, AgentStep, Command, Move, Seat, Stage
from match_tui.scenes import Scene
from match_tui.text import printable

ARROWS = ("left", "right", "up", "down")
KEY_SIGNS = dict(zip(ARROWS, "←→↑↓", strict=True))
STAY_KEY = "."  # the move with this key is the no-op, which real time makes if no key is pressed
# Shift and a move's key tells a teammate to make that move. Not every terminal has shifted arrows.
_SHIFTED = {"up": "W", "left": "A", "down": "S", "right": "D", "space": "E"}
_HEADINGS = ("→", "↑→", "↑", "←↑", "←", "←↓", "↓", "↓→")  # ASCII has no diagonal arrows

_by_seat = lru_cache(maxsize=256)  # every frame asks again for the same few seats


@_by_seat
def key_moves(seat: Seat) -> dict[str, Move]:
    """The move of each key, apart from the no-op. A seat that binds no key gets the arrows."""
    bound = {move.key: move for move in seat.moves if move.key and move.key != STAY_KEY}
    return bound or arrow_moves(seat)


def stay_move(seat: Seat) -> Move | None:
    return next((move for move in seat.moves if move.key == STAY_KEY), None)


@_by_seat
def command_keys(seat: Seat) -> dict[str, Move]:
    """The keys that tell this seat to make a move."""
    moves, stay = key_moves(seat), stay_move(seat)
    keys = {f"shift+{key}": move for key, move in moves.items() if key in ARROWS}
    keys |= {_SHIFTED.get(key, key.upper()): move for key, move in moves.items() if key.islower()}
    return keys | ({">": stay} if stay else {})


def order_keys(stage: Stage) -> dict[str, str]:
    """Standing orders take the digits that are no seat's."""
    return dict(zip("123456789"[len(stage.seats) :], stage.orders, strict=False))


def stay_action(seat: Seat, legal: Container[Action]) -> Action:
    """The action that does nothing, or None if the seat has none that is legal."""
    stay = stay_move(seat)
    return stay.action if stay and stay.action in legal else None


def arrow_moves(seat: Seat) -> dict[str, Move]:
    """The seat's first four moves, or pushes of its action's first two numbers to each bound."""
    moves = [move for move in seat.moves if move.key != STAY_KEY]
    if moves or seat.bounds is None:
        return dict(zip(ARROWS, moves, strict=False))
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
    figures = (
        listener.trust_here or listener.trust,
        listener.incoming.chance,
        listener.incoming.estimate,
    )
    return sorted(inbox, key=lambda c: (c.fate == "illegal", *(-f[c.speaker] for f in figures)))


def worded(stage: Stage, scene: Scene) -> Stage:
    """The stage with the names that its moves have in a scene, such as "take the onion"."""
    seats = tuple(map(_renamed, stage.seats, scene.labels))
    return replace(stage, seats=seats) if seats else stage


@_by_seat
def _renamed(seat: Seat, labels: tuple[str, ...]) -> Seat:
    moves = (replace(move, label=name) for move, name in zip(seat.moves, labels, strict=True))
    return replace(seat, moves=tuple(moves))


def label(seat: Seat, action: Action) -> str:
    """An action's name, if it has one."""
    named = (move.label for move in seat.moves if move.action == action)
    return next(named, None) or _heading(seat, action) or _written(action)


def spoken(stage: Stage, seat: int, action: Action) -> str:
    return in_a_sentence(label(stage.seats[seat], action))


def in_a_sentence(label: str) -> str:
    """In a sentence, a bare number would be taken for an agent."""
    return f"action {label}" if label.isdigit() else label


def quoted(label: str) -> str:
    """Quotes keep a name such as "go left" apart from the sentence around it."""
    return f"“{label}”" if label[:1].isalpha() and not label.startswith("action ") else label


def parse_action(seat: Seat, text: str) -> Action:
    """A continuous action, typed as numbers."""
    assert seat.bounds is not None
    low, high = seat.bounds
    try:
        numbers = tuple(map(float, text.replace(",", " ").replace("−", "-").strip("() ").split()))
    except ValueError:
        numbers = ()
    if len(numbers) != len(low) or not all(map(math.isfinite, numbers)):
        raise UserError(f"type the action as {action_form(seat)}")
    if not all(a <= number <= b for a, number, b in zip(low, numbers, high, strict=True)):
        raise UserError(f"that action is out of bounds; type {action_form(seat)}")
    return numbers


def action_form(seat: Seat) -> str:
    assert seat.bounds is not None
    low, high = seat.bounds
    count = "a number" if len(low) == 1 else f"{len(low)} numbers"
    if len(set(low)) == len(set(high)) == 1:
        return f"{count} from {low[0]:g} to {high[0]:g}"
    return f"{count} from {_written(low)} to {_written(high)}"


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


def _written(action: Action) -> str:
    if isinstance(action, tuple):
        return f"({', '.join(map(_written, action))})"
    if isinstance(action, str):
        return f'"{printable(action)}"'.replace("\n", r"\n")
    return f"{action:.2f}" if isinstance(action, float) else str(action)


def list_moves(
    listed: Iterable[Action], named: Mapping[str, Any], read: Callable[[Any], Action]
) -> tuple[Move, ...]:
    """A seat's moves: the `listed` actions, and those that a team's file has `named`.

    Each name stands for an action, or for a table with an `action` and a `key`. `read` checks it.
    """
    moves: dict[Action, Move] = {}
    for name, entry in named.items():
        try:
            move = _named_move(
                name, entry if isinstance(entry, Mapping) else {"action": entry}, read
            )
        except UserError as error:
            raise UserError(f"the action named {name!r}: {error}") from None
        for other in moves.values():
            both = f"{other.label!r} and {move.label!r}"
            if move.key and move.key == other.key:
                raise UserError(f"the key {move.key!r} is bound twice: to {both}")
            if move.action == other.action:
                raise UserError(f"the action {_written(move.action)} is named twice: {both}")
        moves[move.action] = move
    return tuple(({action: Move(_written(action), action) for action in listed} | moves).values())


def _named_move(name: str, entry: Mapping[str, Any], read: Callable[[Any], Action]) -> Move:
    if "action" not in entry or entry.keys() - {"action", "key"}:
        raise UserError('write it as name = 5, or as name = { action = 5, key = "space" }')
    if not (label := " ".join(str(name).split())):
        raise UserError("its name is empty")
    key = _key(str(entry["key"])) if "key" in entry else None
    return Move(printable(label), read(entry["action"]), key)


def _key(text: str) -> str:
    names = {sign: name for name, sign in KEY_SIGNS.items()} | {" ": "space"}
    key = names.get(text, text if len(text) == 1 else text.strip().lower())
    if key not in names.values() and not (len(key) == 1 and key.isprintable()):
        raise UserError(f"its key {text!r} should be {', '.join(names.values())} or one character")
    return key
