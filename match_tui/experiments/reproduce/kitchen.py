"""Our cooks beside their own copies and beside strangers, under each method."""

from itertools import product

from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.tables import Table, Value
from match_tui.experiments.reproduce.adaptive.cases import Case, scores
from match_tui.experiments.reproduce.findings import Findings
from match_tui.experiments.reproduce.lab import Lab
from match_tui.policies.kitchen import HABITS
from match_tui.scenarios.kitchen import CLASSIC, Overcooked

METHODS = "none", "thompson", "adaptive", "oracle"
COOKS, LAYOUTS, TRIALS = tuple(HABITS), CLASSIC, 32


def kitchen(lab: Lab) -> Findings:
    pairs = [*zip(COOKS, COOKS, strict=True), *zip(COOKS, COOKS[1:] + COOKS[:1], strict=True)]
    teams = [Overcooked(layout=layout, cooks=pair) for layout, pair in product(LAYOUTS, pairs)]
    (played,) = scores(lab, [Case("", teams, TRIALS)], METHODS)
    played = played.reshape(len(METHODS), len(LAYOUTS), 2, len(COOKS), TRIALS)
    # The pairs share a seed, so they are averaged trial by trial: [methods, layouts, trials].
    own, cross = played.mean(axis=3).transpose(2, 0, 1, 3)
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
