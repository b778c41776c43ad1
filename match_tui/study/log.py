"""The lines of a participant's log. Their moves are in the rounds' traces."""

import time
from typing import Annotated, Self

import msgspec
from msgspec import Meta, Struct

from match_tui.records import Action


class Timing(Struct, frozen=True):
    time: float  # seconds since 1970
    reaction: float | None = None  # seconds from the screen to the key; None if there was no key

    @classmethod
    def now(cls, reaction: float | None = None) -> Self:
        return cls(round(time.time(), 4), None if reaction is None else round(reaction, 4))


class _Event(Struct, frozen=True, tag_field="event", tag=str.lower):
    timing: Timing


class Enrolled(_Event, frozen=True):
    """The first line. If the study asks for consent, this is when it was given."""

    participant: str
    place: Annotated[int, Meta(ge=0)]


class Returned(_Event, frozen=True):
    pass


class Read(_Event, frozen=True):
    """A page of instructions."""


class Commanded(_Event, frozen=True):
    """A command was keyed, to go with the move of `step`."""

    round: int
    step: int
    listener: int
    action: Action


class Ordered(_Event, frozen=True):
    """A standing order, from `step` on; None withdraws it."""

    round: int
    step: int
    listener: int
    order: str | None


class Played(_Event, frozen=True):
    round: int
    whole: bool  # not so if the world didn't repeat itself when the round was resumed


class Answered(_Event, frozen=True):
    question: str
    round: int | None
    answer: int | str | None  # None if it was skipped


Completion = Read | Played | Answered  # one for each task, in their order
Event = Enrolled | Returned | Commanded | Ordered | Completion

decode_event = msgspec.json.Decoder(Event).decode
