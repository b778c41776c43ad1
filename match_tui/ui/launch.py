"""Opens the screen. Importing this doesn't import Textual."""

import math
import os
import secrets
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from match_tui.core.errors import UserError
from match_tui.play.blind import Blind
from match_tui.play.branch import Branch
from match_tui.play.breakpoints import parse_breakpoint
from match_tui.play.controls import Controls
from match_tui.play.game import Game
from match_tui.play.owner import Owner
from match_tui.play.requests import Compare
from match_tui.play.session import Session
from match_tui.records import Opening
from match_tui.scenarios.base import Scenario, Settings
from match_tui.startup import importing
from match_tui.text import printable
from match_tui.traces import Trace
from match_tui.ui.canvas import Canvas
from match_tui.ui.controller import Controller
from match_tui.ui.layout import draw_start
from match_tui.ui.state import Run, UiState
from match_tui.ui.viewer import Viewer

if TYPE_CHECKING:
    from match_tui.ui.terminal.device import Terminal

QUICK_START = 0.1  # seconds to wait for the game, before a note that it is loading


@dataclass(frozen=True)
class ScreenOptions:
    human: int | None = None  # a seat, from 1
    blind: bool = False
    tick: float | None = None  # steps a second, whether or not the human has moved
    paused: bool = False
    speed: float | None = None  # steps a second
    record: Path | None = None  # in place of the data folder
    no_record: bool = False
    ascii: bool = False
    breakpoints: tuple[str, ...] = ()
    compare: str | None = None  # a method to play beside the first
    note: str = ""  # shown until the first key


def with_fresh_seed(settings: Settings) -> Settings:
    """For a blind game whose seed wasn't given, which would else be learned by heart."""
    return structs.replace(settings, seed=settings.seed or 1 + secrets.randbelow(999_999))


def open_screen(
    settings: Settings | Callable[[], Settings],
    scenario: Scenario | None = None,
    opening: Opening = Opening(),
    trace: Trace | None = None,
    at: int = 0,
    options: ScreenOptions = ScreenOptions(),
) -> None:
    """Show a live game, or `trace` at the index `at`, until the person quits.

    For a trace, `settings` may be a function, which is called only to play on. An error of the
    world or a policy is raised here, once the terminal is restored.
    """
    game = Game(settings, scenario, options.record or not options.no_record)
    if not (os.isatty(0) and os.isatty(1)):
        _check(game, trace, options)  # a mistake in the options matters more
        raise UserError(
            "the screen needs a terminal (over SSH, use `ssh -t`); "
            "for a script or a pipe, use `match-tui run`"
        )
    with importing():
        from match_tui.ui.terminal.device import Terminal

    controller = None
    try:
        with closing(game), Terminal(options.ascii) as terminal:
            # This imports a user's modules, and some of those need the main thread.
            with terminal.waiting(QUICK_START, lambda: draw_start(Canvas(*terminal.size)).rows()):
                _check(game, trace, options)
            controller = start(game, opening, trace, at, options)
            with closing(controller.owner):
                controller.owner.begun.wait(QUICK_START)
                show(controller, terminal)
    finally:
        snapshot = controller and controller.actions and controller.actions.snapshot
        _report(game, snapshot.blind and not snapshot.debrief if snapshot else options.blind)


def show(viewer: Viewer, terminal: "Terminal") -> None:
    """The first frame goes out before Textual is imported, which takes about as long again."""
    ui = viewer.ui
    ui.ascii, ui.colour = terminal.ascii, terminal.colour
    ui.size, ui.size_is_assumed = terminal.size, terminal.size_is_assumed
    viewer.work()
    terminal.show(viewer.draw().rows())
    with importing():
        from match_tui.ui.app import MatchApp

    MatchApp(viewer).show(terminal)


def start(
    game: Game, opening: Opening, trace: Trace | None, at: int, options: ScreenOptions
) -> Controller:
    """The game begins on its own thread, since its first episode may take long to set up."""
    human, index = options.human, at if trace and not options.compare else 0
    ui = UiState(index, (human or 1) - 1, notice=options.note, ascii=options.ascii)
    ui.speed, ui.real_time = options.tick or options.speed or ui.speed, options.tick is not None
    ui.breakpoints = {point.text: point for point in map(parse_breakpoint, options.breakpoints)}
    if not options.paused and human is None and (not trace or options.compare or ui.breakpoints):
        ui.run = Run(hurried=bool(ui.breakpoints) and options.speed is None)
    if trace is not None and trace.cut:
        ui.notice = f"The last line was cut short, so the recording ends at step {trace[-1].step}."
    return Controller(Owner(partial(_begin, game, opening, trace, at, options)), ui)


def _begin(
    game: Game, opening: Opening, trace: Trace | None, at: int, options: ScreenOptions
) -> Session:
    human = None if options.human is None else options.human - 1
    if human is not None and options.compare is None:  # else they play the other branch
        opening = structs.replace(opening, humans=(human,))
    original = Branch("recording", trace) if trace else game.new_branch("original", opening)
    session = Session(game, original, Blind() if options.blind else None)
    if options.compare is not None:
        session.apply(Compare(at, options.compare))
    session.branch.controls = Controls(human)
    return session


def _check(game: Game, trace: Trace | None, options: ScreenOptions) -> None:
    """Refuse bad options before any file is made."""
    seats = len((trace.header.stage if trace else game.scenario.stage).seats)
    if options.human is not None and not 1 <= options.human <= seats:
        raise UserError(f"there is no seat {options.human}: the seats are 1 to {seats}")
    if options.speed is not None and not options.speed > 0:
        raise UserError(f"bad speed {options.speed:g}: it must be more than 0 steps a second")
    if options.tick is not None and not 0 < options.tick < math.inf:
        raise UserError(f"bad tick {options.tick:g}: it must be more than 0 steps a second")
    if options.human is None and (options.blind or options.tick):
        raise UserError(f"--{'blind' if options.blind else 'tick'} needs --human SEAT")
    if options.tick and options.speed:
        raise UserError("--tick is the speed of a game in real time, so leave out --speed")
    if options.blind and (trace or options.compare or options.breakpoints):
        raise UserError("--blind hides the debugger, so it can't replay, --compare or --break")
    for text in options.breakpoints:
        parse_breakpoint(text, seats)
    if trace is None:
        for method in (game.settings.method, options.compare):
            game.check_method(method or game.settings.method)
    elif isinstance(game.source, Settings):
        game.methods()  # loads what the user has named again


def _report(game: Game, secret: bool) -> None:
    """A blind game that was left before its debrief is still `secret`."""
    lines = list(game.divergences)
    for trace in game.traces:
        if trace.path is not None:
            where = ": see match-tui replay" if secret else f" in {trace.path}"
            lines.append(f"Recorded{where}")
        if trace.stopped:
            lines.append(f"Recording stopped: {trace.stopped}")
    with suppress(OSError):  # the terminal may be gone
        for line in lines:
            print(printable(line), flush=True)
