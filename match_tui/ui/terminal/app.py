"""The base of our Textual apps, and the driver that brings them a terminal's keys and signals.

Every private name of Textual's that we use is in this file.
"""

import asyncio
import gc
import os
import re
import sys
from codecs import getincrementaldecoder
from copy import copy
from functools import lru_cache
from itertools import chain
from signal import SIGHUP, SIGSTOP, SIGTSTP, SIGWINCH
from threading import Thread, Timer
from typing import Any

from rich.console import RenderableType
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._compositor import ChopsUpdate, LayoutUpdate
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.driver import Driver
from textual.events import Key, Resize
from textual.message import Message
from textual.screen import Screen

from match_tui.ui.terminal.device import Terminal
from match_tui.ui.terminal.link import PATIENCE_SECONDS, RECEIPT

ESCAPE_SECONDS = 0.05  # to wait for the rest of an escape sequence
# The second is from a Cyrillic layout, if another program has left kitty's key protocol on.
CTRL_C = ("\x03", "\x1b[1089;5u", "\x1b[99;5u")
CTRL_L, CTRL_Z = "\x0c", "\x1a"
FOCUS_IN, FOCUS_OUT = "\x1b[I", "\x1b[O"

_KEY = re.compile(
    r"""\x1b\[200~.*?\x1b\[201~            # a paste
      | \x1b\[M...                        # a click, in the old protocol
      | \x1b\[\?[\d;]*\$y                 # the report of a mode
      | \x1b\[[\d;:<?]*[A-Za-z~^$@]       # most keys; rxvt ends some in ^, $ or @
      | \x1b(?:\[\[|O)[A-Za-z]            # function keys, and the application keypad
      | .""",
    re.DOTALL | re.VERBOSE,
)
_UNFINISHED = re.compile(
    r"\x1b(?:\[200~(?!.*\x1b\[201~).*|\[M.{0,2}|\[\[|\[[\d;:<?]*|O)?\Z", re.DOTALL
)


class TerminalApp[T](App[T]):
    """Draws on a `Terminal`. Headless, as in tests, it is a plain app."""

    ALLOW_SELECT = False  # Textual's selection raises if the click is on a widget that is closing
    ENABLE_COMMAND_PALETTE = False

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

    def take_input(self, event: Message) -> None:
        """The driver calls this on the event loop, for each key, paste and click."""
        if self._driver is not None:
            self._driver.process_message(event)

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


def split_keys(text: str) -> list[str]:
    """A few keys, such as Shift-Tab on the Linux console, are sent as Esc and one character.

    A slow link also joins Esc to the next key, so such a pair is one key only if it comes alone.
    """
    alone = text in ANSI_SEQUENCES_KEYS and not text.endswith("\x1b")
    return [text] if alone else _KEY.findall(text)


@lru_cache(maxsize=1)  # for a key that is held down
def _events(key: str) -> list[Message]:
    """A sequence that Textual doesn't know gives no event."""
    return [Key("escape", None)] if key == "\x1b" else [*XTermParser().feed(key)]


class TerminalDriver(Driver):
    def __init__(self, app: TerminalApp[Any], **options: Any) -> None:
        assert app.terminal is not None
        super().__init__(app, size=app.terminal.size)
        self.app, self.terminal, self.connected = app, app.terminal, True
        self.soon = asyncio.get_running_loop().call_soon_threadsafe

    def start_application_mode(self) -> None:
        self.reading, self.terminal.on_signal = True, self._take_signal
        self.reader = Thread(target=self._read, name="terminal-input", daemon=True)
        self.reader.start()
        self.terminal.link.greet()
        while self.terminal.early_signals:
            self._take_signal(self.terminal.early_signals.pop())

    def stop_application_mode(self) -> None:
        self.terminal.link.close(wait=self.connected)
        self.reading = False
        self.terminal.interrupt_read()
        self.reader.join()
        self.terminal.close()

    def write(self, data: str) -> None:
        """Only frames reach the terminal: no bell, title or clipboard."""

    def disable_input(self) -> None:
        """Input ends with the application mode, since the last receipts must be read."""

    def _take_signal(self, number: int) -> None:
        if number == SIGWINCH:
            self.soon(self._repaint)
        elif number == SIGTSTP:
            self.soon(self._suspend, os.getpid())
        else:
            self._end(128 + number)

    def _repaint(self) -> None:
        self.terminal.repaint()
        self.send_message(Resize.from_dimensions(self.terminal.size, None))

    def _suspend(self, pid: int) -> None:
        if self.reading:
            self.stop_application_mode()
            os.kill(pid, SIGSTOP)
            self.terminal.open()
            self.start_application_mode()
            self._repaint()

    def _end(self, status: int) -> None:
        """Ask the app to exit, and end the process if it doesn't."""
        timer = Timer(2 * PATIENCE_SECONDS, self.terminal.end_process, [status])
        timer.daemon = True
        timer.start()
        self.terminal.callback(timer.cancel)
        self.soon(self.app.exit, None, status)

    def _read(self) -> None:
        decode, text = getincrementaldecoder("utf-8")(errors="ignore").decode, ""
        early, self.terminal.early_keys = self.terminal.early_keys, b""
        while self.reading:
            data, early = early or self.terminal.read(ESCAPE_SECONDS if text else None), b""
            if data is None:
                self.connected = False
                return self._end(128 + SIGHUP)
            unfinished = _UNFINISHED.search(text := text + decode(data)) if data else None
            end = unfinished.start() if unfinished else len(text)
            keys, text = split_keys(text[:end]), text[end:]
            for key in keys:
                self._take_key(key)
        return None

    def _take_key(self, key: str) -> None:
        if key == RECEIPT:
            self.terminal.link.acknowledge()
        elif key in (FOCUS_IN, FOCUS_OUT) and self.terminal.reports_focus:
            self.terminal.on_focus(key == FOCUS_IN)
        elif key in CTRL_C:
            self._end(0)
        elif key == CTRL_L:
            self.soon(self._repaint)
        elif key != CTRL_Z:
            for event in _events(key):
                self.soon(self.app.take_input, copy(event))
        elif os.getsid(0) != os.getpgrp():  # else no shell is there to resume it
            self.soon(self._suspend, 0)  # the whole job
