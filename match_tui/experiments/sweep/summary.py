"""The statistics of a folder's finished cells, with the episodes worth a look."""

from collections.abc import Sequence
from itertools import combinations

import msgspec
import numpy as np
from msgspec import Struct

from match_tui.core.arrays import Floats
from match_tui.experiments.results import Result, Tally
from match_tui.experiments.sweep.bootstrap import Averages, Blocks, compare
from match_tui.experiments.sweep.failure import Failure
from match_tui.experiments.sweep.folder import SUMMARY, Folder
from match_tui.experiments.sweep.study import Cell, Slot, Study
from match_tui.progress import Advance, Progress, no_progress
from match_tui.records import Opening

RANKS = ("worst", "median", "best")
HISTOGRAM_BINS = 30
ALL_PAIRS_UP_TO = 10  # methods; more are each compared with the first
TOGETHER = 64  # cells that share one drawing of resamples, which costs more than a cell


class Counted(Struct, frozen=True):
    """One episode among those that a cell counted."""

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
    """One cell less another that differs only in method, by their numbers."""

    cell: int
    baseline: int
    team: Averages


class Summary(Struct, frozen=True):
    """The mappings are by a cell's number."""

    finished: dict[int, Finished] = {}
    missing: dict[int, Failure | None] = {}  # None for a cell that is still to be played
    differences: list[Difference] = []

    def status(self, cell: Cell) -> str:
        if cell.number in self.finished:
            return "finished"
        return "failed" if self.missing.get(cell.number) else "unfinished"


def load_summary(folder: Folder, study: Study, progress: Progress = no_progress) -> Summary:
    """The summary that a sweep left, or else one of the cells that are finished so far."""
    try:
        return msgspec.json.decode((folder.path / SUMMARY).read_bytes(), type=Summary)
    except (OSError, ValueError):
        return summarise(folder, study, progress)


def summarise(folder: Folder, study: Study, progress: Progress = no_progress) -> Summary:
    summary, groups = Summary(), list(study.groups("method").values())
    step = max(TOGETHER // len(groups[0]), 1)
    with progress("Summing up", len(study.cells)) as advance:
        for first in range(0, len(groups), step):
            _add_groups(summary, folder, study, groups[first : first + step], advance)
    return summary


def _add_groups(
    summary: Summary, folder: Folder, study: Study, groups: list[list[Cell]], advance: Advance
) -> None:
    """A group's cells differ only in method, and are compared."""
    gathered: dict[int, tuple[Blocks, Result, Spread]] = {}
    pairs = []
    for group in groups:
        first = len(gathered)
        for cell in group:
            if found := _gather(folder, study, cell):
                gathered[cell.number] = found
            else:
                summary.missing[cell.number] = folder.read_failure(cell.key)
            advance(1)
        pairs += _pairs(range(first, len(gathered)))
    if not gathered:
        return
    numbers = list(gathered)
    averages, differences = compare([blocks for blocks, _, _ in gathered.values()], pairs)
    for (number, (_, result, spread)), team in zip(gathered.items(), averages, strict=True):
        summary.finished[number] = Finished(team, result, spread)
    for (later, earlier), team in zip(pairs, differences, strict=True):
        summary.differences.append(Difference(numbers[later], numbers[earlier], team))


def _pairs(methods: range) -> list[tuple[int, int]]:
    if len(methods) > ALL_PAIRS_UP_TO:
        return [(later, methods[0]) for later in methods[1:]]
    return [(later, earlier) for earlier, later in combinations(methods, 2)]


def _gather(folder: Folder, study: Study, cell: Cell) -> tuple[Blocks, Result, Spread] | None:
    slots, tally = list(study.slots(cell)), Tally()
    team = np.empty((study.shots, sum(slot.trials for slot in slots)))
    for slot in slots:
        if not (shard := folder.read_shard(slot)):
            return None
        team[:, tally.count : tally.count + slot.trials] = shard.scores.mean(axis=1)
        tally.add(shard)
    if not slots:
        return None
    spread = _spread(folder, cell, slots, team)
    team = team.mean(axis=0)  # which frees the episodes before the trials are sorted
    return Blocks.of(team), tally.result(str(cell.settings.get("method"))), spread


def _spread(folder: Folder, cell: Cell, slots: Sequence[Slot], team: Floats) -> Spread:
    """`team` is [shots, trials]. Of equal episodes, the first is taken."""
    middle = (team.size - 1) // 2
    worst, median, best = team.min(), np.partition(team, middle, axis=None)[middle], team.max()
    starts = np.cumsum([0, *(slot.trials for slot in slots)])
    episodes = {}
    for rank, score in zip(RANKS, (worst, median, best), strict=True):
        shot, trial = divmod(int((team == score).argmax()), team.shape[1])
        place = int(np.searchsorted(starts, trial, side="right")) - 1
        slot, column = slots[place], trial - int(starts[place])
        shard = folder.read_shard(slot)
        assert shard is not None
        episodes[rank] = Counted(
            slot.seed,
            slot.index * cell.shard_size + column,
            Opening(shot, shard=slot.index, batch=slot.trials, column=column, rerun_shots=True),
            tuple(shard.scores[shot, :, column].tolist()),
        )
    histogram, _ = np.histogram((team - worst) / (best - worst or 1), HISTOGRAM_BINS, (0, 1))
    return Spread(tuple(histogram.tolist()), episodes)
