"""What a person can pick from in a seat, with the names and keys that a team's file gives."""

from collections.abc import Mapping
from typing import Any

from match_tui.core.errors import UserError
from match_tui.outside.actions import Actions
from match_tui.outside.observations import describe
from match_tui.records import Action, Move
from match_tui.text import printable

NAMED_KEYS = ("left", "right", "up", "down", "space")
SIGNS = dict(zip("←→↑↓ ", NAMED_KEYS, strict=True))


def list_moves(actions: Actions, named: Mapping[str, Any]) -> tuple[Move, ...]:
    """`named` maps each name to an action, or to a table with an `action` and a `key`."""
    moves: dict[Action, Move] = {}
    for name, entry in named.items():
        try:
            move = _read(name, entry, actions)
        except UserError as error:
            raise UserError(f"the action named {name!r}: {error}") from None
        for other in moves.values():
            both = f"{other.label!r} and {move.label!r}"
            if move.key and move.key == other.key:
                raise UserError(f"the key {move.key!r} is bound twice: to {both}")
            if move.action == other.action:
                raise UserError(f"the action {describe(move.action)} is named twice: {both}")
        moves[move.action] = move
    unnamed = {action: Move(describe(action), action) for action in actions.listed}
    return tuple((unnamed | moves).values())


def _read(name: str, entry: Any, actions: Actions) -> Move:
    if not isinstance(entry, Mapping):
        entry = {"action": entry}
    if "action" not in entry or entry.keys() - {"action", "key"}:
        raise UserError('write it as name = 5, or as name = { action = 5, key = "space" }')
    if not (label := " ".join(str(name).split())):
        raise UserError("its name is empty")
    key = _key(str(entry["key"])) if "key" in entry else None
    return Move(printable(label), actions.given(entry["action"]), key)


def _key(text: str) -> str:
    key = SIGNS.get(text, text if len(text) == 1 else text.strip().lower())
    if key not in NAMED_KEYS and not (len(key) == 1 and key.isprintable()):
        raise UserError(f"its key {text!r} should be {', '.join(NAMED_KEYS)} or one character")
    return key
