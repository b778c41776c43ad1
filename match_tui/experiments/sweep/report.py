"""A sweep's summary as the tables and charts that people read."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress, islice
from math import nan
from pathlib import Path

from msgspec import structs

from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart, Point
from match_tui.experiments.report.tables import Missing, Table, Value
from match_tui.experiments.results import describe_trials
from match_tui.experiments.sweep.folder import Cell, SweepPlan, describe, error_file
from match_tui.experiments.sweep.grid import ROLES, Label
from match_tui.experiments.sweep.summary import Difference, Summary
from match_tui.plot import Scale, extent
from match_tui.scenarios import KINDS
from match_tui.scenarios.options import options_of

ROWS = 48  # of each table, in a terminal or a notebook
MAX_SERIES = 8  # lines in one chart
MAX_BARS = 40
LONG = 14  # characters of a path

Groups = list[tuple[str, list[Cell]]]  # what some cells have in common, and those cells


class SweepReport:
    """Labels that are long paths are shortened here. The CSV files keep them whole."""

    def __init__(self, plan: SweepPlan, summary: Summary) -> None:
        options = (option for kind in KINDS for option in options_of(kind))
        paths = {*plan.crossed, *(option.name for option in options if option.file or option.path)}
        columns = zip(
            plan.axes, zip(*(cell.labels for cell in plan.cells), strict=True), strict=True
        )
        axes = [abridge(labels) if axis in paths else labels for axis, labels in columns]
        cells = (
            structs.replace(c, labels=tuple(a[c.number - 1] for a in axes)) for c in plan.cells
        )
        self.plan, self.summary = structs.replace(plan, cells=tuple(cells)), summary

    @property
    def headline(self) -> str:
        plan, seeds = self.plan, len(self.plan.cells[0].seeds)
        cells = f"{len(plan.cells):,} cells, each" if len(plan.cells) > 1 else "1 cell,"
        each = describe_trials(plan.episodes, plan.shots)
        return f"{cells} {each}" + (f" for each of {seeds:,} seeds" if seeds > 1 else "")

    def cell(self, number: int) -> Cell:
        return self.plan.cells[number - 1]

    def versus(self, difference: Difference) -> str:
        method, baseline = (self.cell(n).labels[-1] for n in (difference.cell, difference.baseline))
        return f"{method} − {baseline}"

    def team_scores(self, limit: int | None = None) -> Table:
        rows: list[list[Value]] = []
        for cell in self.plan.cells[:limit]:
            found, status = self.summary.finished.get(cell.number), self.summary.status(cell)
            averages = structs.astuple(found.team) if found else [Missing(status)] * 2
            rows.append([cell.number, *map(str, cell.labels), *averages])
        labels = "cell", *self.plan.axes
        return Table("Team scores", (*labels, "mean", "IQM"), rows, len(labels))

    def parts(self, limit: int | None = None, folder: Path = Path()) -> Iterator[Table | str]:
        """Up to `limit` rows of each table, and a line for each cause of failure."""
        yield self.team_scores(limit)
        differences, axes = self.summary.differences, self.plan.axes
        rows: list[list[Value]] = [
            [*map(str, self.cell(d.cell).labels[:-1]), self.versus(d), d.team.mean]
            for d in differences[:limit]
        ]
        if rows:
            yield Table("Paired differences", (*axes[:-1], "methods", "mean"), rows, len(axes))
        if self.summary.crossed:
            yield self._self_and_cross_play(limit)
        for name, count in (("cells", len(self.plan.cells)), ("differences", len(differences))):
            if limit and count > limit:
                yield f"{count - limit:,} more rows are in {name}.csv"
        if practised := sum(cell.practises for cell in self.plan.cells):
            yield (
                f"Agents first practised alone, once for each seed, in {practised:,} of "
                f"{len(self.plan.cells):,} cells (no_practice = true skips that)."
            )
        causes: dict[str, list[int]] = {}
        for number, failure in self.summary.missing.items():
            if failure:
                causes.setdefault(failure.cause, []).append(number)
        for cause, (first, *others) in islice(causes.items(), limit):
            more = f" and {len(others):,} more" if others else ""
            file = folder / error_file(self.cell(first).key)
            yield f"Cell {first}{more} failed: {cause} (see {file})"

    def bars(self) -> dict[str, Chart]:
        """The first rows of the tables as charts, by the names of their figures."""
        teams = {self.cell(n).labels: found.team for n, found in self.summary.finished.items()}
        means = [self._bar(labels, team.mean) for labels, team in teams.items()]
        iqms = [self._bar(labels, team.iqm) for labels, team in teams.items()]
        gaps = [
            self._bar((*self.cell(d.cell).labels[:-1], self.versus(d)), d.team.mean)
            for d in self.summary.differences
        ]
        charts: dict[str, Chart] = {}
        columns = "group", "label", "team score, with 95% interval"
        shared = Chart("bars", "", columns, means[:MAX_BARS] + iqms[:MAX_BARS]).scale
        for name, title, bars, scale in (
            ("mean", "Means", means, shared),
            ("iqm", "Interquartile means", iqms, shared),
            ("differences", "Paired differences", gaps, None),
        ):
            title += f" (first {MAX_BARS} of {len(bars):,})" * (len(bars) > MAX_BARS)
            if bars:
                charts[name] = Chart("bars", title, columns, bars[:MAX_BARS], scale)
        return charts

    def charts(self, limit: int) -> dict[str, Chart]:
        """Up to `limit` heat maps and as many charts of curves, by the names of their figures."""
        maps, curves = enumerate(self._crossed[:limit], 1), enumerate(self._curved[:limit], 1)
        return {
            **{f"cross-play-{number}": self._heat_map(*group) for number, group in maps},
            **{f"curves-{number}": self._curves(*group) for number, group in curves},
        }

    @property
    def has_charts(self) -> bool:
        return bool(self._curved or self._crossed)

    def charts_around(self, cell: Cell) -> Iterator[Chart]:
        """The charts that have this cell in them."""
        yield from (self._heat_map(*group) for group in self._crossed if cell in group[1])
        yield from (self._curves(*group) for group in self._curved if cell in group[1])

    @cached_property
    def _crossed(self) -> Groups:
        return list(self.plan.groups(*self.plan.crossed).items()) if self.plan.crossed else []

    @cached_property
    def _curved(self) -> Groups:
        groups = self.plan.groups(*self.plan.axes[-1:]) if self.plan.shots > 1 else {}
        return [
            (shared, finished[first : first + MAX_SERIES])
            for shared, cells in groups.items()
            for finished in [[cell for cell in cells if cell.number in self.summary.finished]]
            for first in range(0, len(finished), MAX_SERIES)
        ]

    @cached_property
    def _scales(self) -> tuple[Scale, Scale]:
        """One for all the heat maps, and one for all the curves."""
        results = [found.result for found in self.summary.finished.values()]
        ends = (end for r in results for s in r.by_shot for end in s.team_ci95 or [s.team_mean])
        return extent(result.agent_means[0] for result in results), extent(ends)

    @property
    def _first_seats_score(self) -> str:
        return ("the listener" if self.plan.crossed == ROLES else "seat 1") + "'s mean score"

    def _self_and_cross_play(self, limit: int | None) -> Table:
        kept = [axis not in self.plan.crossed for axis in self.plan.axes]
        rows: list[list[Value]] = [
            [*map(str, compress(self.cell(cell).labels, kept)), *scores]
            for cell, *scores in map(structs.astuple, self.summary.crossed[:limit])
        ]
        columns = *compress(self.plan.axes, kept), "self-play", "cross-play"
        title = f"Self-play and cross-play: {self._first_seats_score}"
        return Table(title, columns, rows, sum(kept))

    def _heat_map(self, shared: str, cells: Sequence[Cell]) -> Chart:
        (row, column), points = map(self.plan.axes.index, self.plan.crossed), []
        for cell in cells:
            found = self.summary.finished.get(cell.number)
            score = Estimate(found.result.agent_means[0] if found else nan)
            points.append((str(cell.labels[row]), str(cell.labels[column]), score))
        title = _titled(f"Cross-play: {self._first_seats_score}", shared)
        columns = self.plan.axes[row], self.plan.axes[column], "mean score"
        return Chart("heat map", title, columns, points, self._scales[0])

    def _curves(self, shared: str, cells: Sequence[Cell]) -> Chart:
        points = [
            (self._last(cell.labels), shot, scores.team)
            for cell in cells
            for shot, scores in enumerate(self.summary.finished[cell.number].result.by_shot, 1)
        ]
        title = _titled("Learning curves", shared)
        return Chart("lines", title, ("series", "shot", "team score"), points, self._scales[1])

    def _bar(self, labels: Sequence[Label], estimate: Estimate) -> Point:
        return describe(self.plan.axes[:-1], labels[:-1]), self._last(labels), estimate

    def _last(self, labels: Sequence[Label]) -> str:
        """A cell's value on the last axis, which tells it from its neighbours."""
        return describe(self.plan.axes[-1:], labels[-1:]).removeprefix("method ") or "team"


def abridge(labels: Sequence[Label]) -> Sequence[Label]:
    """A long path, alone or in a team, is cut to its last part that no other has."""
    teams = [str(label).split(",") for label in labels]
    parts = {path: re.split("[/:]", path) for team in teams for path in team}
    if max(map(len, parts)) <= LONG:
        return labels
    uses = Counter(part for each in parts.values() for part in set(each))
    short = {
        path: next((part for part in reversed(each) if part and uses[part] == 1), path)
        for path, each in parts.items()
    }
    return [",".join(short[path] for path in team) for team in teams]


def _titled(title: str, shared: str) -> str:
    return f"{title} ({shared})" if shared else title
