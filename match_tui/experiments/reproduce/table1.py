"""Table 1 and section 4.2: every Cart Pole listener with every speaker."""

from itertools import product

import numpy as np

from match_tui.core.arrays import Floats
from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.tables import Table
from match_tui.experiments.reproduce.findings import Findings, compare
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.cartpole import Cartpole

TRIALS, PAPER_TRIALS = 500, 100
POLICIES = 1, 2, 3, 4
PAIRS = list(product(POLICIES, POLICIES))  # listener, speaker

ALONE = "22", "203", "484", "498"
GAINS = (
    *("0.97", "79", "201", "262"),
    *("3.9", "0.26", "-18", "6.4"),
    *("106", "12", "7.1", "1.2"),
    *("115", "-16", "-1.6", "-4.6"),
)
PERCENTS = 4, 66, 90, 97, 5, 0.1, -5, 1, 64, 3, 1, 0.2, 60, -3, -0.3, -1

NOTES = (
    f"{TRIALS} episodes a pair. A gain is the score under thompson less that under random,"
    " and the paper's percentages are of the mean of the two.",
    "The paper's means of 355 and 447 can't be reproduced: they are an arithmetic slip. The"
    " authors' script adds the standard deviations to the means and divides by 12. Their own stored"
    " scores, whose differences are Table 1, have the means 285.5 and 332.7.",
    "The gains hang on the critic. The authors' saw 100 episodes of the listener alone, and none of"
    " the states that bad advice leads to: trained again, their code gives a mean of 314. Ours saw"
    " more episodes, with 30% random actions, so its listeners tell good advice from bad sooner.",
)


def table1(lab: Lab) -> Findings:
    alone = _scores(lab, [("none", policy, policy) for policy in POLICIES], first_seed=0)
    random = _scores(lab, [("random", *pair) for pair in PAIRS], first_seed=100)
    learned = _scores(lab, [("thompson", *pair) for pair in PAIRS], first_seed=200)
    gains = learned - random

    rows = [
        *zip((f"P{policy} alone" for policy in POLICIES), ALONE, alone, strict=True),
        ("mean alone", "301", alone.mean(axis=0)),
        ("mean, random", "355", random.mean(axis=0)),
        ("mean, random: authors' stored scores", "285.5", random.mean(axis=0)),
        ("mean, thompson", "447", learned.mean(axis=0)),
        ("mean, thompson: authors' stored scores", "332.7", learned.mean(axis=0)),
        *zip((f"gain, P{a} listens to P{b}" for a, b in PAIRS), GAINS, gains, strict=True),
    ]
    scores = Table(
        "Scores, and the gain in percent",
        ("listener", "speaker", "random", "thompson", "paper's %", "our %"),
        [
            (*pair, a, b, f"{paper:g}", f"{200 * (b - a) / (a + b):z.1f}")
            for pair, a, b, paper in zip(
                PAIRS, random.mean(1), learned.mean(1), PERCENTS, strict=True
            )
        ],
    )
    means = [
        (f"P{a}", f"P{b}", Estimate.of(gain)) for (a, b), gain in zip(PAIRS, gains, strict=True)
    ]
    chart = Chart(
        "heat map", "Gain from learning whom to obey", ("listener", "speaker", "gain"), means
    )
    claims = [compare(*row, PAPER_TRIALS) for row in rows]
    return Findings("Table 1: Cart Pole listener", claims, [scores], [chart], NOTES)


def _scores(lab: Lab, teams: list[tuple[str, int, int]], first_seed: int) -> Floats:
    """[teams, trials]. Each run has a seed of its own, so that their errors are independent."""
    runs = [
        Cartpole(method=method, listener=listener, speaker=speaker, seed=seed)
        for seed, (method, listener, speaker) in enumerate(teams, first_seed)
    ]
    return np.array([result.scores.mean(axis=(1, 2)) for result in lab.trials(runs, TRIALS)])
