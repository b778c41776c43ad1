"""One person's files, and how far they have come."""

from pathlib import Path

import msgspec

from match_tui.study.journal import Journal
from match_tui.study.log import Commanded, Completion, Enrolled, Event, Ordered, decode_event
from match_tui.study.plan import Plan
from match_tui.study.schedule import Round, Task, tasks_of

LOG = "log.jsonl"


class Participant:
    def __init__(self, plan: Plan, folder: Path, enrolment: Enrolled) -> None:
        self.plan, self.folder = plan, folder
        self.name, self.place = enrolment.participant, enrolment.place
        self._log = self._journal(LOG)
        self.events: list[Event] = self._log.read(decode_event)
        self.tasks = tasks_of(plan, self.place)

    @property
    def done(self) -> int:
        """How many of their tasks."""
        return sum(isinstance(event, Completion) for event in self.events)

    @property
    def task(self) -> Task | None:
        """None once they have finished."""
        return next(iter(self.tasks[self.done :]), None)

    @property
    def rounds(self) -> list[Round]:
        return [task for task in self.tasks if isinstance(task, Round)]

    @property
    def has_played_all(self) -> bool:
        return not any(isinstance(task, Round) for task in self.tasks[self.done :])

    def commands(self, round: Round) -> list[Commanded | Ordered]:
        given = (event for event in self.events if isinstance(event, Commanded | Ordered))
        return [event for event in given if event.round == round.number]

    def record(self, event: Event) -> None:
        self._log.append(msgspec.json.encode(event) + b"\n")
        self.events.append(event)

    def trace(self, round: Round) -> Journal:
        return self._journal(f"round-{round.number}.jsonl")

    def _journal(self, name: str) -> Journal:
        return Journal(self.folder / name, durable=not self.plan.simulated)
