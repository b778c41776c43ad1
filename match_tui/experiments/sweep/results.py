"""A sweep's results as tidy tables, and the files that hold its tables, figures and report."""

import io
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import msgspec

from match_tui.experiments.report.page import as_html, save_page
from match_tui.experiments.report.tables import Value
from match_tui.experiments.results import MEAN, ScoreTotals, agent_columns, episode_rows
from match_tui.experiments.sweep.folder import FIGURE, PAGE, SUMMARY, Cell, SweepFolder, SweepPlan
from match_tui.experiments.sweep.report import ROWS, SweepReport
from match_tui.experiments.sweep.summary import RANKS, load_summary
from match_tui.files import as_columns, pick_table, write_rows
from match_tui.progress import Progress, no_progress

MAX_FIGURES = 24  # of each kind
AVERAGES = *MEAN, "iqm", "iqm_low", "iqm_high"

Rows = Iterator[tuple[Cell, Sequence[Value]]]  # a cell, and what follows its number and labels


class SweepResults:
    """What a sweep's folder holds so far. In a notebook it shows as the report's tables."""

    def __init__(self, folder: SweepFolder, plan: SweepPlan, progress: Progress) -> None:
        self.folder, self.plan = folder, plan
        self.summary = load_summary(folder, plan, progress)
        self._finished = [cell for cell in plan.cells if cell.number in self.summary.finished]
        self._agents = agent_columns(each.result for each in self.summary.finished.values())

    @classmethod
    def open(cls, path: Path | str, progress: Progress = no_progress) -> Self:
        """Read a sweep's folder. This writes nothing, and runs none of the code that it names."""
        folder = SweepFolder(Path(path))
        return cls(folder, folder.read_plan(), progress)

    @cached_property
    def report(self) -> SweepReport:
        return SweepReport(self.plan, self.summary)

    def columns(self, table: str = "cells") -> dict[str, list[Any]]:
        """A tidy table for `pandas.DataFrame`: cells, differences, curves, runs or episodes."""
        return as_columns(*pick_table(self._tables(), table))

    def _repr_html_(self) -> str:
        return as_html(self.report.headline, *self.report.parts(ROWS, self.folder.path))

    def save(self, progress: Progress) -> None:
        """Write the files that are missing. The others are current, since a change removes them."""
        folder, plan, report = self.folder, self.plan, self.report
        if folder.lacks(SUMMARY):
            folder.outputs.write(SUMMARY, msgspec.json.encode(self.summary))
        for table, (names, rows) in self._tables().items():
            if table == "episodes" and folder.lacks("episodes.csv"):
                self._write_episodes(names, progress)
            elif folder.lacks(f"{table}.csv"):
                folder.outputs.write_csv(f"{table}.csv", names, rows)
        versions = ", ".join(map(" ".join, (plan.sources.packages | plan.made_with).items()))
        opening = f"{report.headline}. The settings are in sweep.json. Made with {versions}."
        charts = report.bars() | report.charts(MAX_FIGURES)
        figures = {FIGURE + name: chart for name, chart in charts.items()}
        parts = opening, *report.parts()
        save_page(folder.outputs, PAGE, "Sweep", parts, figures, progress, wanted=folder.lacks)

    def _tables(self) -> dict[str, tuple[list[str], Iterator[list[Value]]]]:
        """Each table's column names, and its rows, which are made only when they are read."""

        def table(rows: Rows, *own: str) -> tuple[list[str], Iterator[list[Value]]]:
            whole = ([c.number, *c.labels, *r, *[None] * (len(own) - len(r))] for c, r in rows)
            return ["cell", *self.plan.axes, *own], whole

        agents = self._agents
        return {
            "cells": table(self._cells(), "status", "error", "trials", *AVERAGES, *RANKS, *agents),
            "differences": table(self._differences(), "baseline", *AVERAGES),
            "curves": table(self._curves(), "shot", *MEAN, *agents),
            "runs": table(self._runs(), "seed", "trials", "steps", *MEAN, *agents),
            "episodes": table(self._episodes(), "seed", "trial", "shot", "team", *agents),
        }

    def _cells(self) -> Rows:
        for cell in self.plan.cells:
            failure = self.summary.missing.get(cell.number)
            row: list[Value] = [self.summary.status(cell), failure.cause if failure else None]
            if found := self.summary.finished.get(cell.number):
                ranked = (found.spread.episodes[rank].team for rank in RANKS)
                row += found.result.episodes, *found.team.numbers, *ranked
                row += found.result.agent_means
            yield cell, row

    def _differences(self) -> Rows:
        for each in self.summary.differences:
            baseline = self.plan.cells[each.baseline - 1].labels[-1]
            yield self.plan.cells[each.cell - 1], [baseline, *each.team.numbers]

    def _curves(self) -> Rows:
        for cell in self._finished:
            for shot, scores in enumerate(self.summary.finished[cell.number].result.by_shot, 1):
                yield cell, [shot, *scores.numbers]

    def _runs(self) -> Rows:
        for cell in self._finished:
            for seed, shards in groupby(self.plan.shards(cell), lambda shard: shard.seed):
                totals = ScoreTotals()
                for shard in shards:
                    totals.add(self.folder.finished_shard(shard))
                yield cell, [seed, totals.count, totals.steps, *totals.result("").numbers]

    def _episodes(self) -> Rows:
        for cell in self._finished:
            yield from ((cell, [seed, *row]) for seed, rows in self._shots(cell) for row in rows)

    def _shots(self, cell: Cell) -> Iterator[tuple[int, list[tuple[float, ...]]]]:
        """The seed, and the episodes' rows, for each shot of each shard."""
        for shard in self.plan.shards(cell):
            scores = self.folder.finished_shard(shard).scores
            for rows in episode_rows(scores, first_trial=shard.index * cell.shard_size + 1):
                yield shard.seed, rows

    def _write_episodes(self, names: list[str], progress: Progress) -> None:
        """The numbers go through msgspec, which writes them ten times as fast as `csv`."""
        with (
            progress("Writing episodes", len(self._finished)) as advance,
            self.folder.outputs.writing("episodes.csv") as draft,
            draft.open("wb") as file,
        ):
            file.write(_line(names))
            for cell in self._finished:
                for seed, rows in self._shots(cell):
                    start = _line([cell.number, *cell.labels, seed]).replace(b"\n", b",")
                    end = b"," * (len(self._agents) + 3 - len(rows[0])) + b"\n"
                    lines = msgspec.json.encode(rows)[2:-2].replace(b"],[", end + start)
                    file.write(start + lines + end)
                advance(1)


def _line(values: Sequence[Value]) -> bytes:
    write_rows(line := io.StringIO(), [values])
    return line.getvalue().encode()
