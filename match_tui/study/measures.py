"""What conditions are compared by. Each participant counts once, however many rounds they play."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from match_tui.experiments.estimate import Estimate
from match_tui.study.participant import Participant
from match_tui.study.plan import Plan
from match_tui.study.schedule import block_of
from match_tui.study.tables import AnswerRow, RoundRow

OVERALL = "(all)"  # the condition of a closing question, if everyone played several

# Each is a ratio of sums over a participant's rounds in one condition.
OF_ROUNDS: dict[str, Callable[[RoundRow], tuple[float, int]]] = {
    "score": lambda row: (row.score, 1),
    "team score": lambda row: (row.team_score, 1),
    "participant obeys": lambda row: (row.obeyed, row.advised),
    "agents obey": lambda row: (row.commands_obeyed, row.commands_sent),
}


@dataclass(frozen=True)
class Measure:
    name: str
    question: str | None  # that it is the answer to
    # By condition, and then by what is paired: a participant, or between participants a block.
    values: dict[str, dict[int, float]]

    def means(self) -> Iterator[tuple[str, int, Estimate]]:
        for condition, values in self.values.items():
            yield condition, len(values), Estimate.of(np.array([*values.values()]))

    def differences(self) -> Iterator[tuple[str, int, Estimate]]:
        for (first, before), (second, after) in combinations(self.values.items(), 2):
            if pairs := [(after[key], before[key]) for key in before if key in after]:
                yield f"{second} - {first}", len(pairs), Estimate.paired(*np.transpose(pairs))


def measure(
    plan: Plan, people: Sequence[Participant], rounds: list[RoundRow], answers: list[AnswerRow]
) -> list[Measure]:
    """From the rows of these participants alone, without the practice."""
    within = plan.design == "within"
    units = {each.name: each.place if within else block_of(plan, each.place) for each in people}

    def ratio(
        name: str, question: str | None, rows: Sequence[Any], parts: Callable[[Any], Any]
    ) -> Measure:
        sums: dict[str, dict[int, Any]] = {key: {} for key in (*plan.compared, OVERALL)}
        for row in rows:
            if row.participant in units and row.round != 0:
                totals, unit = sums[row.condition or OVERALL], units[row.participant]
                totals[unit] = np.add(totals.get(unit, 0), parts(row))
        values = {
            condition: {unit: top / bottom for unit, (top, bottom) in totals.items() if bottom}
            for condition, totals in sums.items()
        }
        return Measure(name, question, {key: each for key, each in values.items() if each})

    whole = [row for row in rounds if row.whole]
    found = [ratio(name, None, whole, parts) for name, parts in OF_ROUNDS.items()]
    for name, question in plan.questions.items():
        given = [row for row in answers if row.question == name and row.answer is not None]
        if question.scale:
            found.append(ratio(name, name, given, lambda row: (row.answer, 1)))
        for choice in question.choices or ():
            found.append(ratio(f"{name}: {choice}", name, given, _share_of(choice)))
    return [each for each in found if each.values]


def _share_of(choice: str) -> Callable[[AnswerRow], tuple[int, int]]:
    return lambda row: (int(row.answer == choice), 1)
