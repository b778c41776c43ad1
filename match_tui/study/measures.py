"""What conditions are compared by. Each participant counts once, however many rounds they play."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import inf
from typing import Any

import numpy as np
from msgspec.structs import replace

from match_tui.experiments.estimate import Estimate, Interval
from match_tui.study.participant import Participant
from match_tui.study.plan import Plan
from match_tui.study.schedule import block_of
from match_tui.study.tables import AnswerRow, RoundRow

OVERALL = "(all)"  # the condition of a closing question, if everyone played several

ANY, SHARE = (-inf, inf), (0.0, 1.0)

# What a row adds to a numerator and a denominator, which are summed for each participant.
Parts = Callable[[Any], tuple[float, int]]

OF_ROUNDS: dict[str, tuple[Parts, Interval]] = {
    "score": (lambda row: (row.score or 0, row.score is not None), ANY),
    "team score": (lambda row: (row.team_score, 1), ANY),
    "participant obeys": (lambda row: (row.obeyed, row.advised), SHARE),
    "agents obey": (lambda row: (row.commands_obeyed, row.commands_sent), SHARE),
}


@dataclass(frozen=True)
class Measure:
    name: str
    question: str | None  # that it is the answer to
    # By condition, and then by what is paired: a participant, or between participants a block.
    values: dict[str, dict[int, float]]
    bounds: Interval  # of any value, and so of an interval

    def means(self) -> Iterator[tuple[str, int, Estimate]]:
        for condition, values in self.values.items():
            mean = Estimate.of(np.array([*values.values()]))
            yield condition, len(values), _within(mean, *self.bounds)

    def differences(self) -> Iterator[tuple[str, int, Estimate]]:
        span = self.bounds[1] - self.bounds[0]
        for (first, before), (second, after) in combinations(self.values.items(), 2):
            if pairs := [(after[key], before[key]) for key in before if key in after]:
                difference = Estimate.paired(*np.transpose(pairs))
                yield f"{second} - {first}", len(pairs), _within(difference, -span, span)


def measure(
    plan: Plan, people: Sequence[Participant], rounds: list[RoundRow], answers: list[AnswerRow]
) -> list[Measure]:
    """From the rows of these participants alone, without the practice."""
    within = plan.design == "within"
    units = {each.name: each.place if within else block_of(plan, each.place) for each in people}

    def ratios(rows: Sequence[RoundRow | AnswerRow], parts: Parts) -> dict[str, dict[int, float]]:
        sums: dict[str, dict[int, Any]] = {key: {} for key in (*plan.compared, OVERALL)}
        for row in rows:
            if row.participant in units and row.round != 0:
                totals, unit = sums[row.condition or OVERALL], units[row.participant]
                totals[unit] = np.add(totals.get(unit, 0), parts(row))
        values = {
            condition: {unit: top / bottom for unit, (top, bottom) in totals.items() if bottom}
            for condition, totals in sums.items()
        }
        return {condition: each for condition, each in values.items() if each}

    whole = [row for row in rounds if row.whole]
    found = [
        Measure(name, None, ratios(whole, parts), bounds)
        for name, (parts, bounds) in OF_ROUNDS.items()
    ]
    for name, question in plan.questions.items():
        given = [row for row in answers if row.question == name and row.answer is not None]
        if question.scale:
            points = ratios(given, lambda row: (row.answer, 1))
            found.append(Measure(name, name, points, (1.0, float(question.scale))))
        for choice in question.choices or ():
            found.append(Measure(f"{name}: {choice}", name, ratios(given, _chose(choice)), SHARE))
    return [each for each in found if each.values]


def _chose(choice: str) -> Parts:
    return lambda row: (row.answer == choice, 1)


def _within(estimate: Estimate, low: float, high: float) -> Estimate:
    ends = estimate.ci95
    return replace(estimate, ci95=ends and (max(ends[0], low), min(ends[1], high)))
