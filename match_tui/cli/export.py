"""`match-tui export`: a trace as CSV."""

import sys
from itertools import chain
from pathlib import Path

import click

from match_tui.cli.shared import PATH
from match_tui.files import Outputs, write_rows
from match_tui.traces import Trace
from match_tui.traces.folder import locate
from match_tui.traces.tables import TABLES, tabulate


@click.command("export")
@click.argument("name", metavar="[TRACE]", required=False)
@click.option(
    "--table",
    type=click.Choice(list(TABLES)),
    default="agents",
    help="agents (the default) has a row for each step and agent. "
    "pairs has a row for each step, speaker and listener.",
)
@click.option("--out", metavar="FILE", type=PATH, help="Write to this file.")
def command(name: str | None, table: str, out: Path | None) -> None:
    """Print a recorded game as CSV. The default is the last game played."""
    path = locate(name)
    with Trace.open(path) as trace:
        columns, rows = tabulate(trace.header.stage, trace, table)
        if out is None:
            with open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False) as stdout:
                write_rows(stdout, chain([columns], rows))
        else:
            Outputs(out.parent, "export", path.resolve(), table).write_csv(out.name, columns, rows)
