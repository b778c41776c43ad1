"""`match-tui sweep` plays a grid of settings into a folder, and `match-tui browse` shows it."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from match_tui.cli.shared import PATH, ascii_option, out_option, prints_to_stderr, progress_bar, say
from match_tui.text import printable

if TYPE_CHECKING:
    from match_tui.experiments.sweep.report import SweepReport

CHARTS = 4  # of each kind, in the terminal

EXAMPLE = """\b
FILE is TOML. Fix options of `run` above [grid], and vary them below it:
  scenario = "cartpole"
  episodes = 200
  [grid]
  method = ["random", "thompson"]
  seed = [0, 1, 2]
  cross_play = [1, 2, 3, 4]
"""


@click.command("sweep", epilog=EXAMPLE)
@click.argument("file", type=PATH)
@out_option
@click.option("--jobs", metavar="N", default=-1, help="Worker processes, or -1 for one per core.")
@click.option("--cluster", metavar="ADDRESS", help="Play on this Dask scheduler's workers.")
def sweep(file: Path, out: Path, jobs: int, cluster: str | None) -> None:
    """Play a grid of settings, and report it."""
    if jobs != -1 and cluster:
        raise click.UsageError("give --jobs or --cluster, not both; a cluster has its own workers")
    from match_tui.experiments.report.figures import PLOTS_HINT, can_plot
    from match_tui.experiments.sweep.folder import SweepFolder
    from match_tui.experiments.sweep.runner import SweepRun
    from match_tui.experiments.workers import count_workers

    workers = count_workers(jobs) if cluster is None else cluster
    try:
        with prints_to_stderr():
            run = SweepRun(file, SweepFolder(out), workers, progress_bar, _tell)
            report = run.finish()
    except KeyboardInterrupt:
        _tell("Stopped. Run the same command again to go on from the finished shards.")
        sys.exit(130)
    _print_report(report, out)
    trusted = ["--sweep", str(file)] if run.runs_code else []
    say(f"\nThe whole report is {out / 'report.md'}, beside its CSV files.")
    if not can_plot():
        click.echo(PLOTS_HINT)
    say("Open its episodes: " + shlex.join(["match-tui", "browse", str(out), *trusted]))
    if report.summary.missing:
        sys.exit(1)


@click.command("browse")
@click.argument("path", metavar="DIR", type=PATH)
@click.option(
    "--sweep",
    "file",
    metavar="FILE",
    type=PATH,
    help="Your sweep file. The code that it names then runs without a question.",
)
@click.option(
    "--print", "printed", is_flag=True, help="Print the report instead of opening the screen."
)
@ascii_option
def browse(path: Path, file: Path | None, printed: bool, ascii: bool) -> None:
    """Read a sweep's results, and debug a cell's episodes.

    Pick a cell, and open its worst, median or best episode. A sweep may still be running.
    """
    from match_tui.experiments.sweep.episodes import CellSettings
    from match_tui.experiments.sweep.results import SweepResults

    report = SweepResults.open(path, progress_bar).report
    if printed or not (sys.stdin.isatty() and sys.stdout.isatty()):
        _print_report(report, path)
    else:
        from match_tui.ui.browser import app

        app.browse(report, path, CellSettings(file), ascii)


def _print_report(report: SweepReport, folder: Path) -> None:
    from match_tui.experiments.report.terminal import show
    from match_tui.experiments.sweep.report import ROWS

    show(report.headline, *report.charts(CHARTS).values(), *report.parts(ROWS, folder))


def _tell(news: str) -> None:
    print(printable(news), file=sys.stderr)  # a progress bar takes over `sys.stderr`
