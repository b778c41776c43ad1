"""A round on screen: the blind game, with the keys of a seat and no others."""

from collections.abc import Callable

from match_tui.play.owner import Owner
from match_tui.play.snapshot import Snapshot
from match_tui.study.round import RoundSession
from match_tui.ui.actions import KeyActions
from match_tui.ui.controller import Controller
from match_tui.ui.keys import SEAT_KEYS
from match_tui.ui.state import UiState


class RoundActions(KeyActions):
    def __init__(self, snapshot: Snapshot, ui: UiState) -> None:
        """Help would stop the clock, and an Enter too many for the page before would be a move."""
        super().__init__(snapshot, ui)
        ui.index = len(snapshot.branch.steps) - 1
        barred = {"?", "f1"} if ui.real_time else set()
        ui.keys = SEAT_KEYS - barred - ({"enter"} if self.frame.has_move else set())


class RoundController(Controller):
    actions_class = RoundActions

    def __init__(self, begin: Callable[[], RoundSession], ui: UiState) -> None:
        def resume() -> RoundSession:
            session = begin()
            self._was_over = session.over
            return session

        super().__init__(Owner(resume).connect(), ui)

    @property
    def ended(self) -> bool:
        return self.actions is not None and (self._was_over or self.actions.frame.step.done)
