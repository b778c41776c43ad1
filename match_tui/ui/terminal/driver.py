"""Textual's driver for Unix, with input that survives anything and output through a `Link`."""

import os
import select
import signal
import sys
from codecs import getincrementaldecoder
from contextlib import suppress
from typing import Any

from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from match_tui.ui.terminal.canvas import Canvas
from match_tui.ui.terminal.link import ASK, RECEIPT, Link

STDOUT, STDERR = 1, 2
ASSUMED_SIZE = (80, 24)
_HALF_RECEIPTS = tuple(RECEIPT[:size].encode() for size in range(1, len(RECEIPT)))


class TerminalDriver(LinuxDriver):
    link: Link

    def __init__(self, app: App[Any], *, ascii: bool, **options: Any) -> None:
        super().__init__(app, **options)
        self._ascii = ascii
        self._lost = False
        self._muted: dict[int, int] = {}  # a copy of each standard stream that leads to a terminal

    def start_application_mode(self) -> None:
        self._mute()
        self.link = Link(self._muted[STDOUT], Canvas(self._ascii), self._lose_terminal)
        super().start_application_mode()  # type: ignore[no-untyped-call]
        self.write(ASK)  # only now, or the answer would be echoed

    def resume_application_mode(self) -> None:
        # SIGCONT also comes with no stop before it: on a hang-up, for one.
        if not self._muted:
            super().resume_application_mode()

    def write(self, data: str) -> None:
        self.link.write(data)

    def disable_input(self) -> None:
        if not self._lost:
            self.link.settle()
        super().disable_input()

    def close(self) -> None:
        super().close()
        if self._muted:
            self.link.close()
            self._unmute()

    def real_size(self) -> tuple[int, int] | None:
        """Whatever COLUMNS and LINES say. A terminal that was never given a size reports 0×0."""
        with suppress(OSError):
            width, height = os.get_terminal_size(self.fileno)
            if width and height:
                return width, height
        return None

    def run_input_thread(self) -> None:
        parser = XTermParser(self._debug)
        decode = getincrementaldecoder("utf-8")(errors="ignore").decode
        while not self.exit_event.is_set():
            if self._has_input(0.1):
                if not (data := self._read()):
                    return self._lose_terminal()
                *keys, last = decode(data).split(RECEIPT)
                if keys:
                    self.link.acknowledge(len(keys))
                if text := "".join(keys) + last:
                    for message in parser.feed(text):
                        self.process_message(message)
            for message in parser.tick():
                self.process_message(message)
        return None

    def _read(self) -> bytes:
        """Empty if the terminal has gone. A receipt is read whole, or its end would be keys."""
        data = b""
        with suppress(OSError):
            while more := os.read(self.fileno, 4096):
                data += more
                if not (data.endswith(_HALF_RECEIPTS) and self._has_input(0.02)):
                    break
        return data

    def _has_input(self, seconds: float) -> bool:
        return bool(select.select([self.fileno], [], [], seconds)[0])

    def _get_terminal_size(self) -> tuple[int, int]:
        return self.real_size() or ASSUMED_SIZE

    def _lose_terminal(self) -> None:
        self._lost = True
        self._loop.call_soon_threadsafe(self._app.exit, None, 128 + signal.SIGHUP)

    def _mute(self) -> None:
        """Nothing else may write to the screen, not even an environment's C library."""
        _flush()
        self._muted = {fd: os.dup(fd) for fd in (STDOUT, STDERR) if os.isatty(fd)}
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for fd in self._muted:
            os.dup2(nowhere, fd)
        os.close(nowhere)

    def _unmute(self) -> None:
        _flush()
        while self._muted:
            fd, copy = self._muted.popitem()
            if os.isatty(copy):  # if it has gone, printing to it would raise
                os.dup2(copy, fd)
            os.close(copy)


def _flush() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream is not None:
            stream.flush()
