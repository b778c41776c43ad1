"""Table 2: the reference world at three levels of noise."""

from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.tables import Table
from match_tui.experiments.reproduce.findings import Report, compare, positive
from match_tui.experiments.reproduce.lab import Lab
from match_tui.experiments.reproduce.reference import (
    GROUPS,
    GROUPS_NOTE,
    PAPER_TRIALS,
    play_groups,
)
from match_tui.scenarios.reference import Reference

NOISES = 0.1, 0.4, 0.8

# A row for each of `GROUPS`. The paper prints -15.51 without its sign.
MEANS = (
    ("-15.47", "-15.51", "-15.91"),
    ("-14.28", "-14.35", "-14.31"),
    ("-13.86", "-14.00", "-14.07"),
    ("-13.12", "-13.24", "-12.89"),
)
DEVIATIONS = {"random": (5.79, 5.73, 5.71), "prior": (5.28, 5.30, 5.00)}

NOTES = (
    GROUPS_NOTE,
    "The paper's indifference to noise can't be reproduced. Noise of 0.8 on directions of length"
    " about 1 must cost something, and it does in the authors' code too, where the fifth episode"
    " falls from -12.0 to -15.4.",
    "At low noise our agents do better than the paper's. They give a command three times the weight"
    " of their own idea, as its text says, where the authors' code weighs them equally. We don't"
    " know why the paper's random row is lower than ours.",
    "In the paper, five episodes of learning beat the priors by about a point at every noise. Here"
    " they clearly do only at the lowest.",
    "The paper's deviations for few-shot play repeat those for prior, so they are left out.",
)


def run(lab: Lab) -> Report:
    # A seed for each level, so that the errors of a difference are independent.
    worlds = [Reference(noise=noise, seed=seed) for seed, noise in enumerate(NOISES)]
    played = dict(zip(NOISES, play_groups(lab, worlds), strict=True))
    teams = {group: {at: played[at][group].mean(axis=1) for at in NOISES} for group in GROUPS}
    claims = [
        compare(f"{group}, noise {noise}", paper, teams[group][noise], PAPER_TRIALS)
        for group, row in zip(GROUPS, MEANS, strict=True)
        for noise, paper in zip(NOISES, row, strict=True)
    ]
    prior, fifth = teams["prior"], teams[GROUPS[-1]]
    claims += [
        compare("prior, noise 0.8 less 0.1", "-0.03", prior[0.8] - prior[0.1], PAPER_TRIALS),
        *(positive(f"fifth less prior, noise {at}", fifth[at] - prior[at]) for at in NOISES),
    ]
    deviations = Table(
        "Standard deviation of an agent's return",
        ("what", "paper", "ours"),
        [
            (f"{group}, noise {noise}", paper, played[noise][group].std(axis=0, ddof=1).mean())
            for group, row in DEVIATIONS.items()
            for noise, paper in zip(NOISES, row, strict=True)
        ],
    )
    drawn = "random", "prior", GROUPS[-1]
    points = [(group, at, Estimate.of(teams[group][at])) for group in drawn for at in NOISES]
    for at, paper in zip(NOISES, MEANS[-1], strict=True):
        points.append(("paper's fifth", at, Estimate(float(paper))))
    columns = "series", "noise", "mean return of an agent"
    chart = Chart("lines", "Return against noise", columns, points)
    return Report("Table 2: reference world", claims, [deviations], [chart], NOTES)
