"""Charts as plain data. `terminal.py` and `figures.py` draw them.

Charts that are to be compared are given one `scale`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import nan

from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.tables import Table, alike
from match_tui.plot import Scale, extent


@dataclass(frozen=True)
class Lines:
    title: str
    x_label: str
    y_label: str
    series: Mapping[str, Mapping[float, Estimate] | Mapping[int, Estimate]]  # by name, then by x
    scale: Scale | None = None

    def table(self) -> Table:
        rows = [(name, *point) for name, each in self.series.items() for point in each.items()]
        return Table(self.title, ("series", self.x_label, self.y_label), rows)


@dataclass(frozen=True)
class Bars:
    """Bars of one label share a colour across groups."""

    title: str
    value_label: str
    bars: Sequence[tuple[str, str, Estimate]]  # a group, a label and a value
    scale: Scale | None = None

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(label for _, label, _ in self.bars))

    def table(self) -> Table:
        return Table(self.title, ("group", "label", self.value_label), self.bars)


@dataclass(frozen=True)
class HeatMap:
    title: str
    row_label: str
    column_label: str
    value_label: str
    values: Mapping[tuple[str, str], float]  # by row and column; nan where there is no result
    scale: Scale | None = None

    @property
    def axes(self) -> list[list[str]]:
        """The names of the rows, and those of the columns."""
        return [list(dict.fromkeys(names)) for names in zip(*self.values, strict=True)]

    def texts(self) -> dict[tuple[str, str], str]:
        texts = zip(self.values, alike(*self.values.values()), strict=True)
        return {place: "-" if text == str(nan) else text for place, text in texts}

    def table(self) -> Table:
        rows = [(*place, value) for place, value in self.values.items()]
        return Table(self.title, (self.row_label, self.column_label, "value"), rows)


Chart = Lines | Bars | HeatMap


def scale_of(*charts: Chart) -> Scale:
    """A scale that holds all their values and intervals. Bars start from 0."""
    rows = (row for chart in charts for row in chart.table().tidy()[1])
    values = [value for row in rows for value in row[2:] if isinstance(value, int | float)]
    return extent(values + [0 for chart in charts if isinstance(chart, Bars)])
