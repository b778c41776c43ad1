"""Equation 2: how often each arm of a listening bandit is pulled, if targets are uniform."""

from match_tui.core.arrays import Floats
from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.tables import Table
from match_tui.experiments.reproduce.findings import Findings, compare
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.base import Settings
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.team import start_loop

TRIALS = 20_000
PAPER = {3: "0.235", 4: "0.170", 5: "0.134", 6: "0.111", 7: "0.094", 8: "0.082"}

NOTES = (
    "Under uniform targets the sum in equation 2 comes to (1 - (1 - 1/n)^n) / n. The simulation"
    f" counts the commands in one step of {TRIALS:,} episodes under the method random.",
    "For four agents the formula gives 0.1709, so the paper's 0.170 is a slip in rounding.",
    "Equation 2 counts an agent that commands itself, which section 5.1 then treats as no command."
    " The rate at which bandits really learn is lower: (1 - (1 - 1/n)^(n-1)) / n.",
)


def pulls_per_arm(agents: int, speakers: int) -> float:
    """The chance that some of `speakers` picks a given listener, shared among its arms."""
    return (1 - (1 - 1 / agents) ** speakers) / agents


def equation2(lab: Lab) -> Findings:
    runs = [Gridworld(method="random", skills=(0.0,) * agents) for agents in PAPER]
    claims, counted, learned, rows = [], [], [], []
    for (n, paper), (every, teammates) in zip(PAPER.items(), lab.each(simulate, runs), strict=True):
        claims += [
            compare(f"{n} agents, formula", paper, pulls_per_arm(n, n)),
            compare(f"{n} agents, simulated", paper, every),
        ]
        counted.append(("equation 2", n, Estimate.of(every)))
        learned.append(("teammates' commands only", n, Estimate.of(teammates)))
        rows.append((n, pulls_per_arm(n, n - 1), Estimate.of(teammates)))
    table = Table("Counting teammates' commands only", ("agents", "formula", "simulated"), rows)
    columns = "series", "agents", "pulls of an arm in a step"
    chart = Chart("lines", "Samples against team size", columns, counted + learned)
    return Findings("Equation 2: samples for each listening arm", claims, [table], [chart], NOTES)


def simulate(settings: Settings) -> tuple[Floats, Floats]:
    """Pulls of each arm in each trial, with and without the commands to oneself."""
    sent = start_loop(settings.build(), settings, TRIALS).propose().mail.sent
    by_teammate, by_itself = sent.any(axis=0), ~sent.any(axis=1)
    arms = len(sent) ** 2
    return (by_teammate | by_itself).sum(axis=0) / arms, by_teammate.sum(axis=0) / arms
