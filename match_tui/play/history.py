"""The steps of a branch as they were at one moment."""

from bisect import bisect_left
from collections.abc import Callable
from typing import overload

from msgspec import Struct

from match_tui.records import Step


class History(Struct, frozen=True):
    """A trace only grows, so its first `length` steps never change. They are read when needed."""

    read: Callable[[int], Step]
    length: int

    def __len__(self) -> int:
        return self.length

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        chosen = range(self.length)[index]
        return self.read(chosen) if isinstance(chosen, int) else list(map(self.read, chosen))

    def before(self, index: int) -> Step:
        """The step before this one in its episode. An opening stands for its own."""
        step = self[index]
        return self[index - 1] if step.step else step

    def extent(self, index: int) -> range:
        """The indices of the episode that holds this one."""
        step = self[index]
        return range(index - step.step, self._first_from(step.episode + 1))

    def find(self, episode: int, step: int) -> int | None:
        """The index of a step, or of the last one before it in its episode."""
        start = self._first_from(episode)
        if start == self.length or self[start].episode != episode:
            return None
        return min(start + step, self.extent(start)[-1])

    def _first_from(self, episode: int) -> int:
        last = self[-1]
        if last.episode <= episode:
            return self.length - (last.step + 1) * (last.episode == episode)
        return bisect_left(self, episode, key=lambda step: step.episode)
