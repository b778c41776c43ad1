"""Tables as plain data, and their values as a person reads them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import floor, isfinite, log10
from typing import Any

from match_tui.experiments.estimate import Estimate
from match_tui.files import NUMBER
from match_tui.text import printable

INTERVAL = "95% interval"
NO_INTERVAL = "No interval (-) is given where the trials are too few, or too much alike."
ALL_ALIKE = (
    "Where all N trials gave the same score there is no interval. An outcome with a chance of up "
    "to 3 in N may have been missed."
)

Value = str | int | float | Estimate | None


class Missing(str):
    """Why there is no estimate, such as "failed"."""


@dataclass(frozen=True)
class Table:
    """A column of estimates is shown with its intervals. A float in it is marked as exact."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Value]]
    labels: int = 1  # the first columns name a row, and are repeated where the table is split
    decimals: int | None = None  # by default, enough for three digits of each number

    def printed(self) -> Table:
        """The same table, all as text."""
        columns = [
            shown(name) for name in self._spread(self.columns, lambda name: [name, INTERVAL])
        ]
        rows = [
            [shown(value, self.decimals) for value in self._spread(row, self._with_interval)]
            for row in self.rows
        ]
        return Table(self.title, columns, rows, self.labels)

    def tidy(self) -> tuple[list[str], list[list[Value]]]:
        """Columns and rows for CSV, with every digit."""
        prefix = "{}_" if len(self._estimated) > 1 else ""
        names = self._spread(
            self.columns, lambda name: [name, *(prefix.format(name) + e for e in ("low", "high"))]
        )
        return list(names), [list(self._spread(row, _numbers)) for row in self.rows]

    @property
    def notes(self) -> list[str]:
        found = (row[at] for row in self.rows for at in self._estimated)
        bare = (each for each in found if isinstance(each, Estimate) and not each.ci95)
        return sorted({ALL_ALIKE if each.constant else NO_INTERVAL for each in bare})

    def is_numeric(self, column: int) -> bool:
        """Whether the column holds numbers, or intervals such as "1.5 to 2"."""
        texts = (shown(row[column]).split(" to ")[0] for row in self.rows)
        return self.columns[column] == INTERVAL or any(map(NUMBER.fullmatch, texts))

    @cached_property
    def _estimated(self) -> set[int]:
        values = (each for row in self.rows for each in enumerate(row))
        return {at for at, value in values if isinstance(value, Estimate | Missing)}

    def _spread(self, row: Sequence[Any], parts: Callable[[Any], Sequence[Any]]) -> Iterator[Any]:
        for at, value in enumerate(row):
            yield from parts(value) if at in self._estimated else [value]

    def _with_interval(self, value: Value) -> tuple[Value, Value]:
        if isinstance(value, Estimate):
            return with_interval(value, self.decimals)
        return (value, "exact") if isinstance(value, float) else ("", value)


def _numbers(value: Value) -> Sequence[Value]:
    if isinstance(value, Estimate):
        return value.numbers
    return [value if isinstance(value, float) else None] * 3


def shown(value: Value, decimals: int | None = None) -> str:
    """A value as one line of printable text."""
    if isinstance(value, Estimate):
        value = value.value
    if isinstance(value, float):
        return alike(value, decimals=decimals)[0]
    return "" if value is None else printable(str(value)).replace("\n", "\\n")


def with_interval(estimate: Estimate, decimals: int | None = None) -> tuple[str, str]:
    value, *ends = alike(estimate.value, *(estimate.ci95 or ()), decimals=decimals)
    if estimate.constant:
        verb = "differed by" if estimate.is_difference else "scored"
        return value, f"all {estimate.constant:,} {verb} {value}"
    return value, " to ".join(ends) or "-"


def alike(*numbers: float, decimals: int | None = None) -> list[str]:
    """Format numbers that are read together, all with the decimals that suit the largest."""
    size = _size(numbers)
    if decimals is None:
        if not 1e-4 <= size < 1e7:
            return [f"{number:z#.3g}" for number in numbers]
        decimals = 1 if size >= 100 else decimals_for(numbers)
    return [f"{number:z.{decimals}f}" for number in numbers]


def decimals_for(numbers: Sequence[float]) -> int:
    """Enough decimals for three digits of the largest number, and at least two."""
    return max(2 - floor(log10(_size(numbers))), 2)


def _size(numbers: Sequence[float]) -> float:
    return max((abs(number) for number in numbers if isfinite(number)), default=0) or 1
