"""The statistics of a sweep's finished cells, and their worst, median and best episodes."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import combinations, islice
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from match_tui.core.arrays import Floats
from match_tui.experiments.estimate import Estimate, Moments, iqm_scores
from match_tui.experiments.results import Result, ScoreTotals
from match_tui.experiments.sweep.folder import (
    SUMMARY,
    Cell,
    Failure,
    ShardId,
    SweepFolder,
    SweepPlan,
)
from match_tui.progress import Progress, no_progress
from match_tui.records import Opening

RANKS = ("worst", "median", "best")
HISTOGRAM_BINS = 30
ALL_PAIRS_UP_TO = 10  # methods; more are each compared with the first


class Averages(Struct, frozen=True):
    mean: Estimate
    iqm: Estimate  # the mean of the middle half

    @property
    def numbers(self) -> tuple[float | None, ...]:
        return *self.mean.numbers, *self.iqm.numbers


class Counted(Struct, frozen=True):
    """One of the episodes that a cell's statistics count."""

    seed: int
    trial: int  # from 0, within its seed
    opening: Opening
    scores: tuple[float, ...]  # of each player

    @property
    def team(self) -> float:
        return float(np.mean(self.scores))


class Spread(Struct, frozen=True):
    """A cell's episodes by team score. The histogram runs from the worst to the best."""

    histogram: tuple[int, ...]
    episodes: dict[str, Counted]  # by rank


class Finished(Struct, frozen=True):
    """A cell over all its seeds. A trial's score is the team's mean over its shots."""

    team: Averages
    result: Result
    spread: Spread


class Difference(Struct, frozen=True):
    """The score of `cell` minus that of `baseline`, which differs from it only in method."""

    cell: int
    baseline: int
    team: Averages


class Crossed(Struct, frozen=True):
    """The first seat's mean score over the pairs of a cross-play, whose first cell is `cell`."""

    cell: int
    self_play: Estimate
    cross_play: Estimate


class Summary(Struct, frozen=True):
    """The mappings are by a cell's number."""

    finished: dict[int, Finished] = {}
    missing: dict[int, Failure | None] = {}  # None for a cell that is still to be played
    differences: list[Difference] = []
    crossed: list[Crossed] = []

    def status(self, cell: Cell) -> str:
        if cell.number in self.finished:
            return "finished"
        return "failed" if self.missing.get(cell.number) else "unfinished"


def load_summary(folder: SweepFolder, plan: SweepPlan, progress: Progress = no_progress) -> Summary:
    """The summary that a sweep left, or else one of the cells that are finished so far."""
    try:
        return msgspec.json.decode((folder.path / SUMMARY).read_bytes(), type=Summary)
    except OSError, ValueError:
        return summarise(folder, plan, progress)


def summarise(folder: SweepFolder, plan: SweepPlan, progress: Progress = no_progress) -> Summary:
    summary = Summary()
    with progress("Summing up", len(plan.cells)) as advance:
        for group in plan.groups("method").values():
            found = {cell.number: _gather(folder, plan, cell) for cell in group}
            for cell in (cell for cell in group if not found[cell.number]):
                summary.missing[cell.number] = folder.read_failure(cell.key)
            if finished := {number: each for number, each in found.items() if each}:
                _compare(summary, folder, plan, finished)
            advance(len(group))
        for pairs in plan.groups(*plan.crossed).values() if plan.crossed else ():
            if all(cell.number in summary.finished for cell in pairs):
                summary.crossed.extend(_cross(folder, plan, pairs))
    return summary


class _Gathered(NamedTuple):
    """The statistics that need all of a cell's episodes. One cell is loaded at a time."""

    result: Result
    spread: Spread
    iqm_scores: Callable[[Floats], Floats]


def _gather(folder: SweepFolder, plan: SweepPlan, cell: Cell) -> _Gathered | None:
    shards, totals = list(plan.shards(cell)), ScoreTotals()
    team = np.empty((plan.shots, sum(shard.trials for shard in shards)))
    for shard in shards:
        if not (result := folder.read_shard(shard)):
            return None
        team[:, totals.count : totals.count + shard.trials] = result.scores.mean(axis=1)
        totals.add(result)
    if not shards:
        return None
    total = totals.result(str(cell.settings.get("method")))
    return _Gathered(total, _spread(folder, cell, shards, team), iqm_scores(team.mean(axis=0)))


def _compare(
    summary: Summary, folder: SweepFolder, plan: SweepPlan, cells: dict[int, _Gathered]
) -> None:
    """Add cells that differ only in method, and their differences, trial by trial."""
    limit = len(cells) - 1 if len(cells) > ALL_PAIRS_UP_TO else None
    pairs, moments = list(islice(combinations(cells, 2), limit)), Moments()
    for shards in zip(*(plan.shards(plan.cells[number - 1]) for number in cells), strict=True):
        scores = {}  # [for the mean and for the IQM, trials]
        for number, shard in zip(cells, shards, strict=True):
            team = folder.finished_shard(shard).scores.mean(axis=1).mean(axis=0)
            scores[number] = np.array([team, cells[number].iqm_scores(team)])
        gaps = (scores[later] - scores[earlier] for earlier, later in pairs)
        moments += Moments.of(np.concatenate([*scores.values(), *gaps]))
    first = {number: 2 * place for place, number in enumerate(cells)}  # each cell's first score
    sides = [(first[later] + k, first[earlier] + k) for earlier, later in pairs for k in (0, 1)]
    estimates = moments.estimates(dict(enumerate(sides, 2 * len(cells))))
    averages = map(Averages, estimates[::2], estimates[1::2])
    for number, cell in cells.items():
        summary.finished[number] = Finished(next(averages), cell.result, cell.spread)
    summary.differences.extend(Difference(b, a, next(averages)) for a, b in pairs)


def _cross(folder: SweepFolder, plan: SweepPlan, pairs: Sequence[Cell]) -> Iterator[Crossed]:
    """Self-play and cross-play, if both occur. Pairs share seeds, so each trial is averaged."""
    row, column = map(plan.axes.index, plan.crossed)
    alike = [cell for cell in pairs if cell.labels[row] == cell.labels[column]]
    strangers = [cell for cell in pairs if cell.labels[row] != cell.labels[column]]

    def trials(cell: Cell) -> Floats:
        shards = map(folder.finished_shard, plan.shards(cell))
        return np.concatenate([shard.scores[:, 0].mean(axis=0) for shard in shards])

    if alike and strangers:
        own, cross = (reduce(np.add, map(trials, each)) / len(each) for each in (alike, strangers))
        yield Crossed(pairs[0].number, Estimate.of(own), Estimate.of(cross))


def _spread(folder: SweepFolder, cell: Cell, shards: Sequence[ShardId], team: Floats) -> Spread:
    """`team` is [shots, trials]. Of equal episodes, the first is taken."""
    middle = (team.size - 1) // 2
    worst, median, best = team.min(), np.partition(team, middle, axis=None)[middle], team.max()
    starts = np.cumsum([0, *(shard.trials for shard in shards)])
    episodes = {}
    for rank, score in zip(RANKS, (worst, median, best), strict=True):
        shot, trial = divmod(int((team == score).argmax()), team.shape[1])
        place = int(np.searchsorted(starts, trial, side="right")) - 1
        shard, column = shards[place], trial - int(starts[place])
        episodes[rank] = Counted(
            shard.seed,
            shard.index * cell.shard_size + column,
            Opening(shot, shard=shard.index, batch=shard.trials, column=column, rerun_shots=True),
            tuple(folder.finished_shard(shard).scores[shot, :, column].tolist()),
        )
    histogram, _ = np.histogram((team - worst) / (best - worst or 1), HISTOGRAM_BINS, (0, 1))
    return Spread(tuple(histogram.tolist()), episodes)
