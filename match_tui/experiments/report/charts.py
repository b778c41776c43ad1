"""Charts as plain data. `terminal.py` and `figures.py` draw them."""

from collections.abc import Sequence
from dataclasses import dataclass

from match_tui.experiments.report.tables import alike


@dataclass(frozen=True)
class Series:
    label: str
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] = ()  # with `high`, an interval for each point
    high: Sequence[float] = ()


@dataclass(frozen=True)
class Lines:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    interval: tuple[float, float] | None = None
    group: str = ""  # bars of one label share a colour across groups


@dataclass(frozen=True)
class Bars:
    title: str
    value_label: str
    bars: Sequence[Bar]

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(bar.label for bar in self.bars))


@dataclass(frozen=True)
class HeatMap:
    title: str
    row_label: str
    column_label: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: Sequence[Sequence[float | None]]  # None where there is no result

    def texts(self) -> list[list[str]]:
        """The values as they are printed."""
        known = iter(alike(*(value for row in self.values for value in row if value is not None)))
        return [["-" if value is None else next(known) for value in row] for row in self.values]


Chart = Lines | Bars | HeatMap
