"""Section 5.3: fifty episodes beside a malicious agent, with the bandits kept."""

import numpy as np
from msgspec.structs import replace

from match_tui.core.arrays import Floats
from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart
from match_tui.experiments.reproduce.findings import Report, compare
from match_tui.experiments.reproduce.lab import Lab
from match_tui.experiments.reproduce.reference import PAPER_TRIALS
from match_tui.experiments.reproduce.table3 import READINGS
from match_tui.scenarios.base import Settings
from match_tui.scenarios.team import start_shots

TRIALS, SHOTS = 1000, 50
MALICIOUS = 2

NOTES = (
    f"{TRIALS:,} trials of {SHOTS} episodes under thompson, for both readings of the malicious"
    " agent. The paper says that the team gains about 5 points, and that each agent learns the"
    " right relationships: here, that a good agent rates the other above the malicious one.",
    "What is learned hangs on the critic, and the paper doesn't say what its own was trained on."
    " Ours saw only honest teams. An agent's inbox is all that tells it where its goal lies, so"
    " the critic believes the malicious commands too.",
)


def run(lab: Lab) -> Report:
    runs = [replace(world, method="thompson") for world in READINGS.values()]
    claims, points = [], []
    for reading, (team, right) in zip(READINGS, lab.each(many_shots, runs), strict=True):
        gain = team[-1] - team[0]
        claims += [
            compare(f"{reading}: team's gain by episode {SHOTS}", "5", gain, PAPER_TRIALS),
            compare(f"{reading}: share who judge rightly", "1.0", right, PAPER_TRIALS),
        ]
        points += [(reading, shot, Estimate.of(trials)) for shot, trials in enumerate(team, 1)]
    columns = "series", "episode", "mean return of an agent"
    chart = Chart("lines", "The team over fifty episodes", columns, points)
    return Report("Section 5.3: fifty episodes", claims, charts=[chart], notes=NOTES)


def many_shots(settings: Settings) -> tuple[Floats, Floats]:
    """The team's scores, [shots, trials], and the share of good agents who end up right."""
    team = []
    for loop in start_shots(settings.build(), settings, SHOTS, TRIALS):
        loop.run()
        team.append(loop.scores.mean(axis=0))
    right = []
    for seat, friend in ((0, 1), (1, 0)):
        rating, _ = loop.minds[seat].incoming.estimate(
            loop.beliefs[seat].incoming, loop.prior(None, seat)
        )
        right.append(rating[friend] > rating[MALICIOUS])
    return np.array(team), np.mean(right, axis=0)
