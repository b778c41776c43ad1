"""Our own method: its scores, what each ingredient earns, and how it stands up to stress."""

from match_tui.experiments.reproduce.adaptive import ablation, held_out, probes, scores
from match_tui.experiments.reproduce.findings import Report
from match_tui.experiments.reproduce.lab import Lab


def run(lab: Lab) -> Report:
    parts = scores, held_out, probes, ablation
    return Report(
        "adaptive: one setting for every world",
        tables=[table for part in parts for table in part.tables(lab)],
        notes=[part.NOTE for part in parts],
    )
