"""`match-tui recordings` lists and removes recorded games, and `match-tui export` prints one."""

import sys
import time
from itertools import chain
from pathlib import Path

import click

from match_tui.cli.shared import PATH, say
from match_tui.core.errors import UserError
from match_tui.files import Outputs, write_rows
from match_tui.traces import Trace, TraceError
from match_tui.traces.folder import data_folder, find_recording, in_use, locate, recordings
from match_tui.traces.index import index_file
from match_tui.traces.tables import TABLES, tabulate

DAY_SECONDS = 24 * 60 * 60
UNREADABLE = "can't be read"


@click.group("recordings", invoke_without_command=True)
@click.pass_context
def group(context: click.Context) -> None:
    """List or remove recorded games.

    To record none, pass --no-record to a game, or set MATCH_TUI_NO_RECORD=1.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_recordings)


@group.command("list")
def list_recordings() -> None:
    """List the recordings and their sizes, the oldest first."""
    paths = recordings()
    width = max((len(path.stem) for path in paths), default=0)
    for path in paths:
        say(f"{path.stem:{width}}  {_size([path]):>9}  {_describe(path)}")
    say(f"{_count(paths)}, {_size(paths)}, in {data_folder()}")


@group.command()
@click.argument("names", nargs=-1)
@click.option(
    "--older-than", type=click.IntRange(0), metavar="DAYS", help="Remove those older than this."
)
@click.option("--all", "everything", is_flag=True, help="Remove every recording.")
def remove(names: tuple[str, ...], older_than: int | None, everything: bool) -> None:
    """Remove recordings by name, by age, or all."""
    if bool(names) + (older_than is not None) + everything != 1:
        raise UserError("give one of: the recordings' names, --older-than DAYS, --all")
    paths = [*dict.fromkeys(map(_named, names))] or recordings()
    if older_than is not None:
        now = time.time()
        paths = [path for path in paths if now - path.stat().st_mtime > older_than * DAY_SECONDS]
    try:
        paths = [path for path in paths if _may_remove(path, named=bool(names))]
        freed = _size(paths)
        for path in paths:
            path.unlink()
    except OSError as error:
        raise UserError(f"can't remove {str(error.filename)!r}: {error.strerror}") from None
    click.echo(f"Removed {_count(paths)}, {freed}")


@click.command("export")
@click.argument("name", metavar="[TRACE]", required=False)
@click.option(
    "--table",
    type=click.Choice(list(TABLES)),
    default="agents",
    help="agents has a row for each step and agent; pairs, for each step, speaker and listener.",
)
@click.option("--out", metavar="FILE", type=PATH, help="Write to this file.")
def export(name: str | None, table: str, out: Path | None) -> None:
    """Print a recorded game as CSV. The default is the last game played."""
    path = locate(name)
    with Trace.open(path) as trace:
        columns, rows = tabulate(trace.header.stage, trace, table)
        if out is None:
            with open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False) as stdout:
                write_rows(stdout, chain([columns], rows))
        else:
            Outputs(out.parent, "export", path.resolve(), table).write_csv(out.name, columns, rows)


def _may_remove(path: Path, named: bool) -> bool:
    if in_use(path):
        reason = "its game is still running"
    elif not named and _describe(path) == UNREADABLE:
        reason = "it can't be read as a trace; give its name to remove it"
    else:
        return True
    say(f"Kept {path.stem}: {reason}")
    return False


def _named(name: str) -> Path:
    if (path := find_recording(name)) is None:
        raise UserError(f"no recording is named {name!r}; `match-tui recordings` lists them")
    return path


def _describe(path: Path) -> str:
    try:
        header = index_file(path, header_only=True).header
    except TraceError:
        return UNREADABLE
    method = str(header.settings.get("method")).partition("\n")[0][:30]
    return f"{len(header.stage.seats)} seats, {method}, seed {header.seed}"


def _count(paths: list[Path]) -> str:
    return f"{len(paths):,} recording{'s' * (len(paths) != 1)}"


def _size(paths: list[Path]) -> str:
    from rich.filesize import decimal

    return decimal(sum(path.stat().st_size for path in paths))
