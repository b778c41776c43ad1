"""One line of play: the original game, or a what-if that departs from it."""

from collections.abc import Callable, Iterator

from msgspec import Struct, field

from match_tui.play.controls import Controls
from match_tui.play.episode import Episode
from match_tui.play.marks import Marker, next_mark
from match_tui.play.snapshot import Debrief, History
from match_tui.records import Step, Turn
from match_tui.traces import Trace

MARKS_AT_ONCE = 100


class Branch(Struct, eq=False):
    name: str
    trace: Trace
    episode: Episode | None = None  # stands at the trace's last step; None for an opened trace
    controls: Controls = field(default_factory=Controls)
    other: Branch | None = None  # the branch to show beside it
    repeats: Branch | None = None  # whose turns it takes, until a person changes one
    marker: Marker = field(default_factory=Marker)
    # By seat, for the people who have just ended an episode.
    debriefs: dict[int, Debrief] = field(default_factory=dict)
    debriefing: dict[int, Iterator[Debrief]] = field(default_factory=dict)  # gives better ones
    # Each way to read the steps that a viewer has needed. visibility.py keeps them.
    readers: dict[object, Callable[[int], Step]] = field(default_factory=dict)

    @property
    def steps(self) -> History:
        return History(self.trace.__getitem__, len(self.trace))

    @property
    def last(self) -> Step:
        return self.episode.step if self.episode else self.trace[-1]

    def append(self, step: Step) -> None:
        self.trace.append(step)
        self.mark(1)

    def controls_at(self, index: int) -> Controls:
        """The controls that made, or will make, the step after `index`."""
        if self.episode and index == len(self.trace) - 1:
            return self.controls
        recorded = Controls.behind(self.trace[min(index + 1, self.steps.extent(index)[-1])].turn)
        return recorded._replace(humans=self.controls.humans or recorded.humans)

    def repeated(self, ahead: int = 0) -> int | None:
        """The index, in the repeated branch, of this branch's last step or one `ahead` of it."""
        if self.repeats is None:
            return None
        index = self.repeats.steps.find(self.last.episode, step := self.last.step + ahead)
        return None if index is None or self.repeats.trace[index].step != step else index

    def scripted_turn(self) -> Turn | None:
        """The turn that the repeated branch took from here."""
        index = self.repeated(ahead=1)
        return self.repeats.trace[index].turn if self.repeats and index else None

    def mark(self, steps: int = MARKS_AT_ONCE) -> bool:
        """Look for marks in up to `steps` more steps. Returns False if no step was left."""
        todo = range(len(self.marker.marks), len(self.trace))[:steps]
        for index in todo:
            self.marker.add(self.trace.outline(index))
        return bool(todo)

    def find_mark(self, index: int, direction: int) -> None:
        """Look through enough steps to know the nearest mark in a direction."""
        marks, index = self.marker.marks, min(max(index, 0), len(self.trace))
        while len(marks) < index or (direction > 0 and not next_mark(marks, index, +1)):
            if not self.mark():
                break
