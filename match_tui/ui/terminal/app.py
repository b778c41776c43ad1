"""The base of our Textual apps. Every private name of Textual's that we use is in this file."""

import gc
import sys
from collections.abc import Iterable
from itertools import chain
from typing import Any, TypeVar

from rich.color import ColorSystem
from rich.console import COLOR_SYSTEMS, RenderableType
from textual._compositor import ChopsUpdate, LayoutUpdate
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.events import Key
from textual.message import Message
from textual.screen import Screen

from match_tui.ascii import wants_ascii
from match_tui.ui.terminal.display import Display
from match_tui.ui.terminal.driver import TerminalDriver
from match_tui.ui.terminal.link import Link

T = TypeVar("T")


class TerminalApp(App[T]):
    """Draws through a `Link`. Headless, as in tests, it is a plain app."""

    ALLOW_SELECT = False  # Textual's selection raises if the click is on a widget that is closing
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, ascii: bool = False) -> None:
        super().__init__(TerminalDriver, ansi_color=True)
        self.theme, self.animation_level = "ansi-dark", "none"
        self.ascii = wants_ascii(ascii)
        colours = COLOR_SYSTEMS.get(self.console.color_system or "", ColorSystem.STANDARD)
        self.display_buffer = Display(self.ascii, colours)
        self.link: Link | None = None  # the driver's
        self.failure: BaseException | None = None

    def show(self) -> T | None:
        """Its result. Once the terminal is restored, an error is raised, or a signal exits."""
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
        if self.link is None:
            return super()._display(screen, renderable)
        with self.link.drawing() as display:
            if isinstance(renderable, LayoutUpdate):
                for y, strips in enumerate(renderable.strips):
                    display.draw(0, y, chain(*strips))
            elif isinstance(renderable, ChopsUpdate):
                for y, row in enumerate(renderable.chops):
                    for x, strip in row.items():
                        display.draw(x, y, strip or ())
        return None

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print the error with every variable, a user's data among them."""
        if self.link is None:
            return super()._handle_exception(error)
        self.failure = self.failure or error
        return self.panic()
