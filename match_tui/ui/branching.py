"""The keys that change a game. A change in the past starts a branch, and keeps the original."""

from typing import Any

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.play import requests
from match_tui.ui.navigation import Job, Navigation
from match_tui.ui.state import Run


class Branching(Navigation):
    def new_episode(self, keep_bandits: bool) -> Job:
        ended = self.frame.step.done
        yield requests.NewEpisode(keep_bandits)
        self._seek(len(self.frame.steps) - 1)
        self.ui.scroll = 0
        if self.frame.human is not None:
            self.ui.run = None
        elif ended:
            self.ui.run = Run()

    def fork(self, name: str) -> Job:
        if not self.snapshot.branching:
            raise UserError("you are looking back; End returns to the game")
        yield requests.Fork(self.ui.index, name)

    def play_on(self) -> Job:
        """A live game pauses or plays. In a past one, a person's seat is theirs again."""
        if self.frame.at_front:
            self.play()
            return
        at_end = self.ui.index == self.frame.extent[-1]
        yield from self.fork("played on")
        self.ui.side_by_side = not at_end
        self.ui.notice = "The rerun matches the record up to here."
        if self.frame.human is None:
            self.ui.run = Run()
        else:
            yield from self._set_controls()

    def overrule(self, name: str, seat: int, override: Override) -> Job:
        yield requests.Overrule(self.ui.index, f"{name} at {self.frame.step.step}", seat, override)

    def compare(self, method: str) -> Job:
        yield requests.Compare(self.ui.index, method)

    def change_method(self, fork: bool, method: str) -> Job:
        yield requests.CheckMethod(method)
        yield from self._to_front(method, fork)
        yield from self._set_controls(method=method)
        when = "episode" if self.frame.step.done else "step"
        self.ui.notice = f"The method is {method} from the next {when}, with new bandits."

    def mute(self, seat: int, muted: bool) -> Job:
        yield from self._to_front(f"{seat + 1} {'muted' if muted else 'unmuted'}", fork=True)
        others = self.frame.branch.controls.muted - {seat}
        yield from self._set_controls(muted=others | {seat} if muted else others)

    def take_seat(self, seat: int, fork: bool = False) -> Job:
        yield from self._to_front(f"you play {seat + 1}", fork)
        yield from self._set_controls(humans=(seat,))

    def toggle_seat(self) -> Job:
        self.escape()
        self.ui.run = None
        if self.frame.human is None:
            yield from self.take_seat(self.ui.seat)
        else:
            yield from self._set_controls(humans=())
            self.ui.notice = "The seat's own policy has it again. Space plays."

    def hand_over(self, seat: int) -> Job:
        yield requests.HandOver(seat)
        self.ui.notice = f"Seat {seat + 1}'s policy has it. `join --seat {seat + 1}` takes it back."

    def _to_front(self, change: str, fork: bool = False) -> Job:
        if fork or not self.frame.at_front:
            yield from self.fork(f"{change} from {self.frame.step.step}")

    def _set_controls(self, **changes: Any) -> Job:
        yield requests.SetControls(self.frame.branch.controls._replace(**changes))
