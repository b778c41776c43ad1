"""A study's report: who has come how far, each condition's results, and the CSV files."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.page import save_page
from match_tui.experiments.report.tables import Table, Value
from match_tui.progress import Progress, no_progress
from match_tui.study.folder import Folder
from match_tui.study.log import Returned
from match_tui.study.measures import Measure, measure
from match_tui.study.participant import Participant
from match_tui.study.schedule import Ask, Round, order_of
from match_tui.study.tables import AnswerRow, MoveRow, RoundRow, answers_of, read_round, stamp

PAGE = "report.md"
TABLES = "participants", "moves", "rounds", "answers", "conditions", "differences"
FINISHED, PLAYING, DROPPED = STATUSES = "finished", "playing", "dropped out"


class ParticipantRow(NamedTuple):
    participant: str
    place: int
    order: str
    status: str
    at: str | None
    returns: int
    began: str
    last_seen: str


class Report:
    """Making one writes its files. Participants may be playing meanwhile."""

    def __init__(self, folder: Folder, progress: Progress = no_progress) -> None:
        self.folder, self.plan = folder, (plan := folder.read_plan())
        self.title = plan.title + " (SIMULATED)" * plan.simulated
        folder.outputs.claim(PAGE, *(f"{name}.csv" for name in TABLES))
        people = folder.participants(plan)
        self.people: list[ParticipantRow] = []
        self.rounds: list[RoundRow] = []
        answers = [row for participant in people for row in answers_of(participant)]
        self._write("moves", MoveRow._fields, self._read_rounds(people, progress))
        self._write("participants", ParticipantRow._fields, self.people)
        self._write("rounds", RoundRow._fields, self.rounds)
        self._write("answers", AnswerRow._fields, answers)

        self.counted = [each for each in people if each.has_played_all]
        measures = measure(plan, self.counted, self.rounds, answers)
        means, differences = self._results(measures)
        self._write("conditions", *means.tidy())
        self._write("differences", *differences.tidy())
        self.parts = [*self._progress(), *(table for table in (means, differences) if table.rows)]
        self.parts += self._method() if measures else []
        save_page(folder.outputs, PAGE, self.title, self.parts, self._charts(measures), progress)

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
            case Round(number):
                at = f"{f'round {number}' if number else 'practice'}, step {steps}"
            case Ask(question, round):
                at = f"round {round.number}, {question}" if round else question
            case _:
                at = "instructions"
        return ParticipantRow(
            participant.name,
            participant.place,
            " > ".join(order_of(self.plan, participant.place)),
            FINISHED if at is None else PLAYING if self.folder.is_playing(participant) else DROPPED,
            at,
            sum(isinstance(event, Returned) for event in participant.events),
            times[0],
            max(times),
        )

    def _progress(self) -> Iterator[Table | str]:
        if self.plan.simulated:
            yield "A script played all of this. It shows the design, and says nothing of people."
        counts = Counter((row.order, row.status) for row in self.people)
        orders = sorted({row.order for row in self.people})
        rows: list[list[Value]] = [
            [order, *(counts[order, status] for status in STATUSES)] for order in orders
        ]
        yield Table("Progress", ("order", *STATUSES), rows)
        if unfinished := [row for row in self.people if row.status != FINISHED]:
            rows = [
                [row.participant, row.status, row.at or "", row.last_seen[:16].replace("T", " ")]
                for row in unfinished
            ]
            yield Table("Unfinished", ("participant", "status", "at", "last seen (UTC)"), rows)

    def _results(self, measures: list[Measure]) -> tuple[Table, Table]:
        means = [(each.name, *row) for each in measures for row in each.means()]
        differences = [(each.name, *row) for each in measures for row in each.differences()]
        return (
            Table("Conditions", ("measure", "condition", "participants", "mean"), means, labels=2),
            Table("Differences", ("measure", "conditions", "pairs", "difference"), differences, 2),
        )

    def _method(self) -> list[str]:
        pair = "one participant" if self.plan.design == "within" else "two who met the same seeds"
        return [
            f"Results are of those who played every round ({len(self.counted)} of "
            f"{len(self.people)}), without the practice. A pair is {pair}. Obeying and choices are "
            "shares, from 0 to 1."
        ]

    def _charts(self, measures: list[Measure]) -> dict[str, Chart]:
        charts = {}
        for (name, question), group in groupby(measures, _figure_of):
            title = self.plan.questions[name].text if question else name.capitalize()
            points = [
                (each.name.removeprefix(name).removeprefix(": "), condition, mean)
                for each in group
                for condition, _, mean in each.means()
            ]
            stem = f"figures/{'question-' * question}{name.replace(' ', '-')}"
            title += " (SIMULATED)" * self.plan.simulated
            charts[stem] = Chart("bars", title, ("", "condition", "mean, and 95% interval"), points)
        return charts

    def _write(self, name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        marked = ((*row, self.plan.simulated) for row in rows)
        self.folder.outputs.write_csv(f"{name}.csv", (*columns, "simulated"), marked)


def _figure_of(measure: Measure) -> tuple[str, bool]:
    """The choices of a question share a figure."""
    return measure.question or measure.name, measure.question is not None
