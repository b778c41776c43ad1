"""What conditions are compared by. Each group counts once, whatever its size and its rounds."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import inf
from typing import Any

import numpy as np
from msgspec.structs import replace

from match_tui.experiments.estimate import Estimate, Interval
from match_tui.study.lobby import Group
from match_tui.study.plan import Plan
from match_tui.study.schedule import block_of
from match_tui.study.tables import AnswerRow, RoundRow

OVERALL = "(all)"  # the condition of a closing question, if everyone played several

ANY, SHARE = (-inf, inf), (0.0, 1.0)

Pair = tuple[int, int]  # groups with the same key are paired across conditions
# What a row adds to a numerator and a denominator, which are summed for each group.
Parts = Callable[[Any], tuple[float, int]]

OF_ROUNDS: dict[str, tuple[Parts, Interval]] = {
    "score": (lambda row: (row.score or 0, row.score is not None), ANY),
    "team score": (lambda row: (row.team_score, 1), ANY),
    "participant obeys": (lambda row: (row.obeyed, row.advised), SHARE),
    "participant obeys deliberately": (lambda row: (row.obeyed_deliberately, row.advised), SHARE),
    "agents obey": (lambda row: (row.commands_obeyed, row.commands_sent), SHARE),
}


@dataclass(frozen=True)
class Measure:
    name: str
    question: str | None  # that it is the answer to
    values: dict[str, dict[Pair, float]]  # by condition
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
    plan: Plan, groups: Sequence[Group], rounds: list[RoundRow], answers: list[AnswerRow]
) -> list[Measure]:
    """From the rows of these groups alone, without the practice."""
    units, seen = dict[str, Pair](), Counter[int]()
    for group in groups:
        # Groups may share a place. The second in one place pairs with the second in another.
        paired = group.place if plan.design == "within" else block_of(plan, group.place)
        units |= {each.name: (paired, seen[group.place]) for each in group.members}
        seen[group.place] += 1

    def ratios(rows: Sequence[RoundRow | AnswerRow], parts: Parts) -> dict[str, dict[Pair, float]]:
        sums: dict[str, dict[Pair, Any]] = {key: {} for key in (*plan.compared, OVERALL)}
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
        if question.is_check:
            continue
        given = [row for row in answers if row.question == name and row.answer is not None]
        if question.scale:
            points = ratios(given, lambda row: (row.answer, 1))
            label = f"{name} (question)" if name in OF_ROUNDS else name
            found.append(Measure(label, name, points, (question.points[0], question.points[-1])))
        for choice in question.choices or ():
            found.append(Measure(f"{name}: {choice}", name, ratios(given, _chose(choice)), SHARE))
    return [each for each in found if each.values]


def _chose(choice: str) -> Parts:
    return lambda row: (row.answer == choice, 1)


def _within(estimate: Estimate, low: float, high: float) -> Estimate:
    ends = estimate.ci95
    return replace(estimate, ci95=ends and (max(ends[0], low), min(ends[1], high)))
