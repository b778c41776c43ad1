"""The lines of a participant's log. Their moves are in the rounds' traces."""

import time
from typing import Annotated, Self

import msgspec
from msgspec import Meta, Struct

from match_tui.records import Action
from match_tui.study.plan import Reason

Place = Annotated[int, Meta(ge=0)]


class Timing(Struct, frozen=True):
    time: float  # seconds since 1970
    reaction: float | None = None  # seconds from the screen to the key; None if there was no key

    @classmethod
    def now(cls, reaction: float | None = None) -> Self:
        return cls(round(time.time(), 4), None if reaction is None else round(reaction, 4))


class _Event(Struct, frozen=True, tag_field="event", tag=str.lower, omit_defaults=True):
    timing: Timing


class Enrolled(_Event, frozen=True):
    """The first line. If the study asks for consent, this is when it was given."""

    participant: str
    place: Place | None = None  # only in format 1, which had no `Seated`


class Returned(_Event, frozen=True):
    """They came back after leaving."""


class Arrived(_Event, frozen=True):
    """They entered the lobby."""


class Seated(_Event, frozen=True):
    """They joined a group. Its name is random, so no log holds another participant's id."""

    group: str
    place: Place
    member: Annotated[int, Meta(ge=0)] = 0  # which of a condition's human seats is theirs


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
    whole: bool  # false if the world didn't repeat itself when the round was resumed


class Answered(_Event, frozen=True):
    question: str
    round: int | None
    answer: int | str | None  # None if it was skipped


class Ended(_Event, frozen=True):
    """They stopped waiting for a partner."""

    reason: Reason


class Pinged(_Event, frozen=True):
    round_trip: float  # seconds for the terminal to answer a status query


class Focused(_Event, frozen=True):
    focus: bool  # whether the window gained the focus or lost it


class Failed(_Event, frozen=True):
    """An error stopped the course. The participant saw only a neutral message."""

    error: str


Advancing = Seated | Read | Played | Answered | Ended  # these change what comes next
Event = Enrolled | Returned | Arrived | Commanded | Ordered | Pinged | Focused | Failed | Advancing

decode_event = msgspec.json.Decoder(Event).decode
