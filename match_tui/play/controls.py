"""The settings that people keep over a game from step to step."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, Self

from msgspec import structs

from match_tui.core.override import Override
from match_tui.records import Turn

SILENT = Override(commands={})


class KeyTime(NamedTuple):
    time: float  # seconds since the epoch
    reaction: float  # seconds since the step that was then on screen had been drawn


class Order(NamedTuple):
    """A standing order: the human sends `seat` one command a step, until it is done."""

    seat: int
    name: str  # one of the stage's `orders`


class Controls(NamedTuple):
    humans: tuple[int, ...] = ()  # the seats that people hold
    muted: frozenset[int] = frozenset()
    method: str | None = None  # to change to, at the next step

    @classmethod
    def behind(cls, turn: Turn) -> Self:
        """The controls that made a recorded turn. Whoever plays on alone gets the first seat."""
        silent = {seat for seat, override in turn.overrides.items() if override.commands == {}}
        return cls(turn.humans[:1], frozenset(silent.difference(turn.humans)))

    def turn(self, moves: Mapping[int, Override] = {}) -> Turn:
        """The next turn, in which the people make `moves`."""
        overrides = dict.fromkeys(sorted(self.muted), SILENT) | dict(moves)
        return Turn(overrides, self.humans, self.method)


def overruled(turn: Turn, seat: int, other: Override) -> Turn:
    """The turn with another choice for one listener. What that seat said stays."""
    override = replace(other, commands=turn.overrides.get(seat, Override()).commands)
    return structs.replace(turn, overrides=turn.overrides | {seat: override})
