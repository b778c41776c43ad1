"""Runs a sweep: plays the shards that its folder lacks, and writes the report."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from match_tui.experiments.shards import KEEPS_STATE, ShardResult, pack, run_packed, warn_of_one_job
from match_tui.experiments.sweep import engines
from match_tui.experiments.sweep.engines import Engine, perform
from match_tui.experiments.sweep.folder import Failure, ShardId, SweepFolder
from match_tui.experiments.sweep.prepare import adopt, prepare
from match_tui.experiments.sweep.report import SweepReport
from match_tui.experiments.sweep.results import SweepResults
from match_tui.progress import Progress
from match_tui.scenarios import is_built_in


class SweepRun:
    """One command's work on a folder. `workers` is a number of processes, or Dask's address."""

    def __init__(
        self,
        file: Path,
        folder: SweepFolder,
        workers: int | str,
        progress: Progress,
        tell: Callable[[str], None],
    ) -> None:
        self.folder, self.progress, self.tell = folder, progress, tell
        self.engine: Engine = (
            partial(engines.on_this_machine, jobs=workers)
            if isinstance(workers, int)
            else partial(engines.on_cluster, address=workers, tell=tell)
        )
        self.plan, self.settings, self.failures = prepare(file, folder, self.engine, progress)
        users = [cell for cell in self.plan.cells if not is_built_in(self.settings[cell.key])]
        self.runs_code = bool(users)
        unrepeatable = {cell.key for cell in users if not cell.fingerprint.behaviour}
        self.in_order = unrepeatable if isinstance(workers, int) else set()
        self.causes: set[str] = set()  # of the failures that have been told

    def finish(self) -> SweepReport:
        folder = self.folder
        with folder.locked():
            self.plan = plan = adopt(folder, self.plan)
            self.cells = {cell.key: cell for cell in plan.cells}
            shards = dict.fromkeys(shard for cell in plan.cells for shard in plan.shards(cell))
            missing = [shard for shard in shards if not folder.read_shard(shard)]
            if missing or self.failures or any(map(folder.read_failure, self.cells)):
                folder.outputs.remove(*folder.claim_report())
                if saved := len(shards) - len(missing):
                    self.tell(f"Going on from {saved:,} finished shards of {len(shards):,}")
                for key, failure in self.failures.items():
                    self._fail(key, failure)
                self._play(missing)
            results = SweepResults(folder, plan, self.progress)
            results.save(self.progress)
        return results.report

    def _play(self, shards: list[ShardId]) -> None:
        """On this machine, code that doesn't repeat is played last, in order, by one new worker."""

        def task(shard: ShardId) -> Callable[[], ShardResult]:
            settings = replace(self.settings[shard.key], seed=shard.seed)
            run = pack(settings, self.cells[shard.key].fingerprint)
            return partial(run_packed, run, shard.index, shard.trials, self.plan.shots)

        def deliver(shard: ShardId, result: ShardResult | Failure) -> None:
            if isinstance(result, Failure):
                self._fail(shard.key, result)
            else:
                self.folder.write_shard(shard, result)
                advance(shard.trials)

        with self.progress("Playing", sum(shard.trials for shard in shards)) as advance:
            first = {shard: shard.key for shard in shards if shard.key not in self.in_order}
            perform(self.engine, first, task, deliver)
            if last := {shard: shard.key for shard in shards if shard not in first}:
                warn_of_one_job(KEEPS_STATE)
                one_worker = partial(engines.on_this_machine, jobs=1, pool=os.urandom(8))
                perform(one_worker, last, task, deliver)

    def _fail(self, key: str, failure: Failure) -> None:
        cell = self.cells[key]
        if failure.cause not in self.causes:
            self.tell(f"Cell {cell.number} ({self.plan.name(cell)}) failed: {failure.cause}")
        self.causes.add(failure.cause)
        self.folder.write_failure(key, failure)
