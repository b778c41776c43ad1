"""The keys that change a game. A change in the past starts a branch, and keeps the original."""

from typing import Any

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.play import requests
from match_tui.play.moves import key_moves
from match_tui.records import Action
from match_tui.ui.labels import KEY_SIGNS, parse_action
from match_tui.ui.navigation import Job, Navigation
from match_tui.ui.state import Run


class Playing(Navigation):
    def new_episode(self, keep_bandits: bool) -> Job:
        ended = self.frame.step.done
        yield requests.NewEpisode(keep_bandits)
        self._seek(len(self.frame.steps) - 1)
        self.ui.outbox = {}
        if ended and self.frame.human is None:
            self.ui.run = Run()

    def fork(self, name: str) -> Job:
        yield requests.Fork(self.ui.index, name)

    def play_on(self) -> Job:
        """If a person held a seat here, it is theirs again."""
        if self.frame.at_front:
            raise UserError("this game is live already")
        at_end = self.ui.index == self.frame.extent[-1]
        yield from self.fork("played on")
        self.ui.side_by_side, self.ui.notice = (
            not at_end,
            "The rerun matches the record up to here.",
        )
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
        yield from self._set_controls(human=seat)

    def toggle_seat(self) -> Job:
        self.escape()
        self.ui.run, self.ui.outbox = None, {}
        if self.frame.human is None:
            yield from self.take_seat(self.ui.seat)
        else:
            yield from self._set_controls(human=None)
            self.ui.notice = "The seat's own policy has it again. Space plays."

    def move_key(self, key: str) -> Job:
        """A seated person's move or command. For anyone else, an arrow steps or scrolls."""
        if self.frame.seated:
            yield from self._take_turn()
            seat, self.ui.commanding = self._actor(), False
            if key not in (moves := key_moves(self.frame.stage.seats[seat])):
                sign = KEY_SIGNS.get(key, key)
                raise UserError(f"{sign} is no move of {seat + 1}'s; a lists them all")
            yield from self.act(seat, moves[key].action)
        elif key == "right":
            yield from self.step()
        elif key == "left":
            self.back()
        else:
            self.scroll(1 if key == "down" else -1)

    def act(self, seat: int, action: Action) -> Job:
        """The human's move, or their command to `seat`, which ends a turn that has no move."""
        frame, ui, self.ui.commanding = self.frame, self.ui, False
        if seat == frame.human:
            yield from self._advance(action, seat)
            return
        yield requests.CheckAction(seat, action)
        ui.outbox, ui.seat = (ui.outbox if self.snapshot.broadcast else {}) | {seat: action}, seat
        if not (frame.has_move or self.snapshot.broadcast):
            yield from self._advance(None, frame.human)

    def act_by_text(self, seat: int, text: str) -> Job:
        place = self.frame.stage.seats[seat]
        yield from self.act(seat, parse_action(place, text) if place.bounds else text)

    def obey(self, speaker: int | None = None) -> Job:
        """Follow a teammate's command; by default, that of the most trusted one."""
        yield from self._take_turn()
        if not self.frame.has_move:
            raise UserError("you have no move to make; you can only command")
        command = next((c for c in self.frame.inbox if speaker in (None, c.speaker)), None)
        if command is None:
            sender = "your team" if speaker is None else speaker + 1
            raise UserError(f"{sender} sent you no command")
        if command.fate == "illegal":
            raise UserError(f"what {command.speaker + 1} says is illegal here")
        yield from self._advance(None, command.speaker)

    def digit(self, seat: int) -> Job:
        """Obey that teammate if there is a move to make, and else choose it."""
        frame = self.frame
        if frame.prompt and frame.has_move and frame.seated and not self.ui.commanding:
            yield from self.obey(seat)
        else:
            self.choose(seat)

    def enter(self) -> Job:
        if self.frame.seated:
            yield from self.follow_policy()
        else:
            self.page("agent")

    def follow_policy(self) -> Job:
        yield from self._take_turn()
        yield from self._advance(None, self.frame.human)

    def begin_command(self) -> Job:
        yield from self._take_turn()
        if not self.frame.seated:
            self.escape()
        self.ui.run, self.ui.commanding = None, True
        self.ui.seat = self._actor()

    def _actor(self) -> int:
        if (seat := self.frame.actor) is None:
            self.ui.commanding = False
            raise UserError("you can't command anyone in this step")
        return seat

    def _take_turn(self) -> Job:
        if (seat := self.frame.human) is None:
            raise UserError(f"you hold no seat; t takes seat {self.ui.seat + 1}")
        if self.frame.step.done:
            raise UserError("the episode is over; n begins another")
        yield from self._to_front(f"you play {seat + 1}")

    def _to_front(self, change: str, fork: bool = False) -> Job:
        if fork or not self.frame.at_front:
            yield from self.fork(f"{change} from {self.frame.step.step}")

    def _set_controls(self, **changes: Any) -> Job:
        yield requests.SetControls(self.frame.branch.controls._replace(**changes))
