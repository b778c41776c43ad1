"""Takes a Unix terminal over, reads its keys, and gives it back as it was."""

import asyncio
import os
import re
import select
import signal
import sys
import termios
import tty
from codecs import getincrementaldecoder
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Event, Thread, Timer
from typing import TYPE_CHECKING, Any

from textual.driver import Driver
from textual.events import Resize

from match_tui.ui.terminal.link import PATIENCE_SECONDS, RECEIPT, Link

if TYPE_CHECKING:
    from match_tui.ui.terminal.app import TerminalApp

STDIN, STDOUT, STDERR = 0, 1, 2
ASSUMED_SIZE = (80, 24)
ESCAPE_SECONDS = 0.05  # to wait for the rest of an escape sequence
# The second is from a Cyrillic layout, if another program has left kitty's key protocol on.
CTRL_C = ("\x03", "\x1b[1089;5u", "\x1b[99;5u")
CTRL_L, CTRL_Z = "\x0c", "\x1a"

# A paste, an escape sequence or a character. Esc and a key in one burst are two keys, not Alt.
_KEY = re.compile(
    r"\x1b(?:\[200~.*?\x1b\[201~|\[M...|\[[\d;:<?]+\$?[A-Za-z~]|(?:\[\[?|O)[A-Z])|.", re.DOTALL
)
_UNFINISHED = re.compile(r"\x1b(?:\[200~(?!.*\x1b\[201~).*|\[[\d;:<?]*|O)?\Z", re.DOTALL)


def terminal_size() -> tuple[int, int] | None:
    """Whatever COLUMNS and LINES say. A terminal that was never given a size reports 0×0."""
    with suppress(OSError):
        width, height = os.get_terminal_size(STDIN)
        return (width, height) if width and height else None
    return None


class TerminalDriver(Driver):
    def __init__(self, app: "TerminalApp[Any]", **options: Any) -> None:
        super().__init__(app, size=terminal_size() or ASSUMED_SIZE)
        self.app, self.loop, self.undo = app, asyncio.get_running_loop(), ExitStack()
        self.connected = True

    def start_application_mode(self) -> None:
        self.reading = reading = Event()
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            self._on_signal(number, lambda number, _: self._end(128 + number))
        self._on_signal(signal.SIGWINCH, lambda *_: self._soon(self._repaint))
        self._on_signal(signal.SIGTSTP, lambda *_: self._soon(self._suspend, os.getpid()))
        self.undo.enter_context(_raw_mode())
        self.link = self.app.link = Link(self.undo.enter_context(_muted()), self.app.display_buffer)
        reader = Thread(target=self._read, name="terminal-input", daemon=True)
        self.undo.callback(reader.join)
        self.undo.callback(reading.clear)
        self.undo.callback(lambda: self.link.close(self.connected))
        reading.set()
        reader.start()
        self._repaint()

    def stop_application_mode(self) -> None:
        self.undo.close()

    def write(self, data: str) -> None:
        """Only frames reach the terminal: no bell, title or clipboard."""

    def disable_input(self) -> None:
        """Input ends with the application mode, since the last receipts must be read."""

    def _on_signal(self, number: int, handler: Any) -> None:
        self.undo.callback(signal.signal, number, signal.signal(number, handler))

    def _soon(self, *call: Any) -> None:
        self.loop.call_soon_threadsafe(*call)

    def _repaint(self) -> None:
        size = terminal_size() or ASSUMED_SIZE
        with self.link.drawing() as display:
            display.reset(*size)
        self.send_message(Resize.from_dimensions(size, None))

    def _suspend(self, pid: int) -> None:
        self.stop_application_mode()
        os.kill(pid, signal.SIGSTOP)
        self.start_application_mode()

    def _end(self, status: int) -> None:
        """Ask the app to exit, and end the process if it doesn't."""

        def force() -> None:
            try:
                self.undo.close()
            finally:
                os._exit(status)

        timer = Timer(2 * PATIENCE_SECONDS, force)
        timer.daemon = True
        timer.start()
        self.undo.callback(timer.cancel)
        self._soon(self.app.exit, None, status)

    def _read(self) -> None:
        decode, text = getincrementaldecoder("utf-8")(errors="ignore").decode, ""
        while self.reading.is_set():
            unfinished = None
            if select.select([STDIN], [], [], ESCAPE_SECONDS)[0]:
                data = b""
                with suppress(OSError):
                    data = os.read(STDIN, 1 << 16)
                if not data:
                    self.connected = False
                    return self._end(128 + signal.SIGHUP)
                unfinished = _UNFINISHED.search(text := text + decode(data))
            end = unfinished.start() if unfinished else len(text)
            keys, text = _KEY.findall(text[:end]), text[end:]
            for key in keys:
                self._take(key)
        return None

    def _take(self, key: str) -> None:
        if key == RECEIPT:
            self.link.acknowledge()
        elif key in CTRL_C:
            self._end(0)
        elif key == CTRL_L:
            self._soon(self._repaint)
        elif key != CTRL_Z:
            for event in self.app.events_of(key):
                self.process_message(event)
        elif os.getsid(0) != os.getpgrp():  # else no shell is there to resume it
            self._soon(self._suspend, 0)


@contextmanager
def _raw_mode() -> Iterator[None]:
    modes = termios.tcgetattr(STDIN)
    tty.setraw(STDIN, termios.TCSANOW)
    try:
        yield
    finally:
        with suppress(termios.error):  # the terminal may be gone
            termios.tcflush(STDIN, termios.TCIFLUSH)
            termios.tcsetattr(STDIN, termios.TCSANOW, modes)


@contextmanager
def _muted() -> Iterator[int]:
    """Yields the only way to the screen. Not even an environment's C library can write to it."""
    _flush_streams()
    copies = {fd: os.dup(fd) for fd in (STDOUT, STDERR) if os.isatty(fd)}
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        for fd in copies:
            os.dup2(nowhere.fileno(), fd)
    try:
        yield copies[STDOUT]
    finally:
        _flush_streams()
        for fd, copy in copies.items():
            if os.isatty(copy):  # if it has gone, printing to it would raise
                os.dup2(copy, fd)
            os.close(copy)


def _flush_streams() -> None:
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        stream.flush()
