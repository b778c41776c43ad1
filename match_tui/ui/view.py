"""A frame under the names that `pictures` uses."""

from types import SimpleNamespace
from typing import Any

from match_tui.ui.frame import Frame


class View:
    def __init__(self, frame: Frame) -> None:
        self._frame, ui = frame, frame.ui
        self.looking = SimpleNamespace(scroll=max(ui.scroll, 0), colour=ui.colour, revealed=True)
        self.session = SimpleNamespace(human=None)
        self.line = SimpleNamespace(trace=frame.steps)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._frame, name)
