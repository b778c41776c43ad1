"""Charts as plain data. `terminal.py` and `figures.py` draw them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any, Literal

from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.tables import Table, alike
from match_tui.plot import Scale, extent

Point = tuple[str, Any, Estimate]


@dataclass(frozen=True)
class Chart:
    """Each point is placed by two keys, which `columns` names along with the value.

    For lines, the keys are a series and its x. For bars, they are a group and a label. For a heat
    map, they are a row and a column, and every pair needs a point, which is nan without a result.
    """

    kind: Literal["lines", "bars", "heat map"]
    title: str
    columns: tuple[str, str, str]
    points: Sequence[Point]
    shared_scale: Scale | None = None  # for charts that are to be compared

    @property
    def scale(self) -> Scale:
        numbers = [number for *_, each in self.points for number in each.ci95 or [each.value]]
        return self.shared_scale or extent(numbers + [0] * (self.kind == "bars"))

    @property
    def groups(self) -> dict[str, dict[Any, Estimate]]:
        """The values by their first key, and then by their second."""
        groups: dict[str, dict[Any, Estimate]] = {}
        for first, second, value in self.points:
            groups.setdefault(first, {})[second] = value
        return groups

    @property
    def labels(self) -> list[Any]:
        """The second keys, once each."""
        return list(dict.fromkeys(second for _, second, _ in self.points))

    def texts(self) -> dict[tuple[str, Any], str]:
        """The values as they are printed."""
        texts = zip(self.points, alike(*(each.value for *_, each in self.points)), strict=True)
        return {(a, b): "-" if isnan(each.value) else text for (a, b, each), text in texts}

    def table(self) -> Table:
        return Table(self.title, self.columns, self.points)
