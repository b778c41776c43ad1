"""The grid: Figure 2 and section 4.3, and the pits that restart of section 5.2."""

from collections.abc import Mapping
from statistics import fmean

from msgspec.structs import replace

from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.tables import Table
from match_tui.experiments.reproduce.findings import Claim, Findings, compare
from match_tui.experiments.reproduce.lab import Lab
from match_tui.play.alone import scores_alone
from match_tui.scenarios.gridworld import Gridworld

TRIALS = 5000  # as in the paper
STRONGER = 1.0  # an experience strength ten times the authors'

WHY_LEARNING_DIFFERS = (
    "The scores with commands can't be matched from what the paper says. It gives no strengths for"
    " this world: we use p = 2 and e = 0.1, and the last table shows how much e matters. The"
    " authors' code also has options that Algorithm 1 lacks and we leave out: two opening pulls of"
    " each arm, and a decay of old evidence. We don't know why its random score differs."
)


def _compare_methods(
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


SLIP = {"none": "-9.3", "random": "-7.7", "thompson": "-4.3"}
SKILLS = {"code's": (0.0, 0.2, 0.7, 1.0), "text's": (0.0, 0.3, 0.8, 1.0)}

SLIP_NOTES = (
    f"{TRIALS:,} episodes a method. With no commands the score can also be solved exactly.",
    "The text's skills of 0, 30, 80 and 100% can't give its score with no commands. The authors'"
    " code has 0, 20, 70 and 100%, which do, so every other row uses those.",
    WHY_LEARNING_DIFFERS,
)


def figure2(lab: Lab) -> Findings:
    claims, table, chart = _compare_methods(lab, Gridworld(skills=SKILLS["code's"]), SLIP)
    for source, skills in SKILLS.items():
        world = Gridworld(skills=skills)
        solved = fmean(scores_alone(world, world.build()))
        claims.append(compare(f"team, none, solved: {source} skills", SLIP["none"], solved))
    return Findings("Figure 2: grid world", claims, [table], [chart], SLIP_NOTES)


RESTART = {"none": "-6.98", "random": "-9.98", "thompson": "-7.2"}

RESTART_NOTES = (
    f"{TRIALS:,} episodes a method, with the skills of the authors' code. The paper gives this as"
    " the case where MATCH does no better than silence.",
    WHY_LEARNING_DIFFERS,
)


def restart(lab: Lab) -> Findings:
    claims, table, chart = _compare_methods(lab, Gridworld(pits="restart"), RESTART)
    return Findings("Section 5.2: pits that restart", claims, [table], [chart], RESTART_NOTES)
