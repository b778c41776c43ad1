"""Table 3: the reference world with a malicious agent, under both readings of it."""

from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart
from match_tui.experiments.reproduce.findings import Report, compare
from match_tui.experiments.reproduce.lab import Lab
from match_tui.experiments.reproduce.reference import (
    GROUPS,
    GROUPS_NOTE,
    PAPER_TRIALS,
    play_groups,
)
from match_tui.scenarios.reference import Reference

READINGS = {"defies": Reference(malicious=True), "obeys": Reference(malicious_obeys=True)}
AGENTS = "good 1", "good 2", "malicious"

# A row for each of `GROUPS`.
MEANS = (
    ("-21.20", "-21.26", "-32.43"),
    ("-20.46", "-21.01", "-27.18"),
    ("-21.47", "-21.12", "-27.28"),
    ("-21.44", "-20.63", "-24.44"),
)

NOTES = (
    GROUPS_NOTE,
    "Table 3 can't be reproduced with a malicious agent that never obeys ('defies', --malicious):"
    " it flees, and half of every reward is shared. The good agents' scores come out only if it"
    " follows commands like anyone else ('obeys', --malicious-obeys). Its own score is then better"
    " than the paper's in all but the random row, so neither reading gives the whole table.",
    "Under both readings MATCH does little for the good agents, as the paper reports.",
)


def run(lab: Lab) -> Report:
    claims, bars = [], []
    for reading, played in zip(READINGS, play_groups(lab, list(READINGS.values())), strict=True):
        for group, row in zip(GROUPS, MEANS, strict=True):
            scores = played[group].T
            claims += [
                compare(f"{reading}: {group}, {agent}", paper, ours, PAPER_TRIALS)
                for agent, paper, ours in zip(AGENTS, row, scores, strict=True)
            ]
            bars.append((reading, group, Estimate.of(scores[0])))
    bars += [
        ("paper", group, Estimate(float(row[0]))) for group, row in zip(GROUPS, MEANS, strict=True)
    ]
    columns = "group", "label", "mean return of agent 1"
    chart = Chart("bars", "A good agent beside a malicious one", columns, bars)
    return Report("Table 3: a malicious agent", claims, charts=[chart], notes=NOTES)
