"""What the app needs of whatever it shows: a game, or a study's pages and rounds."""

from collections.abc import Callable
from typing import Protocol

from match_tui.ui.canvas import Canvas
from match_tui.ui.state import Call, UiState


class Viewer(Protocol):
    ui: UiState
    changed: bool  # there is a new frame to draw

    @property
    def awaited(self) -> bool:
        """Whether a person is waiting for that frame."""

    @property
    def due(self) -> float:
        """When `work` is next needed, by the monotonic clock."""

    def listen(self, notify: Callable[[], object]) -> None:
        """`notify` is called, on any thread, when `work` is needed sooner."""

    def press(self, event: str | Call) -> None: ...

    def work(self) -> None: ...

    def draw(self) -> Canvas: ...
