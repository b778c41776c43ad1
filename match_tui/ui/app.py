"""The app: turns keys into jobs for the session, and its changes into frames."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.events import Resize
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Footer

from match_tui.play.driver import SLOW, Driver, Job
from match_tui.play.session import Session
from match_tui.ui.board import Board
from match_tui.ui.canvas import Canvas
from match_tui.ui.desk import Desk, Glances
from match_tui.ui.keys import KEYS
from match_tui.ui.layout import draw_screen
from match_tui.ui.terminal import TerminalApp
from match_tui.ui.view import Looking, View

FRAME = 1 / 30  # seconds between frames that nobody is waiting for
DRAWING_SHARE = 1 / 8  # of the time, at most, since drawing holds the simulation up


class Main(Screen[None], inherit_bindings=False):
    """It inherits no keys, since Textual's screen has other uses for Tab and Ctrl-C."""

    BINDINGS: ClassVar[list[BindingType]] = [key.binding for key in KEYS]
    DEFAULT_CSS = "Main { layers: board help; overflow: hidden; }"


class Changed(Message):
    """The session has changed. Posted from any thread."""

    def __init__(self, awaited: bool) -> None:
        super().__init__()
        self.awaited = awaited


class MatchApp(TerminalApp[None]):
    TITLE = "MATCH"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c,ctrl+q", "quit", show=False, priority=True, system=True),
    ]
    CSS = "FooterKey .footer-key--key { color: ansi_default; }"

    def __init__(self, session: Session, ascii: bool = False) -> None:
        super().__init__(ascii, ansi_color=True)
        self.theme, self.animation_level = "ansi-dark", "none"
        self.session = session
        self.looking = Looking(ascii=self.ascii, colour=not self.no_color)
        self.desk = Desk(session, self.looking)
        self.player = Driver(session, self._ask_for_frame)
        self.board = Board(self._draw)
        self._help: Widget | None = None
        self._frame_due = False
        self._next_frame = 0.0

    def get_default_screen(self) -> Screen[None]:
        return Main(id="_default")

    def compose(self) -> ComposeResult:
        yield self.board
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.call_after_refresh(self.player.start)

    def on_resize(self, event: Resize) -> None:
        if self.looking.size_is_assumed:  # the real size may be the same, and its note must go
            self._ask_for_frame(True)

    def on_unmount(self) -> None:
        self.player.close()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for key in KEYS:
            if key.command:
                name = self.get_key_display(Binding(key.keys.split(",")[0], key.action))
                yield SystemCommand(
                    key.command, f"key: {name}", partial(self.run_action, key.action)
                )

    def action_command_palette(self) -> None:
        from match_tui.ui.picker import Palette

        if isinstance(self.screen, Main):
            self.push_screen(Palette())

    def action_do(self, name: str, *arguments: object) -> None:
        self._close_help()
        self._start(partial(getattr(self.desk, name), *arguments), hasattr(Glances, name))

    async def action_pick(self, name: str) -> None:
        from match_tui.ui import menus
        from match_tui.ui.picker import Picker

        def take(job: Job | None) -> None:
            self._start(self.desk.stop_commanding if job is None else partial(self.desk.take, job))

        self.action_do("pause")
        # The dialog must know what earlier keys did, and keys typed ahead belong to the dialog.
        patience = time.monotonic() + 10 * SLOW
        while not self.player.idle and time.monotonic() < patience:
            await asyncio.sleep(0.005)
        if menu := self.player.at_once(partial(getattr(menus, name), self.session, self.looking)):
            await self.push_screen(Picker(menu), take)

    async def action_help(self) -> None:
        from match_tui.ui.help import Help

        if not self._close_help():
            self.action_do("pause")
            self._help = Help()
            await self.screen.mount(self._help)

    def action_escape(self) -> None:
        self.session.rerunning = None  # cancels a rerun, which holds the other jobs up
        if not self._close_help():
            self.action_do("escape")

    def _close_help(self) -> bool:
        panel, self._help = self._help, None
        if panel is not None:
            panel.remove()
        return panel is not None

    def _start(self, job: Job, glance: bool = False) -> None:
        def afresh() -> None:
            self.session.notice = ""
            job()

        (self.player.glance if glance else self.player.submit)(afresh)
        asyncio.get_running_loop().call_later(1.1 * SLOW, self._show_if_busy)

    def _show_if_busy(self) -> None:
        if self.player.busy:
            self._ask_for_frame(True)

    def _ask_for_frame(self, awaited: bool) -> None:
        """Changes that come faster than frames share one."""
        if awaited or not self._frame_due:
            self._frame_due = True
            with suppress(RuntimeError):  # the app has ended
                self.post_message(Changed(awaited))

    def on_changed(self, message: Changed) -> None:
        wait = self._next_frame - time.monotonic()
        if self.player.failure is not None:
            self.exit()
        elif wait > 0 and not message.awaited:
            asyncio.get_running_loop().call_later(wait, self.post_message, Changed(True))
        elif self._frame_due:
            self._frame_due, start, spent = False, time.monotonic(), time.thread_time()
            self.board.repaint()
            self._next_frame = start + max(FRAME, (time.thread_time() - spent) / DRAWING_SHARE)

    def _draw(self, canvas: Canvas) -> None:
        session = self.session
        with self.player.held():
            self.looking.busy, self.looking.size_is_assumed = self.player.busy, self.size_is_assumed
            draw_screen(
                canvas, View(session, self.looking, session.line, session.index, session.step)
            )
