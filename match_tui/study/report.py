"""A study's report: who has come how far, each condition's results, and the CSV files."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from math import inf
from statistics import median
from typing import NamedTuple

from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.figures import FORMATS
from match_tui.experiments.report.page import save_page
from match_tui.experiments.report.tables import Table, Value
from match_tui.progress import Progress, no_progress
from match_tui.study.folder import PARTICIPANTS, Folder
from match_tui.study.lobby import groups_of
from match_tui.study.measures import OF_ROUNDS, Measure, measure
from match_tui.study.participant import LOG, Failed, Focused, Participant, Pinged, Returned
from match_tui.study.plan import Reason
from match_tui.study.schedule import Ask, Meet, Round, order_of
from match_tui.study.tables import AnswerRow, MoveRow, RoundRow, answers_of, read_round, stamp

PAGE = "report.md"
TABLES = "participants", "moves", "rounds", "answers", "conditions", "differences"
FINISHED, PLAYING, DROPPED = "finished", "playing", "dropped out"
ENDINGS: dict[Reason, str] = {
    "finished": FINISHED,
    "failed_check": "failed a check",
    "no_partner": "no partner came",
    "partner_left": "partner left",
}


class ParticipantRow(NamedTuple):
    participant: str
    place: int | None
    order: str | None
    status: str
    at: str | None
    returns: int
    began: str
    last_seen: str
    group: str | None
    failed_checks: int
    round_trip: float | None  # the median, in seconds
    focus_lost: int  # times


class Report:
    """Making one writes its files. Participants may be playing meanwhile."""

    def __init__(self, folder: Folder, progress: Progress = no_progress) -> None:
        self.folder, self.plan = folder, folder.read_plan()
        self.title = self.plan.title + " (SIMULATED)" * self.plan.simulated
        self.people: list[ParticipantRow] = []
        self.rounds: list[RoundRow] = []
        names = PAGE, *(f"{name}.csv" for name in TABLES)
        folder.outputs.claim(*names)
        # Earlier figures, and the drafts of an interrupted report, may hold deleted people's data.
        stems = [*map(_stem, OF_ROUNDS), *(_stem(name, True) for name in self.plan.questions)]
        folder.outputs.remove(*names, *(f"{stem}.{end}" for stem in stems for end in FORMATS))
        with _as_closed_as_the_logs(folder):
            self._write_all(progress)

    def _write_all(self, progress: Progress) -> None:
        people = [Participant(self.plan, path) for path in self.folder.enrolled()]
        people.sort(key=lambda each: each.seating.place if each.seating else inf)
        answers = [row for participant in people for row in answers_of(participant)]
        self._write("moves", MoveRow._fields, self._read_rounds(people, progress))
        self._write("participants", ParticipantRow._fields, self.people)
        self._write("rounds", RoundRow._fields, self.rounds)
        self._write("answers", AnswerRow._fields, answers)

        counted = [group for group in groups_of(people) if group.counts]
        measures = measure(self.plan, counted, self.rounds, answers)
        means, differences = self._results(measures)
        self._write("conditions", *means.tidy())
        self._write("differences", *differences.tidy())
        self.parts = [*self._progress(), *(table for table in (means, differences) if table.rows)]
        self.parts += [self._method(sum(group.size for group in counted))] if measures else []
        if failed := [each.name for each in people if each.all(Failed)]:
            self.parts += [f"An error stopped {', '.join(failed)}. See `failed` in their {LOG}."]
        charts = self._charts(measures)
        save_page(self.folder.outputs, PAGE, self.title, self.parts, charts, progress)

    def _read_rounds(self, people: list[Participant], progress: Progress) -> Iterator[MoveRow]:
        """Gathers the rows of rounds and people on the way, so that no move is kept in memory."""
        with progress("Reading rounds", len(people)) as advance:
            for participant in people:
                times = [stamp(event.timing)[0] for event in participant.events]
                steps = 0
                for round in participant.rounds:
                    if found := read_round(participant, round):
                        row, moves = found
                        self.rounds.append(row)
                        times += [move.time for move in moves[-1:]]
                        steps = row.steps if round == participant.task else steps
                        yield from moves
                self.people.append(self._row(participant, steps, times))
                advance(1)

    def _row(self, participant: Participant, steps: int, times: list[str]) -> ParticipantRow:
        match participant.task:
            case None:
                at = None
            case Meet():
                at = "lobby"
            case Round(number):
                at = f"{f'round {number}' if number else 'practice'}, step {steps}"
            case Ask() as ask:
                at = f"round {ask.round}, {ask.question}" if ask.round else ask.question
            case _:
                at = "instructions"
        seating, ending = participant.seating, participant.ending
        trips = [event.round_trip for event in participant.all(Pinged)]
        return ParticipantRow(
            participant.name,
            seating.place if seating else None,
            " > ".join(order_of(self.plan, seating.place)) if seating else None,
            ENDINGS[ending] if ending else PLAYING if participant.holds() else DROPPED,
            at,
            len(participant.all(Returned)),
            times[0],
            max(times),
            seating.group if seating else None,
            participant.failures,
            round(median(trips), 4) if trips else None,
            sum(not event.focus for event in participant.all(Focused)),
        )

    def _progress(self) -> Iterator[Table | str]:
        if self.plan.simulated:
            yield "A script played all of this. It shows the design, and says nothing of people."
        counts = Counter((row.order or "(none)", row.status) for row in self.people)
        statuses = dict.fromkeys([FINISHED, PLAYING, DROPPED, *(status for _, status in counts)])
        rows: list[list[Value]] = [
            [order, *(counts[order, status] for status in statuses)]
            for order in sorted({order for order, _ in counts})
        ]
        yield Table("Progress", ("order", *statuses), rows)
        if unfinished := [row for row in self.people if row.status != FINISHED]:
            rows = [
                [row.participant, row.status, row.at or "", row.last_seen[:16].replace("T", " ")]
                for row in unfinished
            ]
            yield Table("Unfinished", ("participant", "status", "at", "last seen (UTC)"), rows)

    def _results(self, measures: list[Measure]) -> tuple[Table, Table]:
        means = [(each.name, *row) for each in measures for row in each.means()]
        differences = [(each.name, *row) for each in measures for row in each.differences()]
        units = "groups" if self.plan.has_groups else "participants"
        return (
            Table("Conditions", ("measure", "condition", units, "mean"), means, labels=2),
            Table("Differences", ("measure", "conditions", "pairs", "difference"), differences, 2),
        )

    def _method(self, counted: int) -> str:
        unit = "group" if self.plan.has_groups else "participant"
        pair = f"one {unit}" if self.plan.design == "within" else f"two {unit}s on the same seeds"
        share = f"{counted} of {len(self.people)}" + " people" * self.plan.has_groups
        return (
            f"The results take one value from each {unit} that played every round and passed the "
            f"checks ({share}), and leave out the practice. A pair is {pair}. Obedience and "
            "choices are shares, from 0 to 1."
        )

    def _charts(self, measures: list[Measure]) -> dict[str, Chart]:
        charts = {}
        for (name, question), group in groupby(measures, _figure_of):
            title = self.plan.questions[name].text if question else name.capitalize()
            points = [
                (each.name.partition(": ")[2], condition, mean)
                for each in group
                for condition, _, mean in each.means()
            ]
            title += " (SIMULATED)" * self.plan.simulated
            axes = "", "condition", "mean, and 95% interval"
            charts[_stem(name, question)] = Chart("bars", title, axes, points)
        return charts

    def _write(self, name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Excel reads a CSV file as UTF-8 only if it begins with a byte-order mark."""
        marked = ((*row, self.plan.simulated) for row in rows)
        self.folder.outputs.write_csv(f"{name}.csv", (*columns, "simulated"), marked, "utf-8-sig")


def _figure_of(measure: Measure) -> tuple[str, bool]:
    """The choices of a question share a figure."""
    return measure.question or measure.name, measure.question is not None


def _stem(name: str, question: bool = False) -> str:
    return f"figures/{'question-' * question}{name.replace(' ', '-')}"


@contextmanager
def _as_closed_as_the_logs(folder: Folder) -> Iterator[None]:
    """New files and their drafts are closed to other users, and to the group if the logs are."""
    logs = folder.path / PARTICIPANTS
    usual = os.umask(0o077)
    os.umask(usual | 0o007 | (~logs.stat().st_mode & 0o070 if logs.exists() else 0))
    try:
        yield
    finally:
        os.umask(usual)
