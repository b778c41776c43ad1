"""One line of play: the game as it went, or a what-if that left it."""

from bisect import bisect_left
from dataclasses import dataclass, field

from match_tui.play.controls import Controls
from match_tui.play.episode import Episode
from match_tui.play.marks import Marks
from match_tui.records import Step, Turn
from match_tui.traces import Trace


@dataclass(eq=False)
class Line:
    name: str
    trace: Trace
    episode: Episode | None = None  # stands at the trace's last step; None for an opened trace
    controls: Controls = field(default_factory=Controls)
    other: "Line | None" = None  # the line to show beside it
    repeats: "Line | None" = None  # the line whose turns it takes, until a person changes one
    marks: Marks = field(default_factory=Marks)

    @property
    def last(self) -> int:
        return len(self.trace) - 1

    def append(self, step: Step) -> None:
        self.trace.append(step)
        if len(self.marks) == self.last:
            self.mark(1)

    def before(self, index: int) -> Step:
        """The step before this one in its episode. An opening stands for its own."""
        step = self.trace[index]
        return self.trace[index - 1] if step.step else step

    def extent(self, index: int) -> range:
        """The indices of the episode that holds this one."""
        start = index - self.trace[index].step
        if self.last - self.trace[-1].step == start:
            return range(start, len(self.trace))
        return range(start, self._first_from(self.trace[index].episode + 1))

    def find(self, episode: int, step: int) -> int | None:
        """The index of a step, or of the last one before it in its episode."""
        start = self._first_from(episode)
        if start > self.last or self.trace[start].episode != episode:
            return None
        return min(start + step, self.extent(start)[-1])

    def repeated(self, step: Step) -> int | None:
        """Where this step lies in the line that this one repeats, if it reaches that far."""
        if self.repeats is None or (index := self.repeats.find(step.episode, step.step)) is None:
            return None
        return index if self.repeats.trace[index].step == step.step else None

    def scripted_turn(self) -> Turn | None:
        """The turn that the repeated line took from here."""
        index = self.repeated(self.trace[-1])
        if self.repeats is None or index is None or index == self.repeats.extent(index)[-1]:
            return None
        return self.repeats.trace[index + 1].turn

    def mark(self, steps: int) -> bool:
        """Look for marks in some more steps. False if none was left."""
        todo = range(len(self.marks), len(self.trace))[:steps]
        for index in todo:
            self.marks.add(self.trace.outline(index))
        return bool(todo)

    def _first_from(self, episode: int) -> int:
        last = self.trace[-1]
        if last.episode == episode:
            return self.last - last.step
        return bisect_left(self.trace, episode, key=lambda step: step.episode)
