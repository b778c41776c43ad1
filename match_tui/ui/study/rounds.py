"""A round on screen: the blind game, with the keys of a seat and no others."""

import time
from collections.abc import Callable

from match_tui.core.errors import UserError
from match_tui.play.requests import Connection
from match_tui.play.snapshot import Snapshot
from match_tui.study.joint import POLL, JointRound
from match_tui.ui.actions import KeyActions
from match_tui.ui.controller import Controller
from match_tui.ui.keys import SEAT_KEYS
from match_tui.ui.state import UiState


class RoundActions(KeyActions):
    def __init__(self, snapshot: Snapshot, ui: UiState) -> None:
        """Help is barred in real time, as it stops the clock. A stray Enter mustn't be a move."""
        super().__init__(snapshot, ui)
        ui.index = len(snapshot.branch.steps) - 1
        barred = {"?", "f1"} if ui.real_time else set()
        ui.keys = SEAT_KEYS - barred - ({"enter"} if self.frame.has_move else set())


class RoundController(Controller):
    actions_class = RoundActions

    def __init__(self, connection: Connection, ui: UiState, goes_on: Callable[[], bool]) -> None:
        super().__init__(connection, ui)
        self.goes_on = goes_on

    @property
    def ended(self) -> bool:
        return not self.goes_on()


class JointController(RoundController):
    """It ends with the round, and also as soon as any member of the group is missing."""

    def __init__(
        self, connection: Connection, ui: UiState, joint: JointRound, present: Callable[[], bool]
    ) -> None:
        super().__init__(connection, ui, lambda: self._goes_on and present())
        self._joint, self._goes_on = joint, True
        self._next_look = self._waiting_since = time.monotonic()

    def work(self) -> None:
        try:
            super().work()
        except UserError:  # the host has gone
            self._goes_on = False
        joint, now = self._joint, time.monotonic()
        company = self.actions.snapshot.company if self.actions else None
        if not (company and company.awaited):
            self._waiting_since = now
        if now > self._next_look and self._goes_on:
            self._next_look = now + POLL
            joint.me.refresh()
            self._goes_on = joint.me.task == joint.round and joint.all_are_ready()
            if self._goes_on and now > self._waiting_since + joint.me.plan.dropout_timeout:
                joint.give_up()
