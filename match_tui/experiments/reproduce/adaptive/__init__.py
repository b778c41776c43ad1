"""Our own method: on real tasks, in the built-in worlds, under stress, and with parts left out."""

from match_tui.experiments.reproduce.adaptive import maps, probes, teams, worlds
from match_tui.experiments.reproduce.findings import Report
from match_tui.experiments.reproduce.lab import Lab


def run(lab: Lab) -> Report:
    parts = teams, worlds, maps, probes
    return Report(
        "adaptive: one setting for every world",
        tables=[table for part in parts for table in part.tables(lab)],
        notes=[part.NOTE for part in parts],
    )
