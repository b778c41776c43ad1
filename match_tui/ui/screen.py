"""Shows a game on this terminal. Importing this imports neither Textual nor any scenario."""

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from match_tui.core.errors import UserError
from match_tui.play.wire import SocketConnection
from match_tui.startup import importing
from match_tui.ui.controller import Controller
from match_tui.ui.state import UiState

if TYPE_CHECKING:
    from match_tui.ui.app import Content
    from match_tui.ui.terminal.device import Terminal

QUICK_START = 0.1  # seconds to wait for the game, before a note that it is loading


def join_game(
    path: Path,
    seat: int | None = None,
    *,
    watch: bool = False,
    visitor: bool = False,
    ascii: bool = False,
) -> None:
    """Show the game that is hosted at the socket `path`, until the person quits.

    `seat` counts from 0, and by default is the first that is free. Whoever held that seat through
    the socket loses it, so a person can always come back. With `watch`, the person is a spectator.
    A `visitor` is shown no name of a file and no way to join. Raises `UserError` if the game
    turns the viewer away, or ends.
    """
    if not (os.isatty(0) and os.isatty(1)):
        raise UserError("the screen needs a terminal; over SSH, use `ssh -t`")
    with importing():
        from match_tui.ui.terminal.device import Terminal

    with closing(SocketConnection(path, seat, watch, visitor)) as connection:
        controller = Controller(connection, UiState())
        connection.begun.wait(QUICK_START)
        controller.work()  # raises a refusal before the terminal is taken over
        with Terminal(ascii) as terminal:
            show(controller, terminal)


def show(content: Content, terminal: Terminal) -> None:
    """The first frame goes out before Textual is imported, which takes about as long again."""
    ui = content.ui
    ui.ascii, ui.colour = terminal.ascii, terminal.colour
    ui.size = terminal.size
    content.work()
    terminal.show(content.draw().rows())
    with importing():
        from match_tui.ui.app import MatchApp

    MatchApp(content).show(terminal)
