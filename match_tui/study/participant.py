"""A participant's log, and how far it says they have come. Their moves are in traces."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Self

import msgspec
from filelock import FileLock
from msgspec import Meta, Struct

from match_tui.core.errors import UserError
from match_tui.records import Action
from match_tui.study.plan import Plan, Reason
from match_tui.study.schedule import Ask, Page, Round, Task, tasks_of
from match_tui.traces.folder import in_use
from match_tui.traces.lines import append_line, read_lines, whole_lines

LOG = "log.jsonl"
PRESENT = "lock"  # the lock that a participant's process holds throughout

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


class Stopped(UserError):
    """The study can't go on. The message names no path or policy, so a participant may read it."""


class Participant:
    """All of their state follows from their log, so a crash can't leave it half changed."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan, self.folder = plan, folder
        self.tasks: list[Task] = []
        self.task: Task | None = None  # the next one, or None once they have reached an ending
        self.ending: Reason | None = None
        self.refresh()

    def refresh(self) -> None:
        """Read the log again, since another participant's process may have seated this one."""
        self.events: list[Event] = read_lines(self.folder / LOG, decode_event)
        for first in self.all(Enrolled):
            if first.place is not None:
                self.events.insert(1, Seated(first.timing, first.participant, first.place))
        self._find_task()

    def all[E: Event](self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def name(self) -> str:
        """Their id as typed, unless their folder was renamed to keep two equal ids apart."""
        typed = self.all(Enrolled)[0].participant
        return typed if typed.lower() == self.folder.name else self.folder.name

    @property
    def rounds(self) -> list[Round]:
        return [task for task in self.tasks if isinstance(task, Round)]

    @property
    def has_played_all(self) -> bool:
        return bool(self.seating) and len(self.played) == len(self.rounds)

    def seat_in(self, round: Round) -> int:
        """In a condition for one person, each member of a group plays a game of their own."""
        humans = self.plan.conditions[round.condition].humans
        return humans[self.seating.member if self.seating and humans[1:] else 0]

    def commands(self, round: Round) -> list[Commanded | Ordered]:
        given = (event for event in self.events if isinstance(event, Commanded | Ordered))
        return [event for event in given if event.round == round.number]

    def answers(self, ask: Ask) -> list[Answered]:
        """There are several only if a check was attempted again."""
        return self._answers[ask.question, ask.round]

    def is_void(self, ask: Ask) -> bool:
        """Whether the question is only about rounds that couldn't be played to their end."""
        return bool(ask.rounds) and all(self.played.get(r.number) is False for r in ask.rounds)

    def record(self, event: Event, sync: bool = True) -> None:
        self.append(self.folder / LOG, msgspec.json.encode(event) + b"\n", sync)
        self.events.append(event)
        if isinstance(event, Advancing):
            self._find_task()

    def trace(self, round: Round) -> Path:
        return self.folder / f"round-{round.number}.jsonl"

    def append(self, path: Path, line: bytes, sync: bool = True) -> None:
        with saving(), path.open("ab", buffering=0) as file:
            append_line(file, line, sync and not self.plan.simulated)

    def resume(self, path: Path, lines: int | None = None) -> None:
        """Before appending to a file, create it, or cut it to at most so many whole lines."""
        with saving(), path.open("ab") as file:
            # In this order, since a partner who hosts the round may be appending to the log.
            found, size = file.tell(), sum(map(len, islice(whole_lines(path), lines)))
            if size < found:
                file.truncate(size)
            if not self.plan.simulated:
                sync_folder(self.folder)

    def lock(self, name: str = PRESENT) -> FileLock:
        """A sign to other processes, which the system removes however this process ends."""
        return FileLock(self.folder / f".{name}")

    def holds(self, name: str = PRESENT) -> bool:
        """Whether a process of this participant holds that lock. Asking needs no write access."""
        return in_use(self.folder / f".{name}")

    def _find_task(self) -> None:
        self.seating = seating = next(iter(self.all(Seated)), None)
        if not (seating and self.rounds):
            self.tasks = tasks_of(self.plan, seating.place if seating else None)
        self.played = {event.round: event.whole for event in self.all(Played)}
        self._pages_read = len(self.all(Read))
        self._answers = defaultdict[object, list[Answered]](list)
        for event in self.all(Answered):
            self._answers[event.question, event.round].append(event)
        self.failures = sum(map(self._has_failed, self.tasks))
        self.task = next((task for task in self.tasks if not self._is_done(task)), None)
        if ended := self.all(Ended):
            self.task, self.ending = None, ended[0].reason
        elif self.failures > self.plan.allowed_failures:
            self.task, self.ending = None, "failed_check"
        elif self.task is None:
            self.ending = "finished"

    def _is_done(self, task: Task) -> bool:
        match task:
            case Page(number):
                return number < self._pages_read
            case Round(number):
                return number in self.played
            case Ask():
                return self.is_void(task) or self._has_passed(task) or self._has_failed(task)
        return False

    def _has_passed(self, ask: Ask) -> bool:
        correct = self.plan.questions[ask.question].correct
        return any(correct in (None, each.answer) for each in self.answers(ask))

    def _has_failed(self, task: Task) -> bool:
        if not isinstance(task, Ask) or self._has_passed(task):
            return False
        return len(self.answers(task)) >= self.plan.questions[task.question].attempts


@contextmanager
def saving() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise Stopped("the study has stopped, since a player's data has been deleted") from None
    except OSError as error:
        raise Stopped(
            f"the study has stopped, since its disk is full or can't be written: {error.strerror}. "
            "Your progress is saved. Please tell the researcher, and then come back the same way"
        ) from None


def sync_folder(folder: Path) -> None:
    """A new file's name is stored in its folder, which `fsync` of the file doesn't cover."""
    with suppress(PermissionError):  # a folder above the study's may be closed to this account
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
