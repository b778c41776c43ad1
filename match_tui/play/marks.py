"""The steps that are worth a look."""

from enum import IntEnum
from math import hypot, sqrt

from match_tui.events import Outline, command_advantages, finishers, hierarchy_changed

# An advantage is large at this many times the root mean square of those before it, so the marks
# don't depend on the reward's scale.
LARGE = 2.5
WARM_UP = 8  # advantages to see before any counts as large


class Mark(IntEnum):
    """The most notable last: a step keeps only that one."""

    GAIN = 1
    LOSS = 2
    HIERARCHY = 3
    FINISH = 4
    OPENING = 5


class Marks:
    """One byte for each step of a history, added in order."""

    def __init__(self) -> None:
        self._kinds = bytearray()
        self._norm, self._count = 0.0, 0
        self._before: Outline | None = None

    def __len__(self) -> int:
        return len(self._kinds)

    def add(self, step: Outline | None) -> None:
        """A damaged step gets no mark. The damage is reported when someone goes there."""
        try:
            mark = step and self._mark(self._before or step, step)
        except IndexError:
            mark = step = None
        self._kinds.append(mark or 0)
        self._before = step

    def best(self, start: int, stop: int) -> Mark | None:
        """The most notable mark in a stretch."""
        found = (mark for mark in reversed(Mark) if self._kinds.find(mark, start, stop) >= 0)
        return next(found, None)

    def next(self, index: int, direction: int) -> int | None:
        """The nearest marked index after this one (+1), or before it (−1)."""
        if direction > 0:
            found = [self._kinds.find(mark, index + 1) for mark in Mark]
        else:
            found = [self._kinds.rfind(mark, 0, index) for mark in Mark]
        return min((at for at in found if at >= 0), key=lambda at: direction * at, default=None)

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
        if hierarchy_changed(before, step):
            return Mark.HIERARCHY
        if large:
            return Mark.GAIN if extreme > 0 else Mark.LOSS
        return None
