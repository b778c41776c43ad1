"""Takes a Unix terminal over, and gives it back as it was. This needs no Textual."""

import os
import signal
import sys
import termios
import tty
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from signal import SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH

from rich.color import ColorSystem
from rich.console import COLOR_SYSTEMS, Console
from rich.segment import Segment

from match_tui.ascii import wants_ascii
from match_tui.ui.terminal.display import Display
from match_tui.ui.terminal.link import Link

STDIN, STDOUT, STDERR = 0, 1, 2
ASSUMED_SIZE = (80, 24)


class Terminal(ExitStack):
    """It is taken over from the start, and closing gives it back."""

    def __init__(self, ascii: bool) -> None:
        super().__init__()
        console, self.ascii = Console(), wants_ascii(ascii)
        colours = COLOR_SYSTEMS.get(console.color_system or "", ColorSystem.STANDARD)
        self.colour = not console.no_color
        self._buffer = Display(self.ascii, colours if self.colour else None)
        self.early_signals: list[int] = []
        self.on_signal: Callable[[int], object] = self.early_signals.append
        self.open()

    def open(self) -> None:
        for number in (SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH):
            usual = signal.signal(number, lambda number, _: self.on_signal(number))
            self.callback(signal.signal, number, usual)
        self.enter_context(_raw_mode())
        self.link = Link(self.enter_context(muted()), self._buffer)
        self.callback(self.link.close, wait=False)
        self.repaint()

    def show(self, rows: Iterable[Iterable[Segment]]) -> None:
        with self.link.drawing() as display:
            for y, row in enumerate(rows):
                display.draw(0, y, row)

    def repaint(self) -> None:
        """At the real size, whatever COLUMNS and LINES say. One that was never set is 0×0."""
        size = 0, 0
        with suppress(OSError):
            size = os.get_terminal_size(STDIN)
        self.size, self.size_is_assumed = size if all(size) else ASSUMED_SIZE, not all(size)
        with self.link.drawing() as display:
            display.reset(*self.size)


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
def muted() -> Iterator[int]:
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
