"""The app: turns keys into jobs for the session, and its changes into frames."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

from textual.app import ComposeResult, SystemCommand
from textual.binding import BindingType
from textual.screen import Screen
from textual.widgets import Footer

from match_tui.session import seat as human
from match_tui.session import whatif
from match_tui.session.driver import Driver, Job
from match_tui.session.game import Refused
from match_tui.session.session import Run, Session
from match_tui.ui import menus
from match_tui.ui.board import Board
from match_tui.ui.canvas import Canvas
from match_tui.ui.keys import KEYS
from match_tui.ui.layout import draw_screen
from match_tui.ui.terminal import TerminalApp
from match_tui.ui.view import Looking, Page, View

SPEEDS = (0.5, 1, 2, 4, 8, 16, 32, 64, math.inf)
FRAME = 1 / 30  # seconds between frames that nobody is waiting for
PAGE = 8  # lines


class Main(Screen[None], inherit_bindings=False):
    """Textual's own screen takes Tab and Ctrl-C, which have other uses here."""


class MatchApp(TerminalApp[None]):
    TITLE = "MATCH"
    BINDINGS: ClassVar[list[BindingType]] = [*KEYS]
    CSS = "FooterKey .footer-key--key { color: ansi_default; }"

    def __init__(self, session: Session, speed: float, ascii: bool = False) -> None:
        super().__init__(ascii, ansi_color=True)
        self.theme, self.animation_level = "ansi-dark", "none"
        self.session = session
        self.player = Driver(session, speed, self._changed)
        self.looking = Looking(ascii=self.ascii, colour=not self.no_color)
        self.board = Board(self._draw)
        self._frame_due = False
        self._next_frame = 0.0

    def get_default_screen(self) -> Screen[None]:
        return Main(id="_default")

    def compose(self) -> ComposeResult:
        yield self.board
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self._events = asyncio.get_running_loop()
        self.call_after_refresh(self.player.start)

    def on_unmount(self) -> None:
        self.player.close()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for key in KEYS:
            if key.tooltip:
                about = f"{key.tooltip} ({key.key_display or self.get_key_display(key)})"
                run = partial(self.run_action, key.action)
                yield SystemCommand(key.description.capitalize(), about, run)

    # Frames

    def _changed(self, awaited: bool) -> None:
        """Ask for a frame, from any thread. Changes that come faster than frames share one."""
        if awaited or not self._frame_due:
            self._frame_due = True
            with suppress(RuntimeError):  # the app has ended
                self._events.call_soon_threadsafe(self._schedule, awaited)

    def _schedule(self, awaited: bool) -> None:
        self._events.call_later(0 if awaited else self._next_frame - time.monotonic(), self._frame)

    def _frame(self) -> None:
        if self.player.failure is not None:
            self.exit()
        elif self._frame_due and self.is_running:
            self._frame_due, start = False, time.monotonic()
            try:
                with self._context():
                    self.board.repaint()
            except Exception as error:
                self._handle_exception(error)
            # Drawing holds the simulation up, so a frame that is dear to draw comes less often.
            self._next_frame = start + max(FRAME, 8 * (time.monotonic() - start))

    def _draw(self, canvas: Canvas) -> None:
        session, player = self.session, self.player
        with player.held():
            place = session.line, session.index, session.step
            draw_screen(canvas, View(session, self.looking, *place, player.speed, player.alone))

    # Jobs. Each begins by taking down the last notice.

    def _do(self, job: Callable[..., object], *arguments: object) -> None:
        self.player.submit(self._fresh(partial(job, *arguments)))

    def _glance(self, job: Callable[..., object], *arguments: object) -> None:
        self.player.glance(self._fresh(partial(job, *arguments)))

    def _fresh(self, job: Job) -> Job:
        def fresh() -> None:
            self.session.notice = ""
            job()

        return fresh

    async def _pick(self, make: Callable[[Session], menus.Menu]) -> None:
        from match_tui.ui.picker import Picker

        def take(job: Job | None) -> None:
            self.looking.commanding = False
            if job is not None:
                self._do(job)

        def prepare() -> None:
            self.session.run = None
            made.append(make(self.session))

        made: list[menus.Menu] = []
        self._glance(prepare)
        # Keys that were typed ahead belong to the dialog, so they wait for it.
        while not self.player.idle and self.player.failure is None:
            await asyncio.sleep(0.005)
        for menu in made:
            await self.push_screen(Picker(menu), take)

    # Time

    def action_play(self) -> None:
        session = self.session

        def toggle() -> None:
            session.run = None if session.run else Run()

        self._glance(toggle)

    def action_hurry(self, direction: int) -> None:
        self._glance(setattr, self.session, "run", Run(direction, hurried=True))

    def action_step(self) -> None:
        def step() -> None:
            self.session.run = None
            self.session.forward()

        self._do(step)

    def action_step_back(self) -> None:
        self._glance(lambda: self.session.look(self.session.index - 1))

    def action_edge(self, end: int) -> None:
        session = self.session
        self._glance(lambda: session.look(session.line.extent(session.index)[end]))

    def action_go_to(self, step: int) -> None:
        self._glance(self.session.go_to, step)

    def action_mark(self, direction: int) -> None:
        self._do(self.session.go_to_mark, direction)

    def action_speed(self, change: int) -> None:
        def change_speed() -> None:
            now = self.player.speed
            further = [speed for speed in SPEEDS[::change] if speed * change > now * change]
            self.player.speed = speed = further[0] if further else now
            if self.session.run is None:
                pace = "Full speed." if speed == math.inf else f"{speed:g} steps a second."
                self.session.notice = f"{pace} Space plays."

        self._glance(change_speed)

    def action_new_episode(self, keep_bandits: bool) -> None:
        def begin() -> None:
            ended = self.session.step.done
            self.session.new_episode(keep_bandits)
            if ended and self.session.human is None:
                self.session.run = Run()

        self._do(begin)

    async def action_jump(self) -> None:
        await self._pick(menus.jump)

    async def action_breakpoints(self) -> None:
        await self._pick(menus.breakpoints)

    # Lines of play

    async def action_method(self) -> None:
        await self._pick(partial(menus.methods, title="Method", take=whatif.change_method))

    async def action_compare(self) -> None:
        self.looking.page, self.looking.side_by_side = "game", True
        await self._pick(partial(menus.methods, title="Compare with", take=whatif.compare))

    async def action_what_if(self) -> None:
        await self._pick(menus.what_if)

    def action_play_on(self) -> None:
        self._do(whatif.play_on, self.session)

    def action_swap(self) -> None:
        def swap() -> None:
            if self.session.line.other is None:
                raise Refused("there is one line of play; i starts a what-if")
            self.session.switch(self.session.line.other)

        self._do(swap)

    # Looking

    def action_page(self, page: Page) -> None:
        def turn() -> None:
            looking = self.looking
            looking.page, looking.scroll = "game" if looking.page == page else page, 0
            if looking.page == "why":
                self.session.run = None

        self._glance(turn)

    def action_escape(self) -> None:
        def back() -> None:
            self.looking.page, self.looking.scroll, self.looking.commanding = "game", 0, False

        self.session.rerunning = None
        self._glance(back)

    def action_flip(self, option: str) -> None:
        self._glance(lambda: setattr(self.looking, option, not getattr(self.looking, option)))

    def action_choose(self, seat: int) -> None:
        self._glance(setattr, self.session, "seat", seat)

    def action_next_agent(self, change: int) -> None:
        session = self.session
        seats = len(session.stage.seats)
        self._glance(lambda: setattr(session, "seat", (session.seat + change) % seats))

    def action_turn_page(self, pages: int) -> None:
        self._glance(self._scroll, pages * PAGE)

    def _scroll(self, lines: int) -> None:
        # The log is read from its end.
        lines = -lines if self.looking.page == "log" else lines
        self.looking.scroll = max(self.looking.scroll + lines, 0)

    async def action_help(self) -> None:
        from match_tui.ui.help import Help

        self._glance(setattr, self.session, "run", None)
        await self.push_screen(Help(self.session.step.step))

    # The human's seat

    def action_take_seat(self) -> None:
        def take() -> None:
            session, self.looking.page = self.session, "game"
            session.run = None
            whatif.take_seat(session, session.seat if session.human is None else None)

        self._do(take)

    def action_arrow(self, key: str) -> None:
        session, looking = self.session, self.looking

        def press() -> None:
            if looking.page != "game" or session.human is None:
                session.run = None if key in ("left", "right") else session.run
                if key == "right":
                    session.forward()
                elif key == "left":
                    session.seek(session.index - 1)
                else:
                    self._scroll(1 if key == "down" else -1)
            elif looking.commanding:
                looking.commanding = False
                human.command_by_arrow(session, human.listener(session), key)
            else:
                human.arrow(session, key)

        self._do(press)

    def action_digit(self, seat: int) -> None:
        session, looking = self.session, self.looking

        def press() -> None:
            if seat >= len(session.stage.seats):
                raise Refused(f"there is no seat {seat + 1}")
            moving = session.prompt and session.step.agents[session.human or 0].playing
            if moving and looking.page == "game" and not looking.commanding:
                human.obey(session, seat)
            else:
                session.seat = seat

        (self._glance if session.human is None else self._do)(press)

    def action_command(self) -> None:
        def begin() -> None:
            self.session.seat = human.listener(self.session)
            self.session.run = None
            self.looking.page, self.looking.commanding = "game", True

        self._do(begin)

    def action_obey(self) -> None:
        self._do(human.obey, self.session)

    def action_enter(self) -> None:
        if self.session.human is None:
            self.action_page("agent")
        else:
            self._do(human.trust_policy, self.session)

    async def action_moves(self) -> None:
        await self._pick(lambda session: menus.moves(session, self.looking.commanding))
