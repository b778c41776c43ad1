"""Twenty participants at once, each in a terminal of their own, in the kitchen at 6 ticks a second.

No terminal is emulated, which would take much of the machine. A frame is a tick's if it changes the
header, and a key's if it shows the next move. A tick is late if it comes a quarter of a period more
than a period after the one before.
"""

import random
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from select import select
from tempfile import TemporaryDirectory

from benchmarks.keys import p95
from benchmarks.measure import Row
from match_tui.study.file import read_study
from match_tui.study.folder import Folder
from match_tui.study.lobby import IN_LOBBY, meet
from match_tui.study.participant import Timing
from match_tui.study.simulate import simulate
from tests.terminal import DOWN, ENTER, LEFT, RIGHT, UP, Terminal

PARTICIPANTS, TICK, LATE = 20, 6, 1.25
STUDY = f"""
scenario = "kitchen"
human = 1
tick = {TICK}
conditions.paper.method = "thompson"
conditions.ours.method = "adaptive"
"""


class Player(Terminal):
    """Plays one round, with a key at a random moment of nearly every step."""

    def __init__(self, folder: Path, number: int) -> None:
        out = folder / "out"
        super().__init__(
            "study", "run", folder / "study.toml", "--out", out, "--participant", number
        )
        self.chance, self.launched = random.Random(number), time.perf_counter()
        self.ticks: list[float] = []
        self.delays: list[float] = []
        self.due = self.pressed = self.ready = self.megabytes = 0.0

    def fileno(self) -> int:
        return self._master

    def see(self) -> None:
        frame, now = self.read(0), time.perf_counter()
        assert self.process.poll() is None, self.text
        if b"over" in frame and self.ticks:
            status = Path(f"/proc/{self.process.pid}/status").read_text()
            self.megabytes = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
        elif not self.ready:
            if b"screen" in frame:
                self.press(ENTER)
            elif b"clock" in frame:
                self.ready = now
                self.press(UP)
        else:
            if b"\x1b[1;" in re.sub(rb"\x1b\[[\d;]*m", b"", frame):
                self.ticks.append(now)
            if self.pressed and (paint := self._painted(frame, now)):
                self.delays.append(paint - self.pressed)
                self.pressed = 0
            if self.ticks[-1:] == [now] and not (self.pressed or self.due or b"next" in frame):
                self.due = now + self.chance.uniform(0, 1 / TICK)

    def act(self) -> None:
        if 0 < self.due <= (now := time.perf_counter()):
            self.due, self.pressed = 0, now
            self.press(self.chance.choice([UP, DOWN, LEFT, RIGHT, " "]))

    def _painted(self, frame: bytes, now: float) -> float | None:
        """A key that came just before a tick is first seen in that tick's frame."""
        since = [tick for tick in self.ticks[-2:] if tick > self.pressed]
        return now if b"next" in frame else since[0] if len(since) == 2 else None


def rows() -> Iterator[Row]:
    for enrolled in (10, 300):
        yield Row(
            f"Seat a newcomer after {enrolled} others", 1000 * seconds_to_seat(enrolled), "ms"
        )
    for how, seconds in ("all at once", 0), ("one a second", 1):
        players = play(seconds)
        what = f"{PARTICIPANTS} participants, who come {how}: "
        delays = [delay for player in players for delay in player.delays]
        gaps = [b - a for player in players for a, b in pairwise(player.ticks)]
        late = sum(gap > LATE / TICK for gap in gaps) / len(gaps)
        yield Row(what + "key to paint, 95th percentile", 1000 * p95(delays), "ms", goal="< 50")
        yield Row(what + "late ticks", 100 * late, "%", goal="< 1")
        yield Row(what + "peak memory", max(p.megabytes for p in players), "MB", goal="< 120")
        yield Row(what + "longest start", max(p.ready - p.launched for p in players), "s")


def seconds_to_seat(enrolled: int) -> float:
    """The processor time that the lobby takes for a newcomer, after so many have finished."""
    with TemporaryDirectory() as name:
        (path := Path(name) / "study.toml").write_text("max_steps = 1\nno_practice = true" + STUDY)
        study, folder = read_study(path, simulated=True), Folder(Path(name) / "out")
        simulate(study, folder, enrolled)
        with folder.visit(study.plan, "newcomer", Timing.now()) as me, me.lock(IN_LOBBY):
            start = time.process_time()
            meet(folder, me)
            assert me.seating.place == enrolled
            return time.process_time() - start


def play(seconds_apart: float) -> list[Player]:
    with TemporaryDirectory() as name, ExitStack() as stack:
        (Path(name) / "study.toml").write_text(STUDY)
        players: list[Player] = []
        start = time.perf_counter()
        while (playing := [p for p in players if not p.megabytes]) or len(players) < PARTICIPANTS:
            now = time.perf_counter()
            if len(players) < PARTICIPANTS and now >= start + len(players) * seconds_apart:
                players.append(stack.enter_context(Player(Path(name), len(players))))
            due = min([now + 0.05, *(player.due for player in playing if player.due)])
            for player in select(playing, [], [], max(due - now, 0))[0]:
                player.see()
            for player in playing:
                player.act()
        return players
