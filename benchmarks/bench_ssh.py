"""How long a key takes to show through sshd, at 256 kbit/s with 150 ms of delay each way."""

import sys
from collections.abc import Iterator
from shlex import join
from statistics import median

from benchmarks.keys import BARE, ENDLESS, SIXTEEN, p95, pause_by_key, step_by_key
from benchmarks.measure import Row
from benchmarks.slow_ssh import SSHD, slow_ssh
from tests.terminal import MATCH_TUI, Terminal

STEPS = 20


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


def stepped(ssh: list[str], command: tuple[str, ...], size: tuple[int, int]) -> float:
    with Terminal(join(command), program=ssh, size=size) as terminal:
        terminal.wait_for("step 0")
        terminal.read_until_quiet(1)
        return median(delay for delay, _ in step_by_key(terminal, STEPS, quiet=0.35))


def paused(ssh: list[str], size: tuple[int, int], answers: bool) -> float:
    command = join([*MATCH_TUI, *ENDLESS])
    with Terminal(command, program=ssh, size=size, answers=answers) as terminal:
        return p95(pause_by_key(terminal, 8 if answers else 3, playing=3))
