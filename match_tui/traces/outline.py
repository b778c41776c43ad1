"""The few parts of a step that its marks depend on. They are read many times as fast as it is."""

import msgspec
from msgspec import Struct

from match_tui.records import Hierarchy, Numbers


class AgentOutline(Struct):
    playing: bool
    followed: int | None = None
    terms: dict[str, float | Numbers] = {}


class CommandOutline(Struct):
    listener: int
    fate: str


class Outline(Struct):
    """Its parts aren't checked against each other, so it may name a seat that doesn't exist."""

    step: int
    agents: tuple[AgentOutline, ...]
    hierarchy: Hierarchy
    commands: tuple[CommandOutline, ...] = ()


read_outline = msgspec.json.Decoder(Outline).decode
