"""A study's summary as the tables and charts that people read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from match_tui.report.charts import Bar, Bars, Chart, HeatMap, Lines, Series
from match_tui.report.tables import Table, shown
from match_tui.sweep.bootstrap import Estimate
from match_tui.sweep.grid import ROLES
from match_tui.sweep.study import Cell, Study, describe
from match_tui.sweep.summary import Difference, Summary

MEAN, IQM = ("mean", "95% interval"), ("IQM", "95% interval")
MAX_SERIES = 8  # lines in one chart
MAX_BARS = 40


@dataclass(frozen=True)
class Report:
    study: Study
    summary: Summary

    @property
    def headline(self) -> str:
        study, seeds = self.study, len(self.study.cells[0].seeds)
        each = f"{study.episodes:,} " + (
            f"trials of {study.shots} episodes" if study.shots > 1 else "episodes"
        )
        cells = f"{len(study.cells):,} cells, each" if len(study.cells) > 1 else "1 cell,"
        return f"{cells} {each}" + (f" for each of {seeds:,} seeds" if seeds > 1 else "")

    def scores(self, limit: int | None = None) -> Table:
        rows = [self.score_row(cell) for cell in self.study.cells[:limit]]
        return Table("Team scores", ("cell", *self.study.axes, *MEAN, *IQM), rows)

    def score_row(self, cell: Cell) -> tuple[str | float, ...]:
        start = cell.number, *map(str, cell.labels)
        if finished := self.summary.finished.get(cell.number):
            return *start, *_columns(finished.team.mean), *_columns(finished.team.iqm)
        return *start, "", self.summary.status(cell), "", ""

    def differences(self, limit: int | None = None) -> Table:
        rows = [
            (*map(str, self.cell(d.cell).labels[:-1]), self.versus(d), *_columns(d.team.mean))
            for d in self.summary.differences[:limit]
        ]
        return Table("Paired differences", (*self.study.axes[:-1], "methods", *MEAN), rows)

    def versus(self, difference: Difference) -> str:
        method, baseline = (self.cell(n).labels[-1] for n in (difference.cell, difference.baseline))
        return f"{method} − {baseline}"

    def cell(self, number: int) -> Cell:
        return self.study.cells[number - 1]

    def charts(self, limit: int) -> Iterator[tuple[str, Chart]]:
        """Up to `limit` charts of each kind, with names for their files."""
        kinds = {"cross-play": self.heat_maps(), "curves": self.curves()}
        for kind, charts in kinds.items():
            for number, chart in enumerate(islice(charts, limit), 1):
                yield f"{kind}-{number}", chart

    def bars(self) -> Iterator[tuple[str, Chart]]:
        """The tables again as charts, as far as they fit one."""
        axes = self.study.axes
        for average, name in (("mean", "Mean"), ("iqm", "Interquartile mean")):
            bars = [
                _bar(
                    describe(axes[:-1], cell.labels[:-1]), _last(cell), getattr(found.team, average)
                )
                for cell in self.study.cells[:MAX_BARS]
                if (found := self.summary.finished.get(cell.number))
            ]
            if bars:
                yield average, Bars(f"{name}, with 95% bootstrap intervals", "team score", bars)
        bars = [
            _bar(describe(axes[:-1], self.cell(d.cell).labels[:-1]), self.versus(d), d.team.mean)
            for d in self.summary.differences[:MAX_BARS]
        ]
        if bars:
            yield "differences", Bars("Paired differences of means", "team score", bars)

    def curves(self) -> Iterator[Lines]:
        for shared, cells in self.study.groups(*self.study.axes[-1:]).items():
            for first in range(0, len(cells), MAX_SERIES):
                if chart := self.curve(shared, cells[first : first + MAX_SERIES]):
                    yield chart

    def curve(self, shared: str, cells: Sequence[Cell]) -> Lines | None:
        series = []
        for cell in cells if self.study.shots > 1 else ():
            if finished := self.summary.finished.get(cell.number):
                shots = finished.result.by_shot
                ends = zip(*(shot.team_ci95 for shot in shots if shot.team_ci95), strict=True)
                means = [shot.team_mean for shot in shots]
                label = describe(self.study.axes[-1:], cell.labels[-1:]) or "team"
                series.append(Series(label, range(1, len(shots) + 1), means, *ends))
        title = _titled("Learning curve", shared)
        return Lines(title, "episode, with bandits kept", "team score", series) if series else None

    def heat_maps(self) -> Iterator[HeatMap]:
        for shared, cells in self.study.groups(*ROLES).items():
            if chart := self.heat_map(shared, cells):
                yield chart

    def heat_map(self, shared: str, cells: Sequence[Cell]) -> HeatMap | None:
        """The listener sits in the first seat."""
        if not set(ROLES) <= set(self.study.axes):
            return None
        row, column = map(self.study.axes.index, ROLES)
        rows, columns = (list(dict.fromkeys(c.labels[at] for c in cells)) for at in (row, column))
        scores = {
            (cell.labels[row], cell.labels[column]): found.result.agent_means[0]
            for cell in cells
            if (found := self.summary.finished.get(cell.number))
        }
        values = [[scores.get((listener, speaker)) for speaker in columns] for listener in rows]
        title = _titled("Cross-play: the listener's mean score", shared)
        return HeatMap(title, *ROLES, list(map(str, rows)), list(map(str, columns)), values)


def interval(estimate: Estimate) -> str:
    return " to ".join(map(shown, estimate.ci95 or ())) or "-"


def _columns(estimate: Estimate) -> tuple[float, str]:
    return estimate.value, interval(estimate)


def _bar(group: str, label: str, estimate: Estimate) -> Bar:
    return Bar(label, estimate.value, estimate.ci95, group)


def _last(cell: Cell) -> str:
    return str(cell.labels[-1]) if cell.labels else "team"


def _titled(title: str, shared: str) -> str:
    return f"{title} ({shared})" if shared else title
