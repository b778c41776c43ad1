"""Where an experiment gets its trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any

from msgspec.structs import replace

from match_tui.experiments.results import Result
from match_tui.experiments.runner import run_trials
from match_tui.experiments.workers import in_workers
from match_tui.progress import Progress, no_progress
from match_tui.scenarios.base import Settings


@dataclass(frozen=True)
class Lab:
    seed: int = 0  # added to that of each run
    jobs: int = 1
    progress: Progress = no_progress

    def trials(self, runs: Sequence[Settings], episodes: int, shots: int = 1) -> list[Result]:
        """What `match-tui run` gives for each of `runs`."""
        with self.progress(runs[0].name, episodes * len(runs)) as advance:
            return run_trials(self._seeded(runs), episodes, shots, self.jobs, advance)

    def each[T](self, measure: Callable[..., T], runs: Sequence[Settings], *more: Any) -> list[T]:
        """As `map(measure, runs, *more)`, for experiments that need more than scores."""
        tasks = list(zip(self._seeded(runs), *more, strict=True))
        done = in_workers(measure, tasks, self.jobs) if self.jobs > 1 else starmap(measure, tasks)
        results = []
        with self.progress(runs[0].name, len(runs)) as advance:
            for result in done:
                results.append(result)
                advance(1)
        return results

    def _seeded(self, runs: Sequence[Settings]) -> list[Settings]:
        return [replace(settings, seed=settings.seed + self.seed) for settings in runs]
