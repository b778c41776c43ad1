"""A game's branches: the original, and the what-ifs that depart from it.

History never changes: a change to the past starts a branch. No environment is ever copied. A branch
plays the episode again from its opening, with the recorded turns, and is checked on the way.
"""

from collections.abc import Callable, Iterator
from typing import Self

from msgspec import Struct, field

from match_tui.play import requests
from match_tui.play.controls import Controls, overruled
from match_tui.play.episode import Episode, anew
from match_tui.play.game import Game, Refused, refusing
from match_tui.play.marks import Marker, next_mark
from match_tui.play.snapshot import Debrief, History
from match_tui.records import Opening, Step, Turn
from match_tui.traces import Trace
from match_tui.version import replaced_method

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

    @classmethod
    def begin(cls, game: Game, name: str, opening: Opening) -> Self:
        episode, trace = game.begin_recorded(opening)
        (branch := cls(name, trace, episode)).append(episode.step)
        return branch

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


class Branches:
    """Steps are played in the `current` branch, and the one beside it keeps up."""

    def __init__(self, game: Game, original: Branch) -> None:
        self.game, self.all, self.current = game, [original], original

    def apply(self, request: requests.WhatIf) -> None:
        before = self.current
        match request:
            case requests.Fork(index, name):
                self._fork(index, name)
            case requests.Overrule(index, name, seat, override):
                self._fork(index - 1, name)
                self.current.repeats = None
                self._extend(self.current, overruled(before.trace[index].turn, seat, override))
                self.current.controls = before.controls_at(index)
            case requests.Compare(index, method):
                self.game.check_method(method)
                self._enter(self._begin(anew(before.steps.opening(index), method), method))
            case requests.Switch(number):
                self.current = self.all[number]
                self.current.other = before

    def play(self, turn: Turn) -> None:
        self._extend(self.current, turn)
        self.catch_up()

    def lagging(self) -> Branch | None:
        """The other branch, if it is behind in the same episode and needs no person."""
        other, front = self.current.other, self.current.last
        if other is None or other.episode is None or other.last.done:
            return None
        behind = other.last.episode == front.episode and (
            front.done or other.last.step < front.step
        )
        return other if behind and (not other.controls.humans or other.scripted_turn()) else None

    def catch_up(self) -> bool:
        """Play one step of the other branch, if it lags."""
        if other := self.lagging():
            self._extend(other, other.scripted_turn() or other.controls.turn())
        return other is not None

    def _extend(self, branch: Branch, turn: Turn) -> None:
        assert branch.episode is not None
        branch.append(branch.episode.advance(turn))
        own = branch.controls._replace(method=None)
        branch.controls = Controls.behind(turn) if branch.repeats else own
        self._check(branch)

    def _check(self, branch: Branch) -> None:
        """Hold a branch's last step against the branch that it repeats."""
        index, step = branch.repeated(), branch.last
        if branch.repeats is None or index is None:
            branch.repeats = None
        elif not branch.repeats.trace.holds(index, step):
            branch.other, branch.repeats, branch.name = branch.repeats, None, "rerun"
            self.game.divergences.append(
                f"The rerun diverges from the record at step {step.step} of episode "
                f"{step.episode + 1}: the world or a policy didn't repeat itself."
            )
            if branch not in self.all:
                self._enter(branch)
            raise Refused(self.game.divergences[-1])

    def _fork(self, index: int, name: str) -> None:
        original, steps = self.current, self.current.trace[index].step
        release = original.trace.header.written_by
        played = "/".join(original.trace[at].method for at in (index - steps, index))
        if method := replaced_method(release, played):
            raise Refused(
                f"the method {method} has changed since match-tui {release} recorded this, so it "
                "can't be played on; C plays the same seed anew"
            )
        with self.game.progress("rerunning", steps) as advance:
            branch = self._begin(original.steps.opening(index), name)
            branch.repeats = original
            self._check(branch)
            for recorded in range(index - steps + 1, index + 1):
                if self.game.cancelled.is_set():
                    raise Refused("the rerun was cancelled")
                self._extend(branch, original.trace[recorded].turn)
                advance(1)
        branch.controls = original.controls_at(index)
        self._enter(branch)

    def _begin(self, opening: Opening, name: str) -> Branch:
        with refusing():
            seats = len(self.game.scenario.stage.seats)
        if seats != (recorded := len(self.current.last.agents)):
            raise Refused(f"the record has {recorded} seats, and this game {seats}")
        branch = Branch.begin(self.game, name, opening)
        branch.other = self.current
        return branch

    def _enter(self, branch: Branch) -> None:
        self.all.append(branch)
        self.current = branch
