"""Sends frames no faster than the terminal takes them.

SSH and TCP accept megabytes that they can't deliver, so a write that returns proves nothing.
Each frame therefore ends by asking the terminal for its status, and the answer is its receipt.
"""

import os
import time
from collections import deque
from collections.abc import Callable
from math import inf
from threading import Condition, Thread

from match_tui.ui.terminal.canvas import Canvas

ASK, RECEIPT = "\x1b[5n", "\x1b[0n"
# What 256 kbit/s carries in an eighth of a second, and so about the most that a key waits behind.
WINDOW_BYTES = 4096
PATIENCE_SECONDS = 2.0


class Window:
    """The frames that have no receipt yet."""

    def __init__(self) -> None:
        self._frames: deque[tuple[float, int]] = deque()  # when each was sent, and its size
        self._round_trip = inf  # the shortest seen

    @property
    def empty(self) -> bool:
        return not self._frames

    def add(self, size: int, now: float) -> None:
        self._frames.append((now, size))

    def acknowledge(self, now: float) -> None:
        if self._frames:
            self._round_trip = min(self._round_trip, now - self._frames.popleft()[0])

    def opens_at(self) -> float:
        """When the next frame may go. Spreading them over a round trip keeps the motion even."""
        if not self._frames:
            return -inf
        if sum(size for _, size in self._frames) >= WINDOW_BYTES:
            return inf
        sent, size = self._frames[-1]
        return sent + self._round_trip * size / WINDOW_BYTES


class Link:
    """Writes from a thread of its own, so the app never waits for the terminal."""

    def __init__(self, fd: int, canvas: Canvas, on_lost: Callable[[], None]) -> None:
        self._fd, self._canvas, self._on_lost = fd, canvas, on_lost
        self._commands: list[str] = []
        self._brackets = ("", "")
        self._answers = False  # until it does, the only sign of a slow link is a blocked write
        self._window = Window()
        self._drawing = self._open = True
        self._changed = Condition()
        self._thread = Thread(target=self._send_all, name="terminal-output", daemon=True)
        self._thread.start()

    def write(self, command: str) -> None:
        """Send an escape code. Unlike a frame, it is never dropped."""
        with self._changed:
            self._commands.append(command)
            self._changed.notify_all()

    def draw(self, frame: str, brackets: tuple[str, str] = ("", "")) -> None:
        with self._changed:
            self._canvas.draw(frame)
            self._brackets = brackets
            self._changed.notify_all()

    def resize(self, width: int, height: int) -> None:
        with self._changed:
            self._canvas.resize(width, height)

    def acknowledge(self, receipts: int) -> None:
        with self._changed:
            self._answers = True
            for _ in range(receipts):
                self._window.acknowledge(time.monotonic())
            self._changed.notify_all()

    def settle(self) -> None:
        """Stop drawing, and wait for the last receipts, which would else be typed at the shell."""
        with self._changed:
            self._drawing = False
            self._changed.wait_for(lambda: self._window.empty, PATIENCE_SECONDS)
            self._window = Window()

    def close(self) -> None:
        with self._changed:
            self._open = False
            self._changed.notify_all()
        self._thread.join(PATIENCE_SECONDS)

    def _send_all(self) -> None:
        try:
            while (output := self._next()) is not None:
                while output:
                    output = output[os.write(self._fd, output) :]
        except OSError:
            self._on_lost()

    def _next(self) -> bytes | None:
        """Waits for something to send. None means that the link is closed."""
        with self._changed:
            give_up = time.monotonic() + PATIENCE_SECONDS
            while not self._commands:
                now, opens = time.monotonic(), self._window.opens_at()
                if not self._open:
                    return None
                if not (self._drawing and self._canvas.touched):
                    self._changed.wait()
                    give_up = time.monotonic() + PATIENCE_SECONDS
                elif opens <= now:
                    return self._frame()
                elif give_up <= now:
                    return ASK.encode()  # in case a receipt was lost
                else:
                    self._changed.wait(min(opens, give_up) - now)
            commands, self._commands = self._commands, []
        return "".join(commands).encode()

    def _frame(self) -> bytes:
        if not (changes := self._canvas.changes()):
            return b""
        frame = (changes.join(self._brackets) + ASK * self._answers).encode(errors="replace")
        if self._answers:
            self._window.add(len(frame), time.monotonic())
        return frame
