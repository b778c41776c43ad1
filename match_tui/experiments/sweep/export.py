"""Writes a study's tidy tables, figures and report. Cells, trials and shots count from 1."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec
import numpy as np

from match_tui.experiments.report.figures import can_plot, save_figure
from match_tui.experiments.report.tables import Cell as Value
from match_tui.experiments.report.tables import escaped, markdown, safe_cell, shown, write_csv
from match_tui.experiments.results import Scores, Tally
from match_tui.experiments.shards import ShardResult
from match_tui.experiments.sweep.bootstrap import Averages
from match_tui.experiments.sweep.folder import FIGURES, SUMMARY, TABLES, Folder
from match_tui.experiments.sweep.report import Report
from match_tui.experiments.sweep.study import Cell, Slot, Study
from match_tui.experiments.sweep.summary import RANKS, Summary
from match_tui.files import prepare_folder, replacing
from match_tui.progress import Advance, Progress

MAX_FIGURES = 24  # of each kind

Row = list[Value]
AVERAGES = [f"{name}{end}" for name in ("mean", "iqm") for end in ("", "_low", "_high")]


def export(folder: Folder, study: Study, summary: Summary, progress: Progress) -> None:
    """Tables and figures that are there already are current, since any change clears them."""
    folder.write(SUMMARY, msgspec.json.encode(summary))
    if not all((folder.path / name).exists() for name in TABLES):
        with progress("Writing tables", 2 * len(summary.finished)) as advance:
            _Tables(folder, study, summary).write(advance)
    report = Report(study, summary)
    charts = [*report.bars(), *report.charts(MAX_FIGURES)] if can_plot() else []
    figures = {f"{FIGURES}/sweep-{name}.png": chart for name, chart in charts}
    with progress("Drawing figures", len(figures)) as advance:
        for name, chart in figures.items():
            if not (folder.path / name).exists():
                prepare_folder(folder.path / FIGURES)
                save_figure(chart, folder.path / name)
            advance(1)
    folder.write("report.md", "\n".join(_markdown(report, list(figures))).encode())


class _Tables:
    """Each row begins with its cell's number and its value on each axis."""

    def __init__(self, folder: Folder, study: Study, summary: Summary) -> None:
        self.folder, self.study, self.summary = folder, study, summary
        self.finished = [cell for cell in study.cells if cell.number in summary.finished]
        self.players = max(
            (len(cell.result.agent_means) for cell in summary.finished.values()), default=0
        )
        self.agents = [f"agent_{seat + 1}" for seat in range(self.players)]
        self.scores = ["mean", "mean_low", "mean_high", *self.agents]

    def write(self, advance: Advance) -> None:
        self._write_cells()
        self._write_differences()
        self._write_curves()
        self._write_runs(advance)
        self._write_episodes(advance)

    def _write_cells(self) -> None:
        def row(cell: Cell) -> Row:
            numbers: Row = []
            if found := self.summary.finished.get(cell.number):
                ranked = [found.spread.episodes[rank].team for rank in RANKS]
                agents = found.result.agent_means
                numbers = [found.result.episodes, *_averages(found.team), *ranked, *agents]
            failure = self.summary.missing.get(cell.number)
            status = self.summary.status(cell)
            return [*_start(cell), status, failure.cause if failure else None, *numbers]

        columns = ["status", "error", "trials", *AVERAGES, *RANKS, *self.agents]
        self._write("cells.csv", columns, map(row, self.study.cells))

    def _write_differences(self) -> None:
        cells = self.study.cells
        rows = (
            [*_start(cells[d.cell - 1]), cells[d.baseline - 1].labels[-1], *_averages(d.team)]
            for d in self.summary.differences
        )
        self._write("differences.csv", ["baseline", *AVERAGES], rows)

    def _write_curves(self) -> None:
        rows = (
            [*_start(cell), shot, *_scores(scores)]
            for cell in self.finished
            for shot, scores in enumerate(self.summary.finished[cell.number].result.by_shot, 1)
        )
        self._write("curves.csv", ["shot", *self.scores], rows)

    def _write_runs(self, advance: Advance) -> None:
        def rows() -> Iterator[Row]:
            for cell in self.finished:
                for seed, slots in groupby(self.study.slots(cell), lambda slot: slot.seed):
                    tally = Tally()
                    for slot in slots:
                        tally.add(self._shard(slot))
                    yield [
                        *_start(cell),
                        seed,
                        tally.count,
                        tally.steps,
                        *_scores(tally.result("")),
                    ]
                advance(1)

        self._write("runs.csv", ["seed", "trials", "steps", *self.scores], rows())

    def _write_episodes(self, advance: Advance) -> None:
        """The numbers go through msgspec, which writes them ten times as fast as `csv`."""
        columns = ["cell", *self.study.axes, "seed", "trial", "shot", "team", *self.agents]
        with replacing(self.folder.path / "episodes.csv") as draft, draft.open("wb") as file:
            file.write(f"{_csv_line(columns)}\n".encode())
            for cell in self.finished:
                for slot in self.study.slots(cell):
                    start = f"{_csv_line([*_start(cell), slot.seed])},".encode()
                    first = slot.index * cell.shard_size + 1
                    trials = range(first, first + slot.trials)
                    for shot, scores in enumerate(self._shard(slot).scores, 1):
                        end = b"," * (self.players - len(scores)) + b"\n"
                        numbers = np.vstack([scores.mean(axis=0), scores]).tolist()
                        rows = list(zip(trials, [shot] * slot.trials, *numbers, strict=True))
                        lines = msgspec.json.encode(rows)[2:-2].replace(b"],[", end + start)
                        file.write(start + lines + end)
                advance(1)

    def _shard(self, slot: Slot) -> ShardResult:
        shard = self.folder.read_shard(slot)
        assert shard is not None
        return shard

    def _write(self, name: str, own: list[str], rows: Iterator[Row]) -> None:
        columns = ["cell", *self.study.axes, *own]
        padded = (row + [None] * (len(columns) - len(row)) for row in rows)
        write_csv(self.folder.path / name, columns, padded)


def _csv_line(values: Sequence[Value]) -> str:
    csv.writer(line := io.StringIO(), lineterminator="").writerow(map(safe_cell, values))
    return line.getvalue()


def _start(cell: Cell) -> Row:
    return [cell.number, *cell.labels]


def _averages(averages: Averages) -> Row:
    estimates = averages.mean, averages.iqm
    return [number for each in estimates for number in (each.value, *(each.ci95 or (None, None)))]


def _scores(scores: Scores) -> Row:
    return [scores.team_mean, *(scores.team_ci95 or (None, None)), *scores.agent_means]


def _markdown(report: Report, figures: list[str]) -> Iterator[str]:
    study = report.study
    versions = ", ".join(map(" ".join, (study.sources.packages | study.made_with).items()))
    yield "# Sweep\n"
    yield f"{report.headline}. The settings are in `sweep.json`. Made with {versions}.\n"
    for table in (report.scores(), report.differences()):
        if table.rows:
            yield f"## {table.title}\n\n{markdown(table)}"
    for line, _ in report.failures():
        yield f"{escaped(shown(line))}\n"
    for figure in figures:
        yield f"![]({figure})\n"
