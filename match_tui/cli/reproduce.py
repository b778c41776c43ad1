"""`match-tui reproduce`: the paper's numbers beside ours."""

import os
from pathlib import Path

import click
from rich.text import Text

from match_tui.cli.shared import progress_bar
from match_tui.experiments.report.figures import PLOTS_HINT, can_plot
from match_tui.experiments.report.tables import Table
from match_tui.experiments.report.terminal import show
from match_tui.experiments.reproduce import EXPERIMENTS, choose, reproduce
from match_tui.experiments.reproduce.findings import RULE, claim_files
from match_tui.experiments.reproduce.lab import Lab
from match_tui.experiments.workers import count_workers
from match_tui.files import Outputs


@click.command("reproduce", epilog=f"EXPERIMENT is one of {', '.join(EXPERIMENTS)}.")
@click.argument("experiment", default="all")
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also write CSV, Markdown and, with the extra `plots`, figures.",
)
@click.option("--seed", metavar="N", default=0, type=click.IntRange(0), help="Seed of all trials.")
@click.option(
    "--jobs",
    metavar="J",
    default=min(os.cpu_count() or 1, 4),
    help="Worker processes. The default is one per core, up to 4.",
)
def command(experiment: str, out: Path | None, seed: int, jobs: int) -> None:
    """Run the paper's experiments, and compare the results.

    With no EXPERIMENT, it runs all of the paper's.
    """
    names, lab, rows = choose(experiment), Lab(seed, count_workers(jobs), progress_bar), []
    outputs = Outputs(out, "reproduce", seed) if out else None
    if outputs:
        claim_files(outputs, names)
    for name in names:
        findings = reproduce(name, lab)
        title = Text(findings.title, "bold reverse")
        show(title, *findings.charts, *findings.verdicts, *findings.tables, *findings.notes)
        click.echo()
        if outputs:
            findings.save(outputs, name)
        agreed = sum(claim.agrees for claim in findings.claims)
        rows.append((name, findings.title, agreed, len(findings.claims)))
    show(
        *[Table("Summary", ("experiment", "what", "agree", "of"), rows)] * (len(rows) > 1),
        *[RULE] * any(claims for *_, claims in rows),
        *[f"Written to {out}"] * bool(out),
        *[PLOTS_HINT] * bool(out and not can_plot()),
    )
