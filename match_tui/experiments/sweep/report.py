"""A study's summary as the tables and charts that people read."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from match_tui.experiments.report.charts import Bar, Bars, Chart, HeatMap, Lines, Series
from match_tui.experiments.report.tables import Table, with_interval
from match_tui.experiments.sweep.bootstrap import Estimate
from match_tui.experiments.sweep.grid import ROLES
from match_tui.experiments.sweep.labels import abridged
from match_tui.experiments.sweep.study import Cell, Study, describe
from match_tui.experiments.sweep.summary import Difference, Summary

AVERAGES = "mean", "IQM"
INTERVAL = "95% interval"
MAX_SERIES = 8  # lines in one chart
MAX_BARS = 40

Row = list[str | float]
Groups = list[tuple[str, list[Cell]]]  # what some cells have in common, and those cells


class Report:
    def __init__(self, study: Study, summary: Summary) -> None:
        self.study, self.summary = abridged(study), summary

    @property
    def headline(self) -> str:
        study, seeds = self.study, len(self.study.cells[0].seeds)
        each = f"{study.episodes:,} " + (
            f"trials of {study.shots} episodes" if study.shots > 1 else "episodes"
        )
        cells = f"{len(study.cells):,} cells, each" if len(study.cells) > 1 else "1 cell,"
        return f"{cells} {each}" + (f" for each of {seeds:,} seeds" if seeds > 1 else "")

    def scores(self, limit: int | None = None, averages: Sequence[str] = AVERAGES) -> Table:
        rows = [self._score_row(cell, averages) for cell in self.study.cells[:limit]]
        headings = (heading for name in averages for heading in (name, INTERVAL))
        return Table("Team scores", ("cell", *self.study.axes, *headings), rows)

    def _score_row(self, cell: Cell, averages: Sequence[str]) -> Row:
        row: Row = [cell.number, *map(str, cell.labels)]
        finished = self.summary.finished.get(cell.number)
        for name in averages:
            if finished:
                row += columns(getattr(finished.team, name.lower()))
            else:
                row += "", self.summary.status(cell)
        return row

    def differences(self, limit: int | None = None) -> Table:
        rows: list[Row] = [
            [*map(str, self.cell(d.cell).labels[:-1]), self.versus(d), *columns(d.team.mean)]
            for d in self.summary.differences[:limit]
        ]
        return Table(
            "Paired differences", (*self.study.axes[:-1], "methods", "mean", INTERVAL), rows
        )

    def failures(self) -> Iterator[tuple[str, Cell]]:
        """A line for each cause, and the first cell that failed of it."""
        causes: dict[str, list[int]] = {}
        for number, failure in self.summary.missing.items():
            if failure:
                causes.setdefault(failure.cause, []).append(number)
        for cause, (first, *others) in causes.items():
            more = f" and {len(others):,} more" if others else ""
            yield f"Cell {first}{more} failed: {cause}", self.cell(first)

    def versus(self, difference: Difference) -> str:
        method, baseline = (self.cell(n).labels[-1] for n in (difference.cell, difference.baseline))
        return f"{method} − {baseline}"

    def cell(self, number: int) -> Cell:
        return self.study.cells[number - 1]

    def charts(self, limit: int) -> Iterator[tuple[str, Chart]]:
        """Up to `limit` heat maps and as many charts of curves, with names for their files."""
        for kind, (groups, draw) in self._kinds().items():
            for number, group in enumerate(groups[:limit], 1):
                yield f"{kind}-{number}", draw(*group)

    def bars(self) -> Iterator[tuple[str, Chart]]:
        """The first rows of the tables, as charts."""
        means, iqms, differences = [], [], []
        for number, found in islice(self.summary.finished.items(), MAX_BARS):
            cell = self.cell(number)
            means.append(self._bar(cell, self._last(cell), found.team.mean))
            iqms.append(self._bar(cell, self._last(cell), found.team.iqm))
        for each in self.summary.differences[:MAX_BARS]:
            differences.append(self._bar(self.cell(each.cell), self.versus(each), each.team.mean))
        for name, title, bars, rows in (
            ("mean", "Means", means, self.summary.finished),
            ("iqm", "Interquartile means", iqms, self.summary.finished),
            ("differences", "Paired differences", differences, self.summary.differences),
        ):
            part = f"first {len(bars)} of {len(rows):,}" if len(rows) > len(bars) else ""
            if bars:
                yield name, Bars(_titled(title, part), "team score, with 95% interval", bars)

    @property
    def has_charts(self) -> bool:
        return bool(self._curve_groups or self._cross_play_groups)

    def charts_around(self, cell: Cell) -> Iterator[Chart]:
        """The charts that have this cell in them."""
        for groups, draw in self._kinds().values():
            for shared, cells in groups:
                if cell in cells:
                    yield draw(shared, cells)

    def _kinds(self) -> dict[str, tuple[Groups, Callable[[str, Sequence[Cell]], Chart]]]:
        return {
            "cross-play": (self._cross_play_groups, self._heat_map),
            "curves": (self._curve_groups, self._curves),
        }

    @cached_property
    def _cross_play_groups(self) -> Groups:
        crossed = set(ROLES) <= set(self.study.axes)
        return list(self.study.groups(*ROLES).items()) if crossed else []

    @cached_property
    def _curve_groups(self) -> Groups:
        groups = self.study.groups(*self.study.axes[-1:]) if self.study.shots > 1 else {}
        finished = {
            shared: [cell for cell in cells if cell.number in self.summary.finished]
            for shared, cells in groups.items()
        }
        return [
            (shared, cells[first : first + MAX_SERIES])
            for shared, cells in finished.items()
            for first in range(0, len(cells), MAX_SERIES)
        ]

    def _curves(self, shared: str, cells: Sequence[Cell]) -> Lines:
        series = []
        for cell in cells:
            shots = self.summary.finished[cell.number].result.by_shot
            means = [shot.team_mean for shot in shots]
            ends = zip(*(shot.team_ci95 for shot in shots if shot.team_ci95), strict=True)
            series.append(Series(self._last(cell), range(1, len(shots) + 1), means, *ends))
        return Lines(_titled("Learning curves", shared), "shot", "team score", series)

    def _heat_map(self, shared: str, cells: Sequence[Cell]) -> HeatMap:
        """The listener sits in the first seat."""
        row, column = map(self.study.axes.index, ROLES)
        rows, across = (list(dict.fromkeys(c.labels[at] for c in cells)) for at in (row, column))
        scores = {
            (cell.labels[row], cell.labels[column]): found.result.agent_means[0]
            for cell in cells
            if (found := self.summary.finished.get(cell.number))
        }
        values = [[scores.get((listener, speaker)) for speaker in across] for listener in rows]
        title = _titled("Cross-play: the listener's mean score", shared)
        return HeatMap(title, *ROLES, list(map(str, rows)), list(map(str, across)), values)

    def _bar(self, cell: Cell, label: str, estimate: Estimate) -> Bar:
        group = describe(self.study.axes[:-1], cell.labels[:-1])
        return Bar(label, estimate.value, estimate.ci95, group)

    def _last(self, cell: Cell) -> str:
        """What tells a cell from its neighbours."""
        name = describe(self.study.axes[-1:], cell.labels[-1:])
        return name.removeprefix("method ") or "team"


def columns(estimate: Estimate) -> tuple[str, str]:
    return with_interval(estimate.value, estimate.ci95)


def _titled(title: str, shared: str) -> str:
    return f"{title} ({shared})" if shared else title
