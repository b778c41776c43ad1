"""What the two experiments on the grid share: silence, random commands and MATCH, compared."""

from collections.abc import Mapping

from msgspec.structs import replace

from match_tui.experiments.report.charts import Bar, Bars
from match_tui.experiments.report.tables import Table
from match_tui.experiments.reproduce.findings import Claim, Estimate, compare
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
) -> tuple[list[Claim], Table, Bars]:
    """`paper` has the team's mean for each method, with thompson last."""
    runs = [replace(world, method=method) for method in paper]
    *results, stronger = lab.trials(
        [*runs, replace(runs[-1], experience_strength=STRONGER)], TRIALS
    )
    claims = [
        compare(f"team, {result.method}", printed, Estimate.of_team(result, TRIALS), TRIALS)
        for printed, result in zip(paper.values(), results, strict=True)
    ]
    bars = [
        Bar(f"skill {skill:.0%}", result.agent_means[seat], result.agent_ci95[seat], result.method)
        for result in results
        for seat, skill in enumerate(world.skills)
    ]
    strengths = (
        ("0.1", claims[-1].ours),
        (f"{STRONGER:g}", Estimate.of_team(stronger, TRIALS)),
    )
    table = Table(
        "Thompson at two experience strengths",
        ("e", "team", "95% from", "to"),
        [(name, team.mean, *team.interval) for name, team in strengths],
    )
    return claims, table, Bars("Each agent's score", "mean discounted score", bars)
