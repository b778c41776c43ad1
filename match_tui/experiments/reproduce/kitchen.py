"""Our cooks beside their own copies and beside strangers, under each method."""

from itertools import product

import numpy as np
from msgspec.structs import replace

from match_tui.core.arrays import Floats
from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.tables import Table, Value
from match_tui.experiments.reproduce.findings import Findings
from match_tui.experiments.reproduce.lab import Lab
from match_tui.experiments.runner import run_trials
from match_tui.policies.kitchen import HABITS
from match_tui.scenarios.base import Settings
from match_tui.scenarios.kitchen import CLASSIC, Overcooked

METHODS = "none", "thompson", "adaptive", "oracle"
COOKS, LAYOUTS, TRIALS = tuple(HABITS), CLASSIC, 32


def kitchen(lab: Lab) -> Findings:
    pairs = [*zip(COOKS, COOKS, strict=True), *zip(COOKS, COOKS[1:] + COOKS[:1], strict=True)]
    runs = [Overcooked(layout=layout, cooks=pair) for layout, pair in product(LAYOUTS, pairs)]
    played = np.reshape(lab.each(_play, runs), (len(LAYOUTS), 2, len(COOKS), len(METHODS), TRIALS))
    # The pairs share a seed, so they are averaged trial by trial: [methods, layouts, trials].
    own, cross = played.mean(axis=2).transpose(1, 2, 0, 3)
    overall: list[list[Value]] = [
        [method, Estimate.of(alike), Estimate.of(strangers)]
        for method, alike, strangers in zip(METHODS, own.mean(1), cross.mean(1), strict=True)
    ]
    bars = [
        (layout, method, Estimate.of(cross[row, column]))
        for (column, layout), (row, method) in product(enumerate(LAYOUTS), enumerate(METHODS))
    ]
    note = (
        f"First episodes, {TRIALS} for each pair and layout. In self-play each cook is beside its "
        f"own copy, and in cross-play beside the next of {', '.join(COOKS)}. "
        "Under adaptive they have first practised alone."
    )
    columns = "method", "self-play", "cross-play"
    return Findings(
        "kitchen: strangers learn to cook together",
        tables=[Table("Mean score over all layouts", columns, overall, decimals=1)],
        charts=[Chart("bars", "Cross-play", ("layout", "method", "mean score"), bars)],
        notes=[note],
    )


def _play(settings: Settings) -> list[Floats]:
    runs = [replace(settings, method=method) for method in METHODS]
    results = run_trials(runs, TRIALS, scenario=settings.build())
    return [result.scores[:, 0, 0] for result in results]
