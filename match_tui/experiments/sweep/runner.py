"""Runs a sweep: plays the shards that its folder lacks, then writes what its report lacks."""

from collections.abc import Callable
from contextlib import closing

from msgspec.structs import replace

from match_tui.experiments.shards import Shard
from match_tui.experiments.sweep.engines import Engine
from match_tui.experiments.sweep.export import export
from match_tui.experiments.sweep.failure import Failure
from match_tui.experiments.sweep.folder import Folder
from match_tui.experiments.sweep.plan import ShardId
from match_tui.experiments.sweep.prepare import Sweep
from match_tui.experiments.sweep.resume import adopt
from match_tui.experiments.sweep.summary import Summary, load_summary
from match_tui.experiments.sweep.task import Task
from match_tui.progress import Advance, Progress

Tell = Callable[[str], None]

DIED = Failure("its worker died each time, from a crash or for lack of memory")


def run_sweep(
    sweep: Sweep, folder: Folder, engine: Engine, progress: Progress, tell: Tell
) -> Summary:
    plan = sweep.plan
    with folder.locked():
        adopt(folder, plan)
        shards = dict.fromkeys(shard for cell in plan.cells for shard in plan.shards(cell))
        missing = [shard for shard in shards if not folder.read_shard(shard)]
        if missing or sweep.unbuilt or any(map(folder.read_failure, sweep.settings)):
            folder.outputs.remove(*folder.claim_report())
            if saved := len(shards) - len(missing):
                tell(f"Going on from {saved:,} finished shards of {len(shards):,}")
            with progress("Playing", sum(shard.trials for shard in missing)) as advance:
                _play(sweep, missing, folder, engine, advance, tell)
        summary = load_summary(folder, plan, progress)
        export(folder, plan, summary, progress)
    return summary


def _play(
    sweep: Sweep,
    shards: list[ShardId],
    folder: Folder,
    engine: Engine,
    advance: Advance,
    tell: Tell,
) -> None:
    plan, cells = sweep.plan, {cell.key: cell for cell in sweep.plan.cells}
    left = dict.fromkeys(shards)
    causes: dict[str, str] = {}  # by the key of each failed cell

    def fail(key: str, failure: Failure) -> None:
        if failure.cause not in causes.values():
            tell(f"Cell {cells[key].number} ({plan.name(cells[key])}) failed: {failure.cause}")
        causes[key] = failure.cause
        folder.write_failure(key, failure)

    def task(shard: ShardId) -> Task:
        settings = replace(sweep.settings[shard.key], seed=shard.seed)
        sources = plan.sources | cells[shard.key].sources
        return Task(shard, Shard(settings, shard.index, shard.trials, plan.shots), sources)

    def attempt(batch: list[ShardId]) -> list[ShardId]:
        """Returns the shards that were lost with a worker. The rest of their cells wait."""
        lost, suspects = [], set()
        tasks = (task(s) for s in batch if s.key not in causes and s.key not in suspects)
        with closing(engine(tasks)) as outcomes:
            for shard, result in outcomes:
                if result is None:
                    lost.append(shard)
                    suspects.add(shard.key)
                elif not isinstance(result, Failure):
                    folder.write_shard(shard, result)
                    advance(shard.trials)
                    del left[shard]
                elif shard.key not in causes:
                    fail(shard.key, result)
        return lost

    for key, failure in sweep.unbuilt.items():
        fail(key, failure)
    while batch := [shard for shard in left if shard.key not in causes]:
        # A shard is to blame only if it kills its worker while nothing else runs.
        for shard in attempt(batch):
            if shard.key not in causes and attempt([shard]):
                fail(shard.key, DIED)
