"""What several commands share: common options, a progress bar, and a clean stdout."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import click

from match_tui.core.errors import UserError
from match_tui.text import printable

PATH = click.Path(path_type=Path)

ascii_option = click.option("--ascii", is_flag=True, help="Draw with ASCII only.")
out_option = click.option(
    "--out",
    required=True,
    metavar="DIR",
    type=PATH,
    help="The folder for the data. Run the same command again to resume.",
)


def once(context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    """Refuses a repeated option, of which click would silently keep the last value."""
    if len(set(values)) > 1:
        raise UserError(f"{option.opts[0]} can be given only once")
    return values[0] if values else None


def say(text: str) -> None:
    """Print a line that may hold users' text, such as a path."""
    click.echo(printable(text))


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Draws on stderr, if that is a terminal. Yields a function that takes the amount just done."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # A shard can take minutes, so the time left is judged from the last hour.
    with Progress(
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=3600,
    ) as bar:
        yield partial(bar.advance, bar.add_task(escape(printable(label)), total=total))


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    """Keeps what users' code prints out of a command's own output.

    It redirects the descriptor too, so it holds for C libraries and for workers started inside.
    """
    sys.stdout.flush()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
        os.dup2(stdout, 1)
        os.close(stdout)
