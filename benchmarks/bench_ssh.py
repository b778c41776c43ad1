"""How long a key takes to show through sshd, at 256 kbit/s with 150 ms of delay each way."""

import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from shlex import join
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.keys import BARE, ENDLESS, SIXTEEN, hold_key, p95, pause_by_key, step_by_key
from benchmarks.measure import Row
from benchmarks.slow_ssh import SSHD, slow_ssh
from match_tui.traces import Trace
from tests.terminal import MATCH_TUI, UP, Terminal

STEPS = 20
TICK, HELD_SECONDS = 6, 30


def rows() -> Iterator[Row]:
    if SSHD is None:
        print("Skipping the SSH benchmark: it needs OpenSSH's server.", file=sys.stderr)
        return
    with slow_ssh() as ssh:
        bare = stepped(ssh, BARE, (80, 24))
        for name, options, size in (
            ("gridworld", (), (80, 24)),
            ("16 agents", SIXTEEN, (80, 24)),
            ("16 agents", SIXTEEN, (200, 60)),
        ):
            ours = stepped(ssh, (*MATCH_TUI, "gridworld", "--paused", *options), size)
            what = "Slow SSH, a step by key, median: {} at {}×{}".format(name, *size)
            yield Row(what, ours, "ms", "bare app", bare)
        for size in ((80, 24), (200, 60)):
            ours, blind = (paused(ssh, size, answers) for answers in (True, False))
            what = "Slow SSH, a key after 3 s at full speed, 95th percentile: {}×{}".format(*size)
            yield Row(what, ours, "ms", "with no receipts", blind)
        for name, options in (("blind", ["--blind"]), ("with the debugger", [])):
            yield from ticking(ssh, f"Slow SSH, the kitchen at --tick {TICK}, {name}", options)


def ticking(ssh: list[str], what: str, options: list[str]) -> Iterator[Row]:
    """A cook holds an arrow down. A tick is late if it comes over half a tick after its time."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "game.jsonl")
        game = "kitchen", "--human", "1", "--tick", str(TICK), "--record", str(path), *options
        with Terminal(join([*MATCH_TUI, *game]), program=ssh) as terminal:
            terminal.wait_for("a move starts the clock")
            terminal.read_until_quiet(1)
            came, released = hold_key(terminal, UP, HELD_SECONDS)
        with Trace.open(path) as trace:
            last_move = max(step.step for step in trace if step.agents[0].action == 0)
    first, *_, last = came
    yield Row(f"{what}: rate", (last - first) / (came[last] - came[first]), "steps/s", goal="6")
    on_time = sum(later - earlier < 1.5 / TICK for earlier, later in pairwise(came.values()))
    yield Row(f"{what}: ticks late or unseen", 100 * (1 - on_time / (last - first)), "%")
    yield Row(f"{what}: last key to last move", (came[last_move] - released) * 1000, "ms")


def stepped(ssh: list[str], command: tuple[str, ...], size: tuple[int, int]) -> float:
    with Terminal(join(command), program=ssh, size=size) as terminal:
        terminal.wait_for("step 0")
        terminal.read_until_quiet(1)
        return median(delay for delay, _ in step_by_key(terminal, STEPS, quiet=0.35))


def paused(ssh: list[str], size: tuple[int, int], answers: bool) -> float:
    command = join([*MATCH_TUI, *ENDLESS])
    with Terminal(command, program=ssh, size=size, answers=answers) as terminal:
        return p95(pause_by_key(terminal, 8 if answers else 3, playing=3))
