"""A program in a real pty, and what a terminal would show of it."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time

import pyte

from tests.forked import Forked

PATIENCE = 60  # seconds, for a loaded machine; a wait ends as soon as its condition holds
UP, DOWN, RIGHT, LEFT = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
ENTER, ESCAPE, CTRL_C, CTRL_L = "\r", "\x1b", "\x03", "\x0c"
MATCH_TUI = (sys.executable, "-m", "match_tui")
_OWN_SETTINGS = ("LC_ALL", "LC_CTYPE", "COLUMNS", "LINES", "NO_COLOR", "COLORTERM")


def lines_of(screen):
    """As `screen.display` gives them, but several times as quickly."""
    for y in range(screen.lines):
        cells = [" "] * screen.columns
        for x, cell in screen.buffer[y].items():
            cells[x : x + 1] = [cell.data] * (x < screen.columns)
        yield "".join(cells)


class Terminal:
    """`Terminal("gridworld", "--paused")` runs match-tui; `program` runs something else.

    In the tests, match-tui is forked from a process that has imported it, unless `program` is
    `MATCH_TUI`. The code in `setup` runs in that fork first.

    It answers status requests as real terminals do, unless `answers` is false. If it isn't the
    program's `controlling` terminal, closing it sends no SIGHUP.
    """

    forks = False  # the benchmarks measure new processes

    def __init__(
        self,
        *arguments,
        program=None,
        setup="",
        size=(80, 24),
        env=None,
        cwd=None,
        answers=True,
        controlling=True,
    ):
        self.output = bytearray()
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self._shown = 0
        self.answers = answers
        self._master, self._slave = os.openpty()
        self.resize(*size, notify=False)
        self._modes = termios.tcgetattr(self._slave)
        inherited = {name: value for name, value in os.environ.items() if name not in _OWN_SETTINGS}
        env = inherited | {"TERM": "xterm-256color", "LANG": "C.UTF-8"} | (env or {})
        arguments = [*map(str, arguments)]
        if program is None and self.forks:
            self.process = Forked(arguments, setup, self._slave, env, cwd, controlling)
        else:
            self.process = subprocess.Popen(
                [*(program or MATCH_TUI), *arguments],
                stdin=self._slave,
                stdout=self._slave,
                stderr=self._slave,
                env=env,
                cwd=cwd,
                start_new_session=True,
                preexec_fn=(lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if controlling else None,
            )

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    @property
    def text(self):
        self._emulate()
        return "\n".join(lines_of(self.screen))

    @property
    def top_line(self):
        self._emulate()
        return "".join(self.screen.buffer[0][x].data for x in range(self.screen.columns))

    @property
    def step(self):
        """The step that the header shows, or -1."""
        found = re.search(r"step (\d+) ", self.top_line)
        return int(found[1]) if found else -1

    @property
    def restored(self):
        """Whether the line modes, screen, cursor and mouse are as the program found them."""
        last = self.output.rfind
        switched_off = (b"?1049", b"?1000", b"?1006", b"?2004", b"?1004")
        return (
            termios.tcgetattr(self._slave) == self._modes
            and all(last(mode + b"l") >= last(mode + b"h") for mode in switched_off)
            and last(b"?25h") >= last(b"?25l")
        )

    @property
    def cpu_seconds(self):
        with open(f"/proc/{self.process.pid}/stat") as file:  # noqa: PTH123
            fields = file.read().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def press(self, *keys):
        for key in keys:
            os.write(self._master, key if isinstance(key, bytes) else key.encode())

    def read(self, seconds=0.05):
        """The next output, or nothing if none comes in time."""
        if self._master is None or not select.select([self._master], [], [], seconds)[0]:
            return b""
        data = os.read(self._master, 1 << 16)
        self.output += data
        if self.answers:
            self.press(b"\x1b[0n" * self.output[-len(data) - 3 :].count(b"\x1b[5n"))
        return data

    def read_until_quiet(self, seconds=0.3):
        data = b""
        while more := self.read(seconds):
            data += more
        return data

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            ended = self.process.poll() is not None
            if (not self.read() and ended and not condition()) or time.monotonic() > deadline:
                raise AssertionError(f"gave up waiting; the screen shows:\n{self.text}")
        return result

    def wait_for(self, text):
        self.wait_until(lambda: text in self.text)

    def wait_for_exit(self):
        self.wait_until(lambda: self.process.poll() is not None)
        self.read_until_quiet(0)
        return self.process.returncode

    def resize(self, width, height, notify=True):
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", height, width, 0, 0))
        self.screen.resize(height or 24, width or 80)
        if notify:
            self.process.send_signal(signal.SIGWINCH)

    def hang_up(self):
        if self._master is not None:
            os.close(self._master)
            os.close(self._slave)
            self._master = None

    def _emulate(self):
        self._stream.feed(bytes(self.output[self._shown :]))
        self._shown = len(self.output)
