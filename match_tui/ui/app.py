"""The Textual app: hands events to the controller, and shows its frames."""

import asyncio
import math
import time
from contextlib import suppress

from textual import events
from textual.app import ComposeResult
from textual.message import Message

from match_tui.ui.board import Board
from match_tui.ui.canvas import Canvas
from match_tui.ui.controller import Controller
from match_tui.ui.layout import draw_start
from match_tui.ui.terminal import TerminalApp, terminal_size

FRAME_SECONDS = 1 / 30  # between frames that nobody is waiting for
DRAWING_SHARE = 1 / 8  # of the time, at most, since drawing holds the simulation up


class Wake(Message):
    """Posted from any thread."""


class MatchApp(TerminalApp[None]):
    TITLE = "MATCH"

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller.ui.ascii)
        self.controller, self.board = controller, Board()
        controller.ui.ascii, controller.ui.colour = self.ascii, not self.no_color
        self._alarm: asyncio.TimerHandle | None = None
        self._next_frame = 0.0

    def compose(self) -> ComposeResult:
        yield self.board

    def on_mount(self) -> None:
        self.controller.owner.notify = self._wake
        self.on_wake()

    def on_resize(self, event: events.Resize) -> None:
        controller = self.controller
        controller.ui.size = event.size
        controller.ui.size_is_assumed = not (self.is_headless or terminal_size())
        controller.changed = controller.urgent = True
        self._wake()

    async def on_event(self, event: events.Event) -> None:
        """Input skips Textual's routing, in which a later key can overtake an earlier one."""
        queue = self.controller.events
        match event:
            case events.Key(key="space" | "ctrl+j"):  # the latter is Enter, typed before the start
                queue.append("space" if event.key == "space" else "enter")
            case events.Key():
                queue.append(str(event.character) if event.is_printable else event.key)
            case events.Paste():
                queue.append(("type", " ".join(event.text.splitlines())))
            case events.MouseDown(button=1):
                queue.append(("click", event.screen_x, event.screen_y))
            case events.MouseScrollUp() | events.MouseScrollDown():
                queue.append(("wheel", 1 if isinstance(event, events.MouseScrollDown) else -1))
            case events.MouseEvent():
                pass
            case _:
                await super().on_event(event)
        if isinstance(event, events.InputEvent | events.Paste):
            self._wake()

    def on_wake(self) -> None:
        controller = self.controller
        try:
            controller.work()
        except BaseException as error:  # a user's code may raise SystemExit, too
            self.failure, controller.ui.ended = error, True
        if controller.ui.ended:
            return self.exit()
        if controller.changed and (controller.urgent or time.monotonic() >= self._next_frame):
            self._draw()
        if self._alarm is not None:
            self._alarm.cancel()
        if (
            due := min(controller.due, self._next_frame if controller.changed else math.inf)
        ) < math.inf:
            delay = max(due - time.monotonic(), 0)
            self._alarm = asyncio.get_running_loop().call_later(delay, self._wake)
        return None

    def _wake(self) -> None:
        with suppress(RuntimeError):  # the app has ended
            self.post_message(Wake())

    def _draw(self) -> None:
        controller, start, spent = self.controller, time.monotonic(), time.thread_time()
        actions, controller.changed, controller.urgent = controller.actions, False, False
        if actions or controller.ui.busy:
            self.board.show(actions.draw() if actions else draw_start(Canvas(*controller.ui.size)))
        self._next_frame = start + max(FRAME_SECONDS, (time.thread_time() - spent) / DRAWING_SHARE)
