"""The lines of a trace: a header, then one record a step. Reading raises `ValueError`."""

from dataclasses import replace as replace_field
from typing import Any, Self

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, force_setattr, replace

from match_tui.formats import Format
from match_tui.records import Action, Stage, Step
from match_tui.scenarios.base import Settings
from match_tui.text import printable
from match_tui.traces.checks import check_stage, check_step
from match_tui.version import VERSION

FORMAT = Format("trace", 1)
MAX_ITEMS = 256  # of a list in the settings

_ACTIONS = ("action", "own", "overrides")  # a rerun needs these exactly
_steps = msgspec.json.Decoder(Step)


class Header(Struct, frozen=True, kw_only=True):
    format: str = FORMAT.name
    version: int = FORMAT.version
    written_by: str  # the release of match-tui
    settings: dict[str, Any]  # as plain data, with the seed and the text of any map
    stage: Stage

    @classmethod
    def of(cls, settings: Settings, stage: Stage) -> Self:
        plain = {"scenario": settings.__struct_config__.tag, **_plain(settings)}
        return cls(written_by=VERSION, settings=plain, stage=stage)

    @property
    def seed(self) -> int:
        return self.settings["seed"]


def encode(record: Header | Step) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def read_header(line: bytes) -> Header:
    header = FORMAT.decode(line, Header)
    if not isinstance(header.settings.get("seed"), int):
        raise ValueError("the settings have no seed")
    stage = msgspec.convert(_spelled(msgspec.to_builtins(header.stage)), Stage)
    for seat in stage.seats:
        for move in seat.moves:
            force_setattr(move, "action", _action(move.action))
    check_stage(stage)
    return replace(header, stage=stage)


def read_step(line: bytes, stage: Stage) -> Step:
    if line.isascii() and b"\\" not in line and b"\x7f" not in line:
        step = _steps.decode(line)
    else:
        step = _steps.decode(msgspec.json.encode(_spelled(msgspec.json.decode(line))))
    _restore_actions(step)
    check_step(step, stage)
    return step


def _plain(value: Any, depth: int = 4) -> Any:
    """Settings as JSON has them. A library user's objects, and anything huge, are only named."""
    match value:
        case None | bool() | int() | float():
            return value
        case str():
            return value.encode(errors="replace").decode()  # a file's name may not be UTF-8
        case Struct() if depth:
            return _plain(asdict(value), depth)
        case dict() if depth and len(value) <= MAX_ITEMS:
            return {str(key): _plain(item, depth - 1) for key, item in value.items()}
        case list() | tuple() if depth and len(value) <= MAX_ITEMS:
            return [_plain(item, depth - 1) for item in value]
    return f"<{type(value).__name__}>"


def _spelled(value: Any) -> Any:
    """Plain data whose text can hold no escape code or line break, except in its actions."""
    match value:
        case str():
            return printable(value).replace("\n", r"\n")
        case list() | tuple():
            return [_spelled(item) for item in value]
        case dict():
            return {_spelled(k): v if k in _ACTIONS else _spelled(v) for k, v in value.items()}
    return value


def _restore_actions(step: Step) -> None:
    """JSON has no tuples, and an action's type doesn't tell the decoder to make them."""
    for agent in step.agents:
        force_setattr(agent, "own", _action(agent.own))
        force_setattr(agent, "action", _action(agent.action))
    for command in step.commands:
        force_setattr(command, "action", _action(command.action))
    for seat, override in step.turn.overrides.items():
        commands = override.commands and {
            listener: _action(action) for listener, action in override.commands.items()
        }
        step.turn.overrides[seat] = replace_field(
            override, action=_action(override.action), commands=commands
        )


def _action(value: Any) -> Action:
    if isinstance(value, list):
        return tuple(map(_action, value))
    if isinstance(value, dict) or (isinstance(value, int) and value.bit_length() > 64):
        raise ValueError("an action must be made of numbers or text")
    return value
