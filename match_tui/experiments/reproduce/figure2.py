"""Figure 2 and section 4.3: four agents of unequal skill on the grid."""

from statistics import fmean

from match_tui.experiments.reproduce.findings import Report, compare
from match_tui.experiments.reproduce.grid import TRIALS, WHY_LEARNING_DIFFERS, compare_methods
from match_tui.experiments.reproduce.lab import Lab
from match_tui.play.alone import scores_alone
from match_tui.scenarios.gridworld import Gridworld

PAPER = {"none": "-9.3", "random": "-7.7", "thompson": "-4.3"}
SKILLS = {"code's": (0.0, 0.2, 0.7, 1.0), "text's": (0.0, 0.3, 0.8, 1.0)}

NOTES = (
    f"{TRIALS:,} episodes a method. With no commands the score can also be solved exactly.",
    "The text's skills of 0, 30, 80 and 100% can't give its score with no commands. The authors'"
    " code has 0, 20, 70 and 100%, which do, so every other row uses those.",
    WHY_LEARNING_DIFFERS,
)


def run(lab: Lab) -> Report:
    claims, table, chart = compare_methods(lab, Gridworld(skills=SKILLS["code's"]), PAPER)
    for source, skills in SKILLS.items():
        world = Gridworld(skills=skills)
        solved = fmean(scores_alone(world, world.build()))
        claims.append(compare(f"team, none, solved: {source} skills", PAPER["none"], solved))
    return Report("Figure 2: grid world", claims, [table], [chart], NOTES)
