"""The say that a person has over a game from step to step."""

from dataclasses import replace
from typing import NamedTuple, Self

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
    human: int | None = None  # the seat that the person holds
    muted: frozenset[int] = frozenset()
    method: str | None = None  # to change to, at the next step
    order: Order | None = None

    @classmethod
    def behind(cls, turn: Turn) -> Self:
        """The controls that made a recorded turn, and outlast it."""
        silent = {seat for seat, override in turn.overrides.items() if override.commands == {}}
        return cls(next(iter(turn.humans), None), frozenset(silent.difference(turn.humans)))

    def turn(self, move: Override = SILENT) -> Turn:
        """The next turn, in which the human, if there is one, makes `move`."""
        overrides = dict.fromkeys(sorted(self.muted), SILENT)
        if self.human is None:
            return Turn(overrides, method=self.method)
        return Turn(overrides | {self.human: move}, (self.human,), self.method)


def overruled(turn: Turn, seat: int, other: Override) -> Turn:
    """The turn with another choice for one listener. What that seat said stays."""
    override = replace(other, commands=turn.overrides.get(seat, Override()).commands)
    return Turn(turn.overrides | {seat: override}, turn.humans, turn.method)
