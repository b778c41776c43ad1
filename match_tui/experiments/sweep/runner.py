"""Runs a sweep: plays the shards that its folder lacks, then writes what its report lacks."""

from collections.abc import Callable, Iterator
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
    causes: dict[str, str] = {}  # by the key of each failed cell

    def fail(key: str, failure: Failure) -> None:
        if failure.cause not in causes.values():
            tell(f"Cell {cells[key].number} ({plan.name(cells[key])}) failed: {failure.cause}")
        causes[key] = failure.cause
        folder.write_failure(key, failure)

    def tasks() -> Iterator[Task]:
        for shard in shards:
            if shard.key in causes:
                advance(shard.trials)
                continue
            settings = replace(sweep.settings[shard.key], seed=shard.seed)
            sources = plan.sources | cells[shard.key].sources
            yield Task(shard, Shard(settings, shard.index, shard.trials, plan.shots), sources)

    for key, failure in sweep.unbuilt.items():
        fail(key, failure)
    with closing(engine(tasks())) as outcomes:
        for shard, result in outcomes if shards else ():
            advance(shard.trials)
            if shard.key in causes:
                continue
            if isinstance(result, Failure):
                fail(shard.key, result)
            else:
                folder.write_shard(shard, result)
