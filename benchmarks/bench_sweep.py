"""Two workers against one, and what a sweep adds to the episodes that it plays."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import stats

from benchmarks.measure import Row, Usage, match_tui, rate
from match_tui.experiments.estimate import Moments, iqm_scores
from match_tui.experiments.sweep.folder import DERIVED

RUN = ("run", "gridworld", "--method", "thompson", "--episodes", "150000", "--json")


def rows() -> Iterator[Row]:
    one, two = (150_000 / match_tui(*RUN, "--jobs", jobs).wall_seconds for jobs in "12")
    yield Row("`run`, `--jobs 2`, two cores", two, "episodes/s", "`--jobs 1`", one, "1.7")

    with TemporaryDirectory() as name:
        folder = Path(name)
        text = 'scenario = "gridworld"\nepisodes = 150000\n[grid]\nmethod = ["thompson"]'
        swept = 150_000 / _sweep(folder / "same", text).wall_seconds
        yield Row("`sweep` of the same, with its report", swept, "episodes/s", "`run`", two)

        brief = 'scenario = "gridworld"\nmax_steps = 2\n'
        methods = '[grid]\nmethod = ["none", "thompson"]\n'
        for what, text in (
            ("2 cells of a million episodes", f"{brief}episodes = 1e6\n{methods}"),
            (
                "2,000 cells of 1,000 episodes",
                f"{brief}episodes = 1000\n{methods}prior_strength = {list(range(1000))}",
            ),
        ):
            _sweep(folder / what, text)
            for name in DERIVED:
                (folder / what / name).unlink()
            again = _sweep(folder / what, text)
            yield Row(f"Checks, statistics and files of {what}", again.cpu_seconds, "CPU s")
            yield Row(f"Peak memory for {what}", again.peak_megabytes, "MB", goal="500")
    yield _statistics(20_000)


def _sweep(out: Path, text: str) -> Usage:
    out.with_suffix(".toml").write_text(text)
    return match_tui("sweep", str(out.with_suffix(".toml")), "--out", str(out), "--jobs", "2")


def _statistics(trials: int) -> Row:
    scores = np.random.default_rng(0).normal(size=trials)

    def estimate() -> int:
        Moments.of(np.array([scores, iqm_scores(scores.copy())(scores)])).estimates()
        return 1

    def bootstrap() -> int:
        stats.bootstrap(
            (scores,),
            lambda sample, axis: np.array([sample.mean(axis), stats.trim_mean(sample, 0.25, axis)]),
            n_resamples=2000,
            batch=100,
            method="percentile",
        )
        return 1

    what = f"Mean and IQM of {trials:,} trials, with intervals"
    return Row(what, rate(estimate), "cells/s", "scipy's bootstrap", rate(bootstrap))
