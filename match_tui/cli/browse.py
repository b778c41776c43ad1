"""`match-tui browse`: a sweep's results on screen, and its episodes in the debugger."""

import sys
from pathlib import Path

import click

from match_tui.cli.shared import PATH, ascii_option, progress_bar
from match_tui.cli.sweep import print_report


@click.command("browse")
@click.argument("path", metavar="DIR", type=PATH)
@click.option(
    "--sweep",
    metavar="FILE",
    type=PATH,
    help="Your sweep file. The code that it names then runs without a question.",
)
@click.option(
    "--print", "printed", is_flag=True, help="Print the report instead of opening the screen."
)
@ascii_option
def command(path: Path, sweep: Path | None, printed: bool, ascii: bool) -> None:
    """Read a sweep's results, and debug a cell's episodes.

    Pick a cell, and open its worst, median or best episode. A sweep may still be running.
    """
    from match_tui.experiments.sweep.episodes import CellSettings
    from match_tui.experiments.sweep.results import SweepResults

    report = SweepResults.open(path, progress_bar).report
    if printed or not (sys.stdin.isatty() and sys.stdout.isatty()):
        print_report(report, path)
    else:
        from match_tui.ui.browser.app import browse

        browse(report, path, CellSettings(sweep), ascii)
