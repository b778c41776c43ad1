"""The steps that are worth a look."""

from enum import IntEnum
from math import hypot, sqrt

from match_tui.events import Outline, command_advantages, finishers

# An advantage is large at this many times the root mean square of those before it, so the marks
# don't depend on the reward's scale.
LARGE = 2.5
WARM_UP = 8  # advantages to see before any counts as large


class Mark(IntEnum):
    """A step keeps only its most notable mark, which is the one with the highest value."""

    GAIN = 1
    LOSS = 2
    HIERARCHY = 3
    FINISH = 4
    OPENING = 5


def best_mark(marks: bytes, start: int, stop: int) -> Mark | None:
    """The most notable mark in a stretch."""
    return next((mark for mark in reversed(Mark) if marks.find(mark, start, stop) >= 0), None)


def next_mark(marks: bytes | bytearray, index: int, direction: int) -> int | None:
    """The nearest marked index after this one (+1), or before it (−1)."""
    found = (marks.find(m, index + 1) if direction > 0 else marks.rfind(m, 0, index) for m in Mark)
    return min((at for at in found if at >= 0), key=lambda at: direction * at, default=None)


class Marker:
    """`marks` has one byte for each step of a history, added in order."""

    def __init__(self) -> None:
        self.marks = bytearray()
        self._norm, self._count = 0.0, 0
        self._before: Outline | None = None

    def add(self, step: Outline | None) -> None:
        """A damaged step gets no mark. The damage is reported when someone goes there."""
        try:
            mark = step and self._mark(self._before or step, step)
        except IndexError:
            mark = step = None
        self.marks.append(mark or 0)
        self._before = step

    def _mark(self, before: Outline, step: Outline) -> Mark | None:
        advantages = command_advantages(step).values()
        extreme = max(advantages, key=abs, default=0.0)
        large = self._count >= WARM_UP and abs(extreme) * sqrt(self._count) > LARGE * self._norm
        self._norm = hypot(self._norm, *advantages)  # squares could overflow
        self._count += len(advantages)
        if step.step == 0:
            return Mark.OPENING
        if finishers(before, step):
            return Mark.FINISH
        if before.hierarchy != step.hierarchy:
            return Mark.HIERARCHY
        if large:
            return Mark.GAIN if extreme > 0 else Mark.LOSS
        return None
