"""The base of our Textual apps, and the way to run one."""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

from rich.console import RenderableType
from textual._compositor import CompositorUpdate
from textual.app import App
from textual.binding import Binding, BindingType
from textual.driver import Driver
from textual.events import Resize
from textual.screen import Screen
from textual.worker import WorkerFailed

from match_tui.ascii import wants_ascii
from match_tui.core.errors import UserError
from match_tui.ui.terminal.driver import TerminalDriver

T = TypeVar("T")

SYNCHRONISED = ("\x1b[?2026h", "\x1b[?2026l")


class TerminalApp(App[T]):
    """Draws through a `TerminalDriver`. Headless, as in tests, it is a plain app."""

    ALLOW_SELECT = False  # Textual's selection raises if the click is on a widget that is closing
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "quit", "Quit", show=False, priority=True)
    ]

    def __init__(self, ascii: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.ascii = wants_ascii(ascii)

    @property
    def size_is_assumed(self) -> bool:
        return isinstance(self._driver, TerminalDriver) and self._driver.real_size() is None

    def on_resize(self, event: Resize) -> None:
        if isinstance(self._driver, TerminalDriver) and self.screen_stack:
            self._driver.link.resize(*event.size)
            self.screen.refresh()

    def _build_driver(
        self, headless: bool, inline: bool, mouse: bool, size: tuple[int, int] | None
    ) -> Driver:
        if headless:
            return super()._build_driver(headless, inline, mouse, size)
        return TerminalDriver(self, ascii=self.ascii, mouse=mouse, size=size)

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        driver = self._driver
        if not (isinstance(driver, TerminalDriver) and isinstance(renderable, CompositorUpdate)):
            return super()._display(screen, renderable)
        if self._running and not self._batch_count:
            frame = renderable.render_segments(self.console)
            driver.link.draw(frame, SYNCHRONISED if self._sync_available else ("", ""))
        return self.post_display_hook()

    def _fatal_error(self) -> None:
        """Just stop: `run` raises the error, where Textual would print it with every variable."""
        self._close_messages_no_wait()


def require_terminal() -> None:
    if not (os.isatty(0) and os.isatty(1)):
        raise UserError(
            "the screen needs a terminal (over SSH, use `ssh -t`); "
            "for a script or a pipe, use `match-tui run`"
        )


def run(app: TerminalApp[T]) -> T | None:
    """The app's result. Once the terminal is restored, its error is raised, and a signal exits."""
    require_terminal()
    with _stopped_by_signals(app), _without_pauses():
        result = app.run()
    if error := app._exception:
        raise error.error if isinstance(error, WorkerFailed) else error
    if app.return_code:
        sys.exit(app.return_code)
    return result


@contextmanager
def _stopped_by_signals(app: App[Any]) -> Iterator[None]:
    def stop(number: int, frame: object) -> None:
        if app._loop is None:
            sys.exit(128 + number)
        app._loop.call_soon_threadsafe(app.exit, None, 128 + number)

    stopping = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT)
    # Textual leaves its handlers for these behind.
    before = {n: signal.getsignal(n) for n in (*stopping, signal.SIGTSTP, signal.SIGCONT)}
    for number in stopping:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _without_pauses() -> Iterator[None]:
    """Cuts the two waits that Python itself puts between a key and its frame."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(0.001)  # a key passes through several threads, behind a busy one
    gc.freeze()  # so that a full collection skips all that was imported
    try:
        yield
    finally:
        gc.unfreeze()
        sys.setswitchinterval(usual)
