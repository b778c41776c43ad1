"""Sends frames no faster than the terminal takes them.

SSH and TCP accept megabytes that they can't deliver, so a write that returns proves nothing.
Frames therefore end by asking the terminal for its status, and the answer is their receipt.
"""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Condition, Thread

from match_tui.ui.terminal.display import Display

ASK, RECEIPT = "\x1b[5n", "\x1b[0n"
# What 256 kbit/s carries in an eighth of a second, and so about the most that a key waits behind.
WINDOW_BYTES = 4096
PATIENCE_SECONDS = 2.0
# Small frames in quick succession share a receipt, since each costs a server as much as a key.
SHARED_BYTES, SHARED_SECONDS = 1024, 0.3

# The other screen, no cursor, no wrapping, clicks, and marked pastes. Nothing more is asked for,
# since with newer protocols the keys depend on the keyboard's layout, and clicks on pixel sizes.
ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?1000h\x1b[?1006h\x1b[?2004h"
LEAVE = "\x1b[?2004l\x1b[?1006l\x1b[?1000l\x1b[?7h\x1b[?25h\x1b[?1049l"
REPORT_FOCUS, HIDE_FOCUS = "\x1b[?1004h", "\x1b[?1004l"


class Link:
    """Writes from a thread of its own, so the app never waits for the terminal."""

    def __init__(self, fd: int, display: Display, focus: bool = False) -> None:
        self._fd, self._buffer, self._focus = fd, display, focus
        # The size of each frame that has no receipt yet, and when it was sent.
        self._unanswered: deque[tuple[int, float]] = deque([(0, 0.0)])
        self.round_trip: float | None = None  # seconds from the latest frame to its receipt
        self._answers = False  # until it does, the only sign of a slow link is a blocked write
        self._asked_at: float | None = None  # first, since the last receipt
        self._unasked, self._next_ask = 0, 0.0  # bytes since the last request; when one is due
        self._drawn = self._closing = self._pinging = self._greeting = False
        self._changed = Condition()
        self._thread = Thread(target=self._send_all, name="terminal-output", daemon=True)
        self._thread.start()

    @contextmanager
    def drawing(self) -> Iterator[Display]:
        with self._changed:
            yield self._buffer
            self._drawn = True
            self._changed.notify_all()

    @property
    def silence(self) -> float:
        """The seconds for which a receipt has been awaited. A dropped link has no other sign."""
        asked_at = self._asked_at
        return 0.0 if asked_at is None else time.monotonic() - asked_at

    def greet(self) -> None:
        """Find out whether it gives receipts, now that they are read."""
        with self.drawing():
            self._greeting = True

    def ping(self) -> None:
        """Ask for a receipt, though nothing may have changed."""
        with self.drawing():
            self._pinging = True

    def acknowledge(self) -> None:
        with self._changed:
            self._answers, self._asked_at = True, None
            with suppress(IndexError):
                _, sent_at = self._unanswered.popleft()
                self.round_trip = time.monotonic() - sent_at if sent_at else None
            if self._drawn or self._closing:  # else nothing waits for this receipt
                self._changed.notify_all()

    def close(self, wait: bool) -> None:
        """`wait` is for the last receipts, which would else be typed at the shell."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
            if wait and self._answers:
                self._changed.wait_for(lambda: not self._unanswered, PATIENCE_SECONDS)
        self._thread.join(PATIENCE_SECONDS)

    def _send_all(self) -> None:
        with suppress(OSError):  # the terminal has gone, which its reader notices
            self._send(ENTER + REPORT_FOCUS * self._focus)
            while (frame := self._next_frame()) is not None:
                self._send(frame)
            self._send(HIDE_FOCUS * self._focus + LEAVE)

    def _send(self, text: str) -> None:
        data = text.encode(errors="replace")
        while data:
            data = data[os.write(self._fd, data) :]

    def _next_frame(self) -> str | None:
        with self._changed:
            self._changed.wait_for(lambda: self._drawn or self._closing)
            if not self._changed.wait_for(self._may_send, PATIENCE_SECONDS):
                return ASK  # in case a receipt was lost
            if self._closing:
                return None
            self._drawn, frame = False, self._buffer.changes()
            if self._greeting:
                self._greeting = False
                return frame + ASK
            self._unasked += len(frame.encode(errors="replace"))
            now = time.monotonic()
            due = self._unasked >= SHARED_BYTES or (frame and now >= self._next_ask)
            if (due or self._pinging) and self._answers:
                self._pinging, self._asked_at = False, self._asked_at or now
                self._unanswered.append((self._unasked, now))
                self._unasked, self._next_ask = 0, now + SHARED_SECONDS
                return frame + ASK
            return frame

    def _may_send(self) -> bool:
        return self._closing or sum(size for size, _ in self._unanswered) < WINDOW_BYTES
