"""Writes a sweep's tidy tables, figures and report. Cells, trials and shots count from 1."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import msgspec
import numpy as np

from match_tui.experiments.report.page import save_page
from match_tui.experiments.report.tables import Value
from match_tui.experiments.results import Scores, ScoreTotals
from match_tui.experiments.sweep.folder import (
    FIGURE,
    PAGE,
    SUMMARY,
    TABLES,
    Cell,
    SweepFolder,
    SweepPlan,
)
from match_tui.experiments.sweep.report import SweepReport
from match_tui.experiments.sweep.summary import RANKS, Averages, Summary
from match_tui.files import write_rows
from match_tui.progress import Progress

MAX_FIGURES = 24  # of each kind
AVERAGES = [f"{name}{end}" for name in ("mean", "iqm") for end in ("", "_low", "_high")]

Rows = Iterator[tuple[Cell, list[Value]]]  # what follows a cell's number and its labels


def export(folder: SweepFolder, plan: SweepPlan, summary: Summary, progress: Progress) -> None:
    """Files that are there already are current, since any change clears them."""
    if folder.lacks(SUMMARY):
        folder.outputs.write(SUMMARY, msgspec.json.encode(summary))
    _write_tables(folder, plan, summary, progress)
    report = SweepReport(plan, summary)
    versions = ", ".join(map(" ".join, (plan.sources.packages | plan.made_with).items()))
    opening = f"{report.headline}. The settings are in sweep.json. Made with {versions}."
    charts = report.bars() | report.charts(MAX_FIGURES)
    figures = {FIGURE + name: chart for name, chart in charts.items()}
    parts = opening, *report.parts()
    save_page(folder.outputs, PAGE, "Sweep", parts, figures, progress, wanted=folder.lacks)


def _write_tables(
    folder: SweepFolder, plan: SweepPlan, summary: Summary, progress: Progress
) -> None:
    finished = [cell for cell in plan.cells if cell.number in summary.finished]
    players = max((len(each.result.agent_means) for each in summary.finished.values()), default=0)
    agents = [f"agent_{seat + 1}" for seat in range(players)]
    scores = [*AVERAGES[:3], *agents]
    *small, large = TABLES
    tables = (
        (["status", "error", "trials", *AVERAGES, *RANKS, *agents], _cells(plan, summary)),
        (["baseline", *AVERAGES], _differences(plan, summary)),
        (["shot", *scores], _curves(finished, summary)),
        (["seed", "trials", "steps", *scores], _runs(folder, plan, finished)),
    )
    with progress("Writing tables", len(finished)) as advance:
        for name, (own, rows) in zip(small, tables, strict=True):
            if folder.lacks(name):
                whole = (
                    [c.number, *c.labels, *row, *[None] * (len(own) - len(row))] for c, row in rows
                )
                folder.outputs.write_csv(name, ["cell", *plan.axes, *own], whole)
        if folder.lacks(large):
            with folder.outputs.writing(large) as draft, draft.open("wb") as file:
                file.write(_line(["cell", *plan.axes, "seed", "trial", "shot", "team", *agents]))
                for cell in finished:
                    file.writelines(_episodes(folder, plan, cell, players))
                    advance(1)


def _cells(plan: SweepPlan, summary: Summary) -> Rows:
    for cell in plan.cells:
        failure = summary.missing.get(cell.number)
        row: list[Value] = [summary.status(cell), failure.cause if failure else None]
        if found := summary.finished.get(cell.number):
            ranked = (found.spread.episodes[rank].team for rank in RANKS)
            row += found.result.episodes, *_averages(found.team), *ranked, *found.result.agent_means
        yield cell, row


def _differences(plan: SweepPlan, summary: Summary) -> Rows:
    for each in summary.differences:
        baseline = plan.cells[each.baseline - 1].labels[-1]
        yield plan.cells[each.cell - 1], [baseline, *_averages(each.team)]


def _curves(cells: Iterable[Cell], summary: Summary) -> Rows:
    for cell in cells:
        for shot, scores in enumerate(summary.finished[cell.number].result.by_shot, 1):
            yield cell, [shot, *_scores(scores)]


def _runs(folder: SweepFolder, plan: SweepPlan, cells: Iterable[Cell]) -> Rows:
    for cell in cells:
        for seed, shards in groupby(plan.shards(cell), lambda shard: shard.seed):
            totals = ScoreTotals()
            for shard in shards:
                totals.add(folder.finished_shard(shard))
            yield cell, [seed, totals.count, totals.steps, *_scores(totals.result(""))]


def _episodes(folder: SweepFolder, plan: SweepPlan, cell: Cell, players: int) -> Iterator[bytes]:
    """The numbers go through msgspec, which writes them ten times as fast as `csv`."""
    for shard in plan.shards(cell):
        start = _line([cell.number, *cell.labels, shard.seed]).replace(b"\n", b",")
        first = shard.index * cell.shard_size + 1
        trials = range(first, first + shard.trials)
        for shot, scores in enumerate(folder.finished_shard(shard).scores, 1):
            end = b"," * (players - len(scores)) + b"\n"
            numbers = np.vstack([scores.mean(axis=0), scores]).tolist()
            rows = list(zip(trials, [shot] * shard.trials, *numbers, strict=True))
            yield start + msgspec.json.encode(rows)[2:-2].replace(b"],[", end + start) + end


def _line(values: Sequence[Value]) -> bytes:
    write_rows(line := io.StringIO(), [values])
    return line.getvalue().encode()


def _averages(averages: Averages) -> list[Value]:
    return [*averages.mean.numbers, *averages.iqm.numbers]


def _scores(scores: Scores) -> list[Value]:
    return [*scores.team.numbers, *scores.agent_means]
