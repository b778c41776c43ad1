"""Runs a sweep: plays the shards that its folder lacks, then writes what its report lacks."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing

from msgspec.structs import replace

from match_tui.experiments.shards import Shard
from match_tui.experiments.sweep.engines import Engine
from match_tui.experiments.sweep.export import export
from match_tui.experiments.sweep.failure import Failure
from match_tui.experiments.sweep.folder import Folder
from match_tui.experiments.sweep.plan import Plan
from match_tui.experiments.sweep.resume import adopt
from match_tui.experiments.sweep.study import Slot
from match_tui.experiments.sweep.summary import Summary, load_summary
from match_tui.experiments.sweep.task import Task
from match_tui.progress import Advance, Progress, no_progress


def run_sweep(
    plan: Plan,
    folder: Folder,
    engine: Engine,
    progress: Progress = no_progress,
    tell: Callable[[str], None] = lambda news: None,
) -> Summary:
    study = plan.study
    with folder.locked():
        adopt(folder, study)
        backlog = _Backlog(plan, folder, tell)
        if backlog.trials_left or plan.unbuilt or any(map(folder.read_failure, plan.settings)):
            if backlog.saved:
                tell(f"Going on from {len(backlog.saved):,} finished shards of {backlog.shards:,}")
            folder.clear_report()
            with progress("Playing", backlog.trials_left.total()) as advance:
                backlog.play(engine, advance)
        summary = load_summary(folder, study, progress)
        export(folder, study, summary, progress)
    return summary


class _Backlog:
    """The shards still to play. Cells with equal settings share theirs."""

    def __init__(self, plan: Plan, folder: Folder, tell: Callable[[str], None]) -> None:
        self.plan, self.folder, self.tell = plan, folder, tell
        self.cells = {cell.key: cell for cell in plan.study.cells}
        self.shards = 0
        self.saved: set[Slot] = set()
        self.failed: set[str] = set()
        self.told: set[str] = set()
        self.trials_left: Counter[str] = Counter()
        for slot in self._slots():
            self.shards += 1
            if folder.read_shard(slot):
                self.saved.add(slot)
            else:
                self.trials_left[slot.key] += slot.trials

    def play(self, engine: Engine, advance: Advance) -> None:
        for key, failure in self.plan.unbuilt.items():
            self._fail(key, failure)
        if not self.trials_left:
            return
        with closing(engine(self._tasks())) as outcomes:
            for slot, result in outcomes:
                if slot.key in self.failed:
                    continue
                if isinstance(result, Failure):
                    self._fail(slot.key, result)
                    advance(self.trials_left[slot.key])
                else:
                    self.folder.write_shard(slot, result)
                    self.trials_left[slot.key] -= slot.trials
                    advance(slot.trials)

    def _fail(self, key: str, failure: Failure) -> None:
        self.failed.add(key)
        self.folder.write_failure(key, failure)
        if failure.cause not in self.told:
            self.told.add(failure.cause)
            cell = self.cells[key]
            self.tell(f"Cell {cell.number} ({self.plan.study.name(cell)}) failed: {failure.cause}")

    def _slots(self) -> Iterator[Slot]:
        study = self.plan.study
        runs = {(cell.key, cell.seeds): cell for cell in study.cells}
        return (slot for cell in runs.values() for slot in study.slots(cell))

    def _tasks(self) -> Iterator[Task]:
        study = self.plan.study
        for slot in self._slots():
            if slot not in self.saved and slot.key not in self.failed:
                settings = replace(self.plan.settings[slot.key], seed=slot.seed)
                shard = Shard(settings, slot.index, slot.trials, study.shots)
                yield Task(slot, shard, study.sources | self.cells[slot.key].sources)
