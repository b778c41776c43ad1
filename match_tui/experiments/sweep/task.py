"""What a worker does: play one shard, or say why it couldn't."""

import threading
from dataclasses import dataclass, field

import numpy as np

from match_tui.core.errors import UserError
from match_tui.experiments.probe import repeated_fingerprint
from match_tui.experiments.shards import Shard, ShardResult, run_shard
from match_tui.experiments.sweep.failure import Failure
from match_tui.experiments.sweep.plan import ShardId
from match_tui.experiments.sweep.sources import Sources
from match_tui.scenarios import is_built_in
from match_tui.scenarios.base import Scenario


@dataclass(frozen=True)
class Task:
    id: ShardId
    shard: Shard
    sources: Sources


@dataclass
class _Worker:
    """What a process keeps between tasks. A Dask worker may outlive many sweeps."""

    # Environments and the global seeds that they use aren't safe in threads.
    lock: threading.Lock = field(default_factory=threading.Lock)
    run: tuple[str, int, Sources] | None = None
    scenario: Scenario | None = None
    imported: dict[str, str] = field(default_factory=dict)
    probed: tuple[str, Sources] | None = None  # the latest cell, and whether its code repeats
    repeats: bool = True

    def build(self, task: Task) -> Scenario:
        """A run's shards come one after the other, and share the practice in its scenario."""
        run = task.id.key, task.id.seed, task.sources
        if run != self.run or not self.scenario:
            self._check(task.sources)
            self.run, self.scenario = run, task.shard.settings.build()
        return self.scenario

    def can_play(self, task: Task) -> bool:
        """Not if the scores would depend on what else this process has played."""
        settings, cell = task.shard.settings, (task.id.key, task.sources)
        if cell != self.probed:
            scenario = self.build(task)
            self.repeats = is_built_in(settings) or bool(repeated_fingerprint(settings, scenario))
            self.probed = cell
        return self.repeats

    def _check(self, sources: Sources) -> None:
        if change := sources.change():
            raise UserError(f"a worker differs from the sweep at its start: {change}")
        for path, digest in sources.files.items():
            if path.endswith(".py") and self.imported.setdefault(path, digest) != digest:
                raise UserError(f"a worker has imported an older {path}; restart the workers")


_worker = _Worker()


def play(task: Task, probe: bool = False) -> tuple[ShardId, ShardResult | Failure | None]:
    """With `probe`, the result is None for code that doesn't repeat."""
    try:
        with _worker.lock:
            if probe and not _worker.can_play(task):
                return task.id, None
            result = run_shard(task.shard, _worker.build(task))
        if not np.isfinite(result.scores).all():
            raise UserError(f"a score isn't finite, in shard {task.id.index}")
    except (Exception, SystemExit) as error:
        return task.id, Failure.of(error)
    return task.id, result
