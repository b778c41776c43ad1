"""What the two experiments on the grid share: silence, random commands and MATCH, compared."""

from collections.abc import Mapping

from msgspec.structs import replace

from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.tables import Table
from match_tui.experiments.reproduce.findings import Claim, compare
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.gridworld import Gridworld

TRIALS = 5000  # as in the paper
STRONGER = 1.0  # an experience strength ten times the authors'

WHY_LEARNING_DIFFERS = (
    "The scores with commands can't be matched from what the paper says. It gives no strengths for"
    " this world: we use p = 2 and e = 0.1, and the last table shows how much e matters. The"
    " authors' code also has options that Algorithm 1 lacks and we leave out: two opening pulls of"
    " each arm, and a decay of old evidence. We don't know why its random score differs."
)


def compare_methods(
    lab: Lab, world: Gridworld, paper: Mapping[str, str]
) -> tuple[list[Claim], Table, Chart]:
    """`paper` has the team's mean for each method, with thompson last."""
    runs = [replace(world, method=method) for method in paper]
    runs.append(replace(runs[-1], experience_strength=STRONGER))
    *played, stronger = (result.scores[:, 0] for result in lab.trials(runs, TRIALS))
    claims, bars = [], []
    for (method, printed), scores in zip(paper.items(), played, strict=True):
        claims.append(compare(f"team, {method}", printed, scores.mean(axis=1), TRIALS))
        for skill, trials in zip(world.skills, scores.T, strict=True):
            bars.append((method, f"skill {skill:.0%}", Estimate.of(trials)))
    rows = ("0.1", claims[-1].ours), (f"{STRONGER:g}", Estimate.of(stronger.mean(axis=1)))
    table = Table("Thompson at two experience strengths", ("e", "team"), rows)
    columns = "group", "label", "mean discounted score"
    return claims, table, Chart("bars", "Each agent's score", columns, bars)
