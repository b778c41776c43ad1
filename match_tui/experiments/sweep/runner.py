"""Runs a sweep: probes its cells, plays the shards that its folder lacks, and reports."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from match_tui.experiments.shards import (
    KEEPS_STATE,
    ShardResult,
    pack,
    probe_packed,
    run_packed,
    warn_of_one_job,
)
from match_tui.experiments.sweep import engines
from match_tui.experiments.sweep.engines import Engine, perform
from match_tui.experiments.sweep.folder import Failure, ShardId, SweepFolder
from match_tui.experiments.sweep.prepare import Sweep, adopt
from match_tui.experiments.sweep.report import SweepReport
from match_tui.experiments.sweep.results import SweepResults
from match_tui.progress import Progress
from match_tui.scenarios import is_built_in
from match_tui.scenarios.fingerprint import Behaviour


class SweepRun:
    """One command's work on a folder. `workers` is a number of processes, or Dask's address."""

    def __init__(
        self,
        sweep: Sweep,
        folder: SweepFolder,
        workers: int | str,
        progress: Progress,
        tell: Callable[[str], None],
    ) -> None:
        self.sweep, self.folder, self.progress, self.tell = sweep, folder, progress, tell
        self.is_local = isinstance(workers, int)
        self.engine: Engine = (
            partial(engines.on_this_machine, jobs=workers)
            if isinstance(workers, int)
            else partial(engines.on_cluster, address=workers, tell=tell)
        )
        self.cells = {cell.key: cell for cell in sweep.plan.cells}
        self.probes: dict[str, Behaviour | Failure] = {}  # by the key of a cell with users' code
        self.causes: set[str] = set()  # of the failures that have been told

    def finish(self) -> SweepReport:
        folder, sweep = self.folder, self.sweep
        with folder.locked():
            self._probe()
            probed = {
                key: replace(self.cells[key].fingerprint, behaviour=found)
                for key, found in self.probes.items()
                if not isinstance(found, Failure)
            }
            plan = adopt(folder, sweep.plan.with_fingerprints(probed))
            self.cells = {cell.key: cell for cell in plan.cells}
            shards = dict.fromkeys(shard for cell in plan.cells for shard in plan.shards(cell))
            missing = [shard for shard in shards if not folder.read_shard(shard)]
            if missing or sweep.unbuilt or any(map(folder.read_failure, self.cells)):
                folder.outputs.remove(*folder.claim_report())
                if saved := len(shards) - len(missing):
                    self.tell(f"Going on from {saved:,} finished shards of {len(shards):,}")
                self._play(missing)
            results = SweepResults(folder, plan, self.progress)
            results.save(self.progress)
        return results.report

    def _probe(self) -> None:
        """Find out what the user's code does now, in each cell that runs any."""
        plan, settings = self.sweep.plan, self.sweep.settings
        cells = [
            c for c in self.cells.values() if c.shard_size and not is_built_in(settings[c.key])
        ]

        def task(shard: ShardId) -> Callable[[], Behaviour]:
            return partial(probe_packed, self._pack(shard))

        def deliver(shard: ShardId, result: Behaviour | Failure) -> None:
            self.probes[shard.key] = result
            advance(1)

        with self.progress("Probing", len(cells)) as advance:
            perform(self.engine, (next(plan.shards(cell)) for cell in cells), task, deliver)

    def _play(self, shards: list[ShardId]) -> None:
        """On this machine, code that doesn't repeat is played last, in order, by one process."""
        for key, failure in self.sweep.unbuilt.items():
            self._fail(key, failure)
        for key in dict.fromkeys(shard.key for shard in shards):
            if isinstance(found := self.probes.get(key), Failure):
                self._fail(key, found)
        shards = [s for s in shards if not isinstance(self.probes.get(s.key), Failure)]
        alone = {key for key, found in self.probes.items() if self.is_local and not found}

        def task(shard: ShardId) -> Callable[[], ShardResult]:
            shots = self.sweep.plan.shots
            return partial(run_packed, self._pack(shard), shard.index, shard.trials, shots)

        def deliver(shard: ShardId, result: ShardResult | Failure) -> None:
            if isinstance(result, Failure):
                self._fail(shard.key, result)
            else:
                self.folder.write_shard(shard, result)
                advance(shard.trials)

        with self.progress("Playing", sum(shard.trials for shard in shards)) as advance:
            perform(self.engine, (s for s in shards if s.key not in alone), task, deliver)
            if last := [shard for shard in shards if shard.key in alone]:
                warn_of_one_job(KEEPS_STATE)
                perform(engines.in_this_process, last, task, deliver)

    def _pack(self, shard: ShardId) -> bytes:
        settings = replace(self.sweep.settings[shard.key], seed=shard.seed)
        return pack(settings, self.cells[shard.key].fingerprint)

    def _fail(self, key: str, failure: Failure) -> None:
        cell = self.cells[key]
        if failure.cause not in self.causes:
            self.tell(f"Cell {cell.number} ({self.sweep.plan.name(cell)}) failed: {failure.cause}")
        self.causes.add(failure.cause)
        self.folder.write_failure(key, failure)
