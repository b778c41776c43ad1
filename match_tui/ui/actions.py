"""What each key or click does: dialogs, a person's moves and commands, and the what-ifs.

A change in the past starts a branch, and keeps the original.
"""

from collections.abc import Callable, Generator
from dataclasses import replace as replace_field
from typing import Any

from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.moves import KEY_SIGNS, command_keys, key_moves, parse_action, stay_move
from match_tui.play import requests
from match_tui.records import Action
from match_tui.ui import menus
from match_tui.ui.keys import MENU_KEYS
from match_tui.ui.navigation import Job, Navigation, unasked_move
from match_tui.ui.state import Call, Menu, Run

LONGEST_TEXT = 4096


class KeyActions(Navigation):
    def meaning(self, key: str | Call) -> Call:
        """While a person plays, a key that their seat binds goes before the app's own."""
        if not isinstance(key, str):
            return key
        if self.ui.menu is not None:
            return MENU_KEYS.get(key, ("type", key if len(key) == 1 else ""))
        frame = self.frame
        if key in frame.bound:
            return "move_key", key
        if key in frame.command_keys:
            return "command_key", key
        if key in frame.order_keys:
            return "give_order", frame.order_keys[key]
        return frame.keys.get(key, ("type", ""))

    def do(self, name: str, *arguments: object) -> Job:
        if self.ui.page == "help" and name not in ("page", "scroll", "move_key", "click", "type"):
            self.escape()
        if isinstance(job := getattr(self, name)(*arguments), Generator):
            yield from job

    def click(self, x: int, y: int) -> Job:
        if call := self.draw().call_at(x, y):
            yield from self.do(*call)

    def wheel(self, lines: int) -> None:
        (self.highlight if self.ui.menu else self.scroll)(lines)

    def palette(self) -> None:
        self.ui.run, self.ui.menu = None, menus.palette(self.frame)

    def open(self, name: str) -> Job:
        self.ui.run = None
        if name == "moves":
            yield from self._take_turn()
            self._actor()
        elif name in ("method", "compare") or (name == "what_if" and not self.frame.step.done):
            self.ui.menu = Menu("", hint="")  # keys typed in the meantime are the dialog's
            try:
                yield requests.ListMethods()
            finally:
                self.ui.menu = None
        self.ui.menu = getattr(menus, name)(self.frame)

    def close_menu(self) -> None:
        self.ui.menu, self.ui.commanding = None, False

    def type(self, added: str, erased: int = 0) -> None:
        if (menu := self.ui.menu) and (added or erased):
            text = menu.text[: max(len(menu.text) - erased, 0)] + added
            menu = replace(menu, text=text[:LONGEST_TEXT])
            self.ui.menu = replace(menu, row=None if menu.takes_text else 0)

    def highlight(self, rows: int) -> None:
        if (menu := self.ui.menu) and (count := len(menu.shown)):
            row = rows + ((-1 if rows > 0 else count) if menu.row is None else menu.row)
            row = row % count if abs(rows) == 1 else min(max(row, 0), count - 1)
            self.ui.menu = replace(menu, row=row)

    def take(self, row: int | None = None) -> Job:
        """Carry out a dialog's item or text. A new branch comes into view beside the old."""
        menu, branch = self.ui.menu, self.snapshot.branch.number
        assert menu is not None
        row = menu.row if row is None else row
        if row is not None and menu.shown:
            call = menu.shown[row].call
        elif menu.on_text and menu.text.strip():
            call = (*menu.on_text, menu.text)
        else:
            return
        self.ui.menu = None
        try:
            yield from self.do(*call)
        finally:
            if self.snapshot.branch.number != branch:
                self.escape()
                self.ui.side_by_side = True

    def move_key(self, key: str) -> Job:
        """A seated person's move or command. For anyone else, an arrow steps or scrolls."""
        if self.frame.seated:
            yield from self._take_turn()
            seat, self.ui.commanding = self._actor(), False
            if key not in (moves := key_moves(self.frame.stage.seats[seat])):
                more = "; a lists them all" * ("a" in self.frame.keys)
                raise UserError(f"agent {seat + 1} has no move on {KEY_SIGNS.get(key, key)}{more}")
            yield from self.act(seat, moves[key].action)
        elif key in ("up", "down"):
            self.scroll(1 if key == "down" else -1)
        elif key == "left":
            self.back()
        elif not self.snapshot.blind:
            yield from self.step()

    def command_key(self, key: str) -> Job:
        yield from self._take_turn()
        seat = self._addressee()
        if key not in (moves := command_keys(self.frame.stage.seats[seat])):
            raise UserError(f"agent {seat + 1} has no move on that key")
        yield from self.act(seat, moves[key].action)

    def give_order(self, name: str) -> Job:
        """Give a standing order, or withdraw it if it is the one that already stands."""
        seat, self.ui.commanding = self._addressee(), False
        if self.snapshot.order == (seat, name):
            yield requests.GiveOrder(seat, None)
            return
        yield requests.GiveOrder(seat, name, self.pressed)
        if self.snapshot.order is None:
            raise UserError(f"agent {seat + 1} can't {name} now, or has no need to")
        self._start_clock()

    def step(self) -> Job:
        """Go on by one step. A seated person stays if they can. A real-time clock goes on."""
        frame = self.frame
        stays = frame.must_move and stay_move(frame.own_seat)
        if frame.seated and frame.prompt and (stays or self.ui.real_time):
            self._stop_following()  # first, since following would make the move
            yield from self._move(unasked_move(frame))
        else:
            yield from super().step()

    def follow(self) -> Job:
        yield from self._take_turn(moving=True)
        if not self._stop_following():
            self.ui.run = Run(following=self.frame.leader)

    def act(self, seat: int, action: Action) -> Job:
        """The human's move, or their command to `seat`, which ends a turn that has no move."""
        frame, ui, self.ui.commanding = self.frame, self.ui, False
        if seat == frame.human:
            yield from self._move(Override(action, seat))
            return
        ends_turn = not (frame.has_move or self.snapshot.broadcast or ui.real_time)
        command = Override(follow=frame.human if ends_turn else None, commands={seat: action})
        yield from self._submit(lambda: command)
        ui.seat = seat

    def act_by_text(self, seat: int, text: str) -> Job:
        actor = self.frame.stage.seats[seat]
        yield from self.act(seat, parse_action(actor, text) if actor.bounds else text)

    def obey(self, speaker: int | None = None) -> Job:
        """Follow a teammate's command; by default, that of the most trusted one."""
        yield from self._take_turn(moving=True)
        command = next((c for c in self.frame.inbox if speaker in (None, c.speaker)), None)
        if command is None:
            sender = "your team" if speaker is None else f"agent {speaker + 1}"
            raise UserError(f"{sender} sent you no command")
        if command.fate == "illegal":
            raise UserError(f"agent {command.speaker + 1}'s command is illegal here")
        yield from self._move(Override(follow=command.speaker))

    def digit(self, seat: int) -> Job:
        """Obey that teammate if there is a move to make, and else choose it."""
        frame = self.frame
        if frame.prompt and frame.has_move and frame.seated and not self.ui.commanding:
            yield from self.obey(seat)
        else:
            self.choose(seat)

    def enter(self) -> Job:
        """A blind human gets no help from the seat's policy, unless there is no move to pick."""
        frame = self.frame
        if frame.seated and not (frame.snapshot.blind and frame.can_choose):
            yield from self.follow_policy()
        elif frame.seated:
            yield from self.step()
        elif not frame.snapshot.blind:
            self.page("agent")

    def follow_policy(self) -> Job:
        yield from self._take_turn()
        yield from self._move(Override(follow=self.frame.human))

    def begin_command(self) -> Job:
        yield from self._take_turn()
        if not self.frame.seated:
            self.escape()
        if not self._moves_unasked():
            self.ui.run = None
        self.ui.seat, self.ui.commanding = self._addressee(), True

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
        """Pause or play a live game. From a past step, play on in a new branch."""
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

    def hand_over(self, seat: int | None) -> Job:
        yield requests.FillSeats() if seat is None else requests.HandOver(seat)
        self.ui.notice = "The seat's policy plays it until a person joins that seat again."

    def _move(self, move: Override) -> Job:
        """Until the step is played, a later key takes its place.

        To do as a teammate said is to follow it, or it would be told that it was ignored.
        """

        def credited() -> Override:
            advisers = (c.speaker for c in self.frame.inbox if c.action == move.action)
            return replace_field(move, follow=next(advisers, move.follow))

        if not self.frame.allows(move.action):
            raise UserError("that move is illegal here")
        self._stop_following()
        repeats = move.action is not None and move.action == self.snapshot.move.action
        if not (repeats and self.snapshot.ticking):  # as a key that is held down does
            yield from self._submit(credited)

    def _submit(self, move: Callable[[], Override]) -> Job:
        """In real time, a key that just missed a tick counts for the next."""
        key = self.pressed
        self._start_clock()
        yield requests.Submit(self.ui.index, move(), key)
        while self.snapshot.late and self.ui.real_time and self.frame.prompt:
            yield requests.Submit(self.ui.index, move(), key)

    def _start_clock(self) -> None:
        if self.ui.real_time and not self._moves_unasked():
            self.ui.run = Run()

    def _stop_following(self) -> bool:
        if following := self.ui.run is not None and self.ui.run.following is not None:
            self.ui.run = Run() if self.ui.real_time else None
        return following

    def _addressee(self) -> int:
        if (seat := self.frame.addressee) is None:
            raise UserError("you can't command anyone in this step")
        return seat

    def _actor(self) -> int:
        if (seat := self.frame.actor) is None:
            self.ui.commanding = False
        return self._addressee() if seat is None else seat

    def _take_turn(self, moving: bool = False) -> Job:
        if (seat := self.frame.human) is None:
            raise UserError(f"you hold no seat; t takes seat {self.ui.seat + 1}")
        if self.frame.step.done:
            raise UserError("the episode is over" + "; n begins another" * ("n" in self.frame.keys))
        if moving and not self.frame.has_move:
            raise UserError("you have no move to make; you can only command")
        yield from self._to_front(f"you play {seat + 1}")

    def _to_front(self, change: str, fork: bool = False) -> Job:
        if fork or not self.frame.at_front:
            yield from self.fork(f"{change} from {self.frame.step.step}")

    def _set_controls(self, **changes: Any) -> Job:
        yield requests.SetControls(self.frame.branch.controls._replace(**changes))
