"""`match-tui sweep`: a grid of settings, played into a folder, and its report."""

import shlex
import sys
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from match_tui.cli.progress import progress_bar
from match_tui.cli.stdout import prints_to_stderr
from match_tui.text import printable

if TYPE_CHECKING:
    from match_tui.experiments.sweep.report import Report

# What the terminal gets; the folder has all of it.
ROWS, CHARTS = 48, 4

EXAMPLE = """\b
FILE is TOML. Any option of `run` may be fixed above [grid], or listed below it:
  scenario = "cartpole"
  episodes = 200
  [grid]
  method = ["random", "thompson"]
  seed = [0, 1, 2]
  cross_play = [1, 2, 3, 4]
"""


@click.command("sweep", epilog=EXAMPLE)
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--out",
    required=True,
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The folder for results. The same command goes on from what it holds.",
)
@click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(1, 1024),
    help="Worker processes.  [default: all cores]",
)
@click.option("--cluster", metavar="ADDRESS", help="Play on this Dask scheduler's workers.")
def command(file: Path, out: Path, jobs: int | None, cluster: str | None) -> None:
    """Play a grid of settings, and report it."""
    if jobs and cluster:
        raise click.UsageError("--jobs is for this machine; a --cluster has its own workers")
    from match_tui.experiments.report.figures import PLOTS_HINT, can_plot
    from match_tui.experiments.sweep import engines
    from match_tui.experiments.sweep.folder import Folder
    from match_tui.experiments.sweep.plan import make_plan
    from match_tui.experiments.sweep.report import Report
    from match_tui.experiments.sweep.runner import run_sweep

    if cluster is None:
        engine = partial(engines.on_this_machine, jobs=jobs)
    else:
        engine = partial(engines.on_cluster, address=cluster, tell=_tell)
    try:
        with prints_to_stderr():
            plan = make_plan(file, progress_bar)
            summary = run_sweep(plan, Folder(out), engine, progress_bar, _tell)
    except KeyboardInterrupt:
        _tell("Stopped. The same command goes on from the finished shards.")
        sys.exit(130)
    print_report(Report(plan.study, summary), out)
    click.echo(printable(f"The whole report is {out / 'report.md'}, beside its CSV files."))
    if not can_plot():
        click.echo(PLOTS_HINT)
    again = ["--sweep", str(file)] if plan.runs_code else []
    click.echo(
        printable(f"Open its episodes: {shlex.join(['match-tui', 'browse', str(out), *again])}")
    )
    if summary.missing:
        sys.exit(1)


def print_report(report: "Report", folder: Path) -> None:
    from match_tui.experiments.report.terminal import fits, plain_console, print_chart, print_table
    from match_tui.experiments.sweep.folder import Folder
    from match_tui.experiments.sweep.report import AVERAGES

    console, study, summary = plain_console(), report.study, report.summary
    if not console.is_terminal:
        console.width = 200  # a log needn't fold its tables
    console.print(f"{report.headline}\n")
    scores = [report.scores(ROWS)]
    if not fits(console, scores[0]):
        scores = [report.scores(ROWS, [name]) for name in AVERAGES]
    for table, rows, file in (
        *((table, len(study.cells), "cells.csv") for table in scores),
        (report.differences(ROWS), len(summary.differences), "differences.csv"),
    ):
        if rows:
            print_table(console, table)
        if rows > ROWS:
            console.print(f"{rows - ROWS:,} more rows are in {file}\n")
    for _, chart in report.charts(CHARTS):
        print_chart(console, chart)
    for line, cell in islice(report.failures(), ROWS):
        click.echo(printable(f"{line} (see {Folder(folder).error_file(cell.key)})"))


def _tell(news: str) -> None:
    print(printable(news), file=sys.stderr)  # a progress bar takes over `sys.stderr`
