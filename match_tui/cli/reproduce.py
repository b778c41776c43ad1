"""`match-tui reproduce`: the paper's numbers beside ours."""

import os
from pathlib import Path

import click

from match_tui.cli.progress import progress_bar
from match_tui.experiments.reproduce import EXPERIMENTS, choose, reproduce
from match_tui.experiments.reproduce.lab import Lab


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
    type=click.IntRange(1, 1024),
    help="Worker processes; by default one a core, up to 4.",
)
def command(experiment: str, out: Path | None, seed: int, jobs: int) -> None:
    """Run the paper's experiments, and compare the results.

    With no EXPERIMENT, it runs all of the paper's.
    """
    from rich.text import Text

    from match_tui.experiments.report.figures import PLOTS_HINT, can_plot
    from match_tui.experiments.report.tables import shown
    from match_tui.experiments.report.terminal import Drawn, plain_console, print_table
    from match_tui.experiments.reproduce.output import RULE, save, show, summary
    from match_tui.files import prepare_folder

    names, console, reports = choose(experiment), plain_console(), {}
    if out:
        prepare_folder(out)
    for name in names:
        reports[name] = reproduce(name, Lab(seed, jobs, progress_bar))
        show(console, reports[name])
        if out:
            save(out, name, reports[name])
    if len(reports) > 1:
        print_table(console, summary(reports))
    closing = [RULE] if any(report.claims for report in reports.values()) else []
    if out:
        closing += [f"Written to {shown(str(out))}", *([] if can_plot() else [PLOTS_HINT])]
    for line in closing:
        console.print(Drawn(Text(line)))
