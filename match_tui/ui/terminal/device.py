"""Takes a Unix terminal over, and gives it back as it was. This needs no Textual."""

import os
import select
import signal
import sys
import termios
import tty
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from signal import SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH
from socket import socketpair
from threading import Event, Thread
from typing import NoReturn

from rich.color import ColorSystem
from rich.console import COLOR_SYSTEMS, Console
from rich.segment import Segment

from match_tui.ascii import wants_ascii
from match_tui.ui.terminal.display import Display
from match_tui.ui.terminal.link import Link

STDIN, STDOUT, STDERR = 0, 1, 2
ASSUMED_SIZE = (80, 24)
ENDING_SIGNALS = SIGHUP, SIGINT, SIGQUIT, SIGTERM

Rows = Iterable[Iterable[Segment]]


class Terminal(ExitStack):
    """It is taken over from the start, and closing gives it back."""

    def __init__(self, ascii: bool, reports_focus: bool = False) -> None:
        super().__init__()
        self.reports_focus = reports_focus
        console, self.ascii = Console(), wants_ascii(ascii)
        colours = COLOR_SYSTEMS.get(console.color_system or "", ColorSystem.STANDARD)
        self.colour = not console.no_color
        self._buffer = Display(self.ascii, colours if self.colour else None)
        self.early_keys = b""
        self.early_signals: list[int] = []
        self.on_signal: Callable[[int], object] = self.early_signals.append
        self.on_focus: Callable[[bool], object] = lambda focused: None  # called on any thread
        self.open()

    def open(self) -> None:
        self._interrupter, self._interrupted = map(self.enter_context, socketpair())
        self._take_signals()
        self.enter_context(_raw_mode())
        self.link = Link(self.enter_context(_muted()), self._buffer, self.reports_focus)
        self.callback(self.link.close, wait=False)
        self.repaint()

    def show(self, rows: Rows) -> None:
        with self.link.drawing() as display:
            for y, row in enumerate(rows):
                display.draw(0, y, row)

    def repaint(self) -> None:
        """At the real size, whatever COLUMNS and LINES say. One that was never set is 0×0."""
        size = 0, 0
        with suppress(OSError):
            size = os.get_terminal_size(STDIN)
        self.size = size if all(size) else ASSUMED_SIZE
        with self.link.drawing() as display:
            display.reset(*self.size)

    def read(self, seconds: float | None) -> bytes | None:
        """What is typed within this time, or None if the terminal has gone."""
        if STDIN not in select.select([STDIN, self._interrupted.fileno()], [], [], seconds)[0]:
            return b""
        with suppress(OSError):
            return os.read(STDIN, 1 << 16) or None
        return None

    def interrupt_read(self) -> None:
        """Until the terminal is opened again, `read` doesn't wait."""
        self._interrupter.close()

    def end_process(self, status: int) -> NoReturn:
        """For a thread that can't wait for the main one."""
        try:
            self.close()
        finally:
            os._exit(status)

    @contextmanager
    def waiting(self, seconds: float, note: Callable[[], Rows]) -> Iterator[None]:
        """For work before the app runs. After `seconds` the note shows, and q can end it all."""
        done = Event()

        def watch() -> None:
            while not done.wait(seconds):
                self.show(note())
                if (keys := self.read(0)) is None:
                    self.end_process(128 + SIGHUP)
                self.early_keys += keys
                if b"q" in keys or b"\x03" in keys:
                    self.end_process(0)
                for number in set(self.early_signals).intersection(ENDING_SIGNALS):
                    self.end_process(128 + number)

        (watcher := Thread(target=watch, name="terminal-waiting", daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
        self._take_signals()  # the work may have set handlers of its own

    def _take_signals(self) -> None:
        for number in (*ENDING_SIGNALS, SIGTSTP, SIGWINCH):
            usual = signal.signal(number, lambda number, _: self.on_signal(number))
            self.callback(signal.signal, number, usual)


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
