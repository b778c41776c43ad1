"""Opens the screen. Importing this doesn't import Textual."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from match_tui.core.errors import UserError
from match_tui.play import whatif
from match_tui.play.breakpoints import parse_breakpoint
from match_tui.play.game import Game
from match_tui.play.session import Run, Session
from match_tui.records import Opening
from match_tui.scenarios.base import Scenario, Settings
from match_tui.startup import importing
from match_tui.text import printable
from match_tui.traces import Trace


@dataclass(frozen=True)
class ScreenOptions:
    human: int | None = None  # a seat, from 1
    paused: bool = False
    speed: float | None = None  # steps a second
    record: Path | None = None  # in place of the data folder
    no_record: bool = False
    ascii: bool = False
    breakpoints: tuple[str, ...] = ()
    compare: str | None = None  # a method to play beside the first
    note: str = ""  # shown until the first key


def open_screen(
    settings: Settings | Callable[[], Settings],
    scenario: Scenario | None = None,
    opening: Opening = Opening(),
    trace: Trace | None = None,
    at: int = 0,
    options: ScreenOptions = ScreenOptions(),
) -> None:
    """Show a live game, or `trace`, at step `at`, until the person quits.

    For a trace, `at` is an index, and `settings` may be a function, which is called only to play
    on. An error of the world or a policy is raised here, once the terminal is restored.
    """
    with importing():
        from match_tui.ui.app import MatchApp
        from match_tui.ui.terminal import require_terminal, run

    with closing(Game(settings, scenario, _destination(options))) as game:
        stage = game.scenario.stage if trace is None else trace.header.stage
        check(options, len(stage.seats))
        for method in (game.settings.method, options.compare) if trace is None else ():
            game.check_method(method or game.settings.method)
        require_terminal()
        if options.human is not None and options.compare is None:  # else they play the other line
            opening = structs.replace(opening, humans=(options.human - 1,))
        session = Session.live(game, opening) if trace is None else Session.replay(game, trace, at)
        try:
            prepare(session, options, at if trace is None else 0)
            app = MatchApp(session, options.ascii)
            with closing(app.player):
                run(app)
            if app.player.failure is not None:
                raise app.player.failure
        finally:
            _report(session)


def check(options: ScreenOptions, seats: int) -> None:
    """Refuse bad options before any file is made."""
    if options.human is not None and not 1 <= options.human <= seats:
        raise UserError(f"there is no seat {options.human}: the seats are 1 to {seats}")
    if options.speed is not None and not options.speed > 0:
        raise UserError(f"bad speed {options.speed:g}: it must be more than 0 steps a second")
    for text in options.breakpoints:
        parse_breakpoint(text, seats)


def prepare(session: Session, options: ScreenOptions, goal: int = 0) -> None:
    if options.compare is not None:
        whatif.compare(session, options.compare)
    seats = len(session.stage.seats)
    session.breakpoints = [parse_breakpoint(text, seats) for text in options.breakpoints]
    session.speed, session.notice = options.speed or session.speed, options.note
    if session.lines[0].trace.cut:
        last = session.lines[0].trace[-1].step
        session.notice = f"The last line was cut short, so the recording ends at step {last}."
    if options.human is not None:
        session.seat = options.human - 1
        session.line.controls = replace(session.line.controls, human=session.seat)
    if goal:
        session.go_to(goal)
    elif not options.paused and options.human is None and (session.at_front or options.breakpoints):
        session.run = Run(hurried=bool(options.breakpoints) and options.speed is None)


def _destination(options: ScreenOptions) -> Path | bool:
    return options.record or not options.no_record


def _report(session: Session) -> None:
    lines = list(session.divergences)
    for trace in session.game.traces:
        if trace.path is not None:
            lines.append(f"Recorded in {trace.path}")
        if trace.stopped:
            lines.append(f"Recording stopped: {trace.stopped}")
    with suppress(OSError):  # the terminal may be gone
        for line in lines:
            print(printable(line), flush=True)
