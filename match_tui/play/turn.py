"""What the people of a game have put into its next step."""

import math
from dataclasses import replace as replace_field
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from match_tui.core.override import Override
from match_tui.moves import stay_action
from match_tui.play import requests
from match_tui.play.branch import Branch
from match_tui.play.controls import SILENT, KeyTime, Order
from match_tui.play.game import Refused, refusing
from match_tui.records import Action, Prompt, Turn


class Entry(Struct, frozen=True):
    """One person's part of a step, and the key behind their move."""

    move: Override = SILENT  # it has no `follow` until they have moved
    moved: KeyTime | None = None


class NextTurn:
    """Every dict is by seat, and every seat in it is a true one."""

    def __init__(self, real_time: bool) -> None:
        self.real_time = real_time
        self.entries: dict[int, Entry] = {}
        self.orders: dict[int, Order] = {}  # these last from step to step
        self.prompts: dict[int, Prompt] = {}
        self._said = Turn()  # the commands that the prompts take into account
        self._asked_at: object = None  # the step that they follow

    def move(self, seat: int) -> Override:
        return self.entries.get(seat, Entry()).move

    def submit(self, branch: Branch, seat: int, request: requests.Submit) -> None:
        self.ask(branch)
        entry, move = self.entries.get(seat, Entry()), request.move
        commands = dict(entry.move.commands or {})
        if move.commands:
            broadcast = branch.trace.header.settings.get("broadcast")
            commands = (commands if broadcast else {}) | dict(move.commands)
            if len(commands) > 1 and not broadcast:
                raise Refused("you can command only one teammate in a step")
            for listener, action in move.commands.items():
                self._check_reachable(seat, listener)
                self._check_action(branch, seat, listener, action)
        if move.follow is not None:
            self._check_move(branch, seat, move)
            entry = replace(entry, move=move, moved=request.key)
        if move.commands:
            self.orders.pop(seat, None)
        self.entries[seat] = replace(
            entry, move=Override(entry.move.action, entry.move.follow, commands)
        )
        self.ask(branch)

    def give_order(self, branch: Branch, seat: int, request: requests.GiveOrder) -> None:
        self.ask(branch)
        self._check_reachable(seat, request.seat)
        if request.name not in (None, *branch.trace.header.stage.orders):
            raise Refused("there is no such order")
        self._amend(seat, commands={})
        self.orders.pop(seat, None)
        if request.name is not None:
            self.orders[seat] = Order(request.seat, request.name)

    def ask(self, branch: Branch) -> None:
        """Bring the prompts up to date, so that a person sees another's command at once."""
        episode, humans = branch.episode, branch.controls.humans
        if episode is None or episode.step.done or not humans:
            self.prompts, self.orders, self._asked_at = {}, {}, None
            return
        said = branch.controls.turn({seat: self._commands(branch, seat) for seat in humans})
        same_step = self._asked_at is episode.step
        if same_step and said == self._said:
            return
        prompts = {seat: episode.prompt(seat, said.overrides) for seat in humans}
        for seat in prompts.keys() & self.prompts.keys() if same_step else ():
            # A move that was made before a command came would be recorded as ignoring it.
            if prompts[seat].inbox != self.prompts[seat].inbox and self._asks_again(seat):
                self._amend(seat, action=None, follow=None)
        self.prompts, self._said, self._asked_at = prompts, said, episode.step

    def turn(self, branch: Branch) -> Turn:
        """A person who hasn't moved stays if they can, and else their seat's policy moves."""
        self.ask(branch)
        moves = {}
        for seat in branch.controls.humans:
            move = self.move(seat)
            if move.follow is None and branch.last.agents[seat].playing:
                place = branch.trace.header.stage.seats[seat]
                move = Override(stay_action(place, self.prompts[seat].legal), seat)
            moves[seat] = replace_field(move, commands=self._said.overrides[seat].commands)
        return branch.controls.turn(moves)

    def _asks_again(self, seat: int) -> bool:
        """In real time, a key for the person's own move stands: there is no time to repeat it."""
        entry = self.entries.get(seat, Entry())
        return not (self.real_time and entry.moved and entry.move.follow == seat)

    def _commands(self, branch: Branch, seat: int) -> Override:
        """The person's own, or the next of their standing order, which ends when it is done."""
        assert branch.episode is not None
        if order := self.orders.get(seat):
            action = branch.episode.scenario.order(order.name, branch.episode.state, order.seat)
            if action is not None:
                return Override(commands={order.seat: action})
            del self.orders[seat]
        return Override(commands=self.move(seat).commands)

    def _amend(self, seat: int, **changes: Any) -> None:
        if entry := self.entries.get(seat):
            self.entries[seat] = replace(entry, move=replace_field(entry.move, **changes))

    def _check_reachable(self, seat: int, listener: int) -> None:
        if listener not in self.prompts[seat].reachable:
            raise Refused("you can't command that teammate in this step")

    def _check_move(self, branch: Branch, seat: int, move: Override) -> None:
        assert branch.episode is not None
        inbox = self.prompts[seat].inbox
        if move.follow not in (seat, *(c.speaker for c in inbox if c.fate != "illegal")):
            raise Refused("that command is no longer on offer")
        if move.action is not None:
            action = self._check_action(branch, seat, seat, move.action)
            if not branch.episode.allows(seat, action):
                raise Refused("that move is illegal here")

    def _check_action(self, branch: Branch, seat: int, actor: int, action: Action) -> Action:
        """Returns the action as the actor's policy would give it."""
        assert branch.episode is not None
        moves, bounds = (place := branch.trace.header.stage.seats[actor]).moves, place.bounds
        if isinstance(action, str) and actor in self.prompts[seat].text_seats:
            fits = True
        elif isinstance(action, tuple) and bounds and len(action) == len(bounds[0]):
            fits = all(isinstance(n, int | float) and math.isfinite(n) for n in action)
        else:
            fits = any(move.action == action for move in moves)
        if not fits:
            raise Refused("that isn't one of the seat's actions")
        with refusing():
            return branch.episode.scenario.plain(actor, action)
