"""Section 5.2: pits that send an agent back to the start, where one bad command costs most."""

from match_tui.experiments.reproduce.findings import Report
from match_tui.experiments.reproduce.grid import TRIALS, WHY_LEARNING_DIFFERS, compare_methods
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.gridworld import Gridworld

PAPER = {"none": "-6.98", "random": "-9.98", "thompson": "-7.2"}

NOTES = (
    f"{TRIALS:,} episodes a method, with the skills of the authors' code. The paper gives this as"
    " the case where MATCH does no better than silence.",
    WHY_LEARNING_DIFFERS,
)


def run(lab: Lab) -> Report:
    claims, table, chart = compare_methods(lab, Gridworld(pits="restart"), PAPER)
    return Report("Section 5.2: pits that restart", claims, [table], [chart], NOTES)
