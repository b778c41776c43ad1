"""The Textual app: it hands events to the controller, and shows the frames that come back."""

import asyncio
import math
import time
from collections.abc import Callable
from contextvars import copy_context
from typing import Protocol

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from match_tui.ui.canvas import Canvas
from match_tui.ui.state import Call, UiState
from match_tui.ui.terminal.app import TerminalApp
from match_tui.ui.terminal.device import Terminal

FRAME_SECONDS = 1 / 30  # between frames that nobody is waiting for
DRAWING_SHARE = 1 / 8  # of the time, at most, since drawing holds the simulation up


class Board(Widget):
    """Shows a canvas, and repaints only the rows that changed."""

    DEFAULT_CSS = "Board { width: 1fr; height: 1fr; }"

    canvas = Canvas(0, 0)

    def show(self, canvas: Canvas, terminal: Terminal | None) -> None:
        """A terminal gets the rows at once, where Textual would wait for its next frame."""
        old, self.canvas = self.canvas, canvas
        if terminal is None:
            self.refresh()
        elif canvas is not old:
            with terminal.link.drawing() as display:
                for y, row in enumerate(zip(canvas.chars, canvas.styles, strict=True)):
                    if y >= old.height or row != (old.chars[y], old.styles[y]):
                        display.draw_cells(y, *row)

    def render_lines(self, crop: Region) -> list[Strip]:
        # The board has no border or background, so Textual's styling pass would only cost time.
        return [self.render_line(y).crop_extend(*crop.column_span, None) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        return Strip(self.canvas.segments(y) if y < self.canvas.height else ())


class Content(Protocol):
    """What the app shows: a game, or a study's pages and rounds."""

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


class MatchApp(TerminalApp[None]):
    TITLE = "MATCH"

    def __init__(self, controller: Content) -> None:
        super().__init__()
        self.controller, self.board = controller, Board()
        self._alarm: asyncio.TimerHandle | None = None
        self._next_frame = 0.0
        self._input: list[str | Call] = []

    def compose(self) -> ComposeResult:
        yield self.board

    def on_mount(self) -> None:
        loop, context = asyncio.get_running_loop(), copy_context()
        self.controller.listen(lambda: loop.call_soon_threadsafe(self._work, context=context))
        self._draw()
        self._work_after(0)

    def on_resize(self, event: events.Resize) -> None:
        if event.size != self.controller.ui.size:
            self.controller.ui.size, self.controller.changed = event.size, True
            self._work_after(0)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.InputEvent | events.Paste):
            self.take_input(event)
        else:
            await super().on_event(event)

    def take_input(self, event: Message) -> None:
        """Input skips Textual's queues, which are slow, and let a key overtake an earlier one."""
        if meant := _meant(event):
            self._input.append(meant)
            self._work_after(0)

    def _work_after(self, seconds: float) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
        if seconds < math.inf:
            self._alarm = asyncio.get_running_loop().call_later(max(seconds, 0), self._work)

    def _work(self) -> None:
        controller = self.controller
        try:
            while self._input:
                controller.press(self._input.pop(0))
            controller.work()
            if controller.changed and (controller.awaited or time.monotonic() >= self._next_frame):
                self._draw()
        except BaseException as error:  # a user's code may raise SystemExit, too
            self.failure, controller.ui.ended = self.failure or error, True
        if controller.ui.ended:
            self.exit()
        else:
            due = min(controller.due, self._next_frame if controller.changed else math.inf)
            self._work_after(due - time.monotonic())

    def _draw(self) -> None:
        start, spent = time.monotonic(), time.thread_time()
        self.board.show(self.controller.draw(), self.terminal)
        self._next_frame = start + max(FRAME_SECONDS, (time.thread_time() - spent) / DRAWING_SHARE)


def _meant(event: Message) -> str | Call:
    match event:
        case events.Key(key="ctrl+j"):  # Enter, typed before the terminal was ours
            return "enter"
        case events.Key(key=name):
            return str(event.character) if event.is_printable and name != "space" else name
        case events.Paste():
            return "type", " ".join(event.text.splitlines())
        case events.MouseDown(button=1):
            return "click", event.screen_x, event.screen_y
        case events.MouseScrollUp() | events.MouseScrollDown():
            return "wheel", 1 if isinstance(event, events.MouseScrollDown) else -1
    return ()
