"""How often the intervals that are given hold the true mean, which many trials stand for."""

from collections.abc import Iterator

import numpy as np

from benchmarks.measure import Row
from match_tui import evaluate
from match_tui.experiments.estimate import Moments
from match_tui.scenarios import BUILT_IN

POPULATION, SAMPLES = 5000, 20_000
ENOUGH = 200  # intervals to judge a method by


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for world in BUILT_IN:
        results = evaluate(world, method="adaptive,thompson,random,none", episodes=POPULATION)
        for trials in 10, 20, 50:
            shares = {}
            for result in results:
                samples = rng.choice(result.scores.mean(axis=(1, 2)), (SAMPLES, trials))
                given = [each.ci95 for each in Moments.of(samples).estimates() if each.ci95]
                if len(given) >= ENOUGH:
                    held = [low <= result.team_mean <= high for low, high in given]
                    shares[result.method] = 100 * float(np.mean(held))
            worst = min(shares, key=shares.__getitem__)
            yield Row(
                f"{world}, {trials} trials, at worst ({worst})", shares[worst], "%", goal="90"
            )
