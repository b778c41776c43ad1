"""The base of our Textual apps. Every private name of Textual's that we use is in this file."""

import gc
import sys
from collections.abc import Iterable
from itertools import chain
from typing import Any, TypeVar

from rich.console import RenderableType
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._compositor import ChopsUpdate, LayoutUpdate
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.events import Key
from textual.message import Message
from textual.screen import Screen

from match_tui.ui.terminal.device import Terminal
from match_tui.ui.terminal.driver import TerminalDriver

T = TypeVar("T")


class TerminalApp(App[T]):
    """Draws on a `Terminal`. Headless, as in tests, it is a plain app."""

    ALLOW_SELECT = False  # Textual's selection raises if the click is on a widget that is closing
    ENABLE_COMMAND_PALETTE = False
    # Keys that are sent as Esc and one character, such as Shift-Tab on the Linux console.
    ESCAPE_PAIRS = frozenset(key for key in ANSI_SEQUENCES_KEYS if len(key) == 2) - {"\x1b\x1b"}

    def __init__(self) -> None:
        super().__init__(TerminalDriver, ansi_color=True)
        self.theme, self.animation_level = "ansi-dark", "none"
        self.terminal: Terminal | None = None
        self.failure: BaseException | None = None

    def show(self, terminal: Terminal) -> T | None:
        """Run on an open terminal. Once that is closed, an error is raised, or a signal exits."""
        self.terminal = terminal
        usual = sys.getswitchinterval()
        sys.setswitchinterval(0.001)  # a key passes through several threads, behind a busy one
        gc.freeze()  # so that a full collection skips all that was imported
        try:
            result = self.run()
        finally:
            gc.unfreeze()
            sys.setswitchinterval(usual)
        if self.failure is not None:
            raise self.failure
        if self.return_code:
            sys.exit(self.return_code)
        return result

    def events_of(self, key: str) -> Iterable[Message]:
        """From one character or one whole sequence. A sequence that isn't known gives nothing."""
        return [Key("escape", None)] if key == "\x1b" else XTermParser().feed(key)

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        if self.terminal is None:
            return super()._display(screen, renderable)
        if isinstance(renderable, LayoutUpdate):
            self.terminal.show(map(chain.from_iterable, renderable.strips))
        elif isinstance(renderable, ChopsUpdate):
            with self.terminal.link.drawing() as display:
                for y, row in enumerate(renderable.chops):
                    for x, strip in row.items():
                        display.draw(x, y, strip or ())
        return None

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print the error with every variable, a user's data among them."""
        if self.terminal is None:
            return super()._handle_exception(error)
        self.failure = self.failure or error
        return self.panic()
