"""Starts a game, with a screen or without one. Importing this doesn't import Textual."""

import math
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec import structs

from match_tui.core.errors import UserError
from match_tui.play.blind import Blind
from match_tui.play.branch import Branch
from match_tui.play.breakpoints import parse_breakpoint
from match_tui.play.controls import Controls
from match_tui.play.game import Game
from match_tui.play.hosting import Host
from match_tui.play.owner import Owner
from match_tui.play.requests import Compare, Refresh
from match_tui.play.session import Session, Viewer
from match_tui.records import Opening
from match_tui.scenarios.base import Scenario, Settings
from match_tui.startup import importing
from match_tui.text import printable
from match_tui.traces import Trace
from match_tui.ui.canvas import Canvas
from match_tui.ui.controller import Controller
from match_tui.ui.layout import draw_start
from match_tui.ui.screen import QUICK_START, show
from match_tui.ui.state import Run, UiState


@dataclass(frozen=True)
class ScreenOptions:
    humans: tuple[int, ...] = ()  # seats, from 1; with several, the game is shared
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
    """Draw a seed for a blind game that has none, so that players can't learn it by heart."""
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
        with closing(game), Terminal(options.ascii) as terminal, ExitStack() as hosting:
            # This imports a user's modules, and some of those need the main thread.
            with terminal.waiting(QUICK_START, lambda: draw_start(Canvas(*terminal.size)).rows()):
                _check(game, trace, options)
            owner = begin_game(game, opening, trace, at, options)
            hosting.callback(owner.close)
            controller = start(owner, trace, at, options)
            if len(options.humans) > 1:
                hosting.enter_context(Host(owner, game.settings.name))
            controller.connection.begun.wait(QUICK_START)
            show(controller, terminal)
    finally:
        snapshot = controller and controller.actions and controller.actions.snapshot
        _report(game, snapshot.blind and not snapshot.debrief if snapshot else options.blind)


@contextmanager
def host_game(
    settings: Settings, scenario: Scenario | None = None, options: ScreenOptions = ScreenOptions()
) -> Iterator[Host]:
    """Run a game with no screen of its own. People join it with `ui.screen.join_game(host.path)`.

    `options` gives the seats, `blind`, `tick` and the recording. Bad options raise `UserError` at
    once. An error of the world or a policy ends the game for every viewer with a neutral message,
    and is kept as `host.owner.failure`. For a `Session` of your own, use `Host(Owner(begin))`.
    """
    if not options.humans:
        raise UserError("a game that others join needs --human SEAT")
    with closing(Game(settings, scenario, options.record or not options.no_record)) as game:
        _check(game, None, options)
        begin = partial(_begin, game, Opening(), None, 0, options, shared=True)
        with Host(Owner(begin), settings.name) as host:
            host.owner.do(lambda session: session.apply(Refresh()))  # so that agents practise now
            yield host
    _report(game, options.blind)


def start(owner: Owner, trace: Trace | None, at: int, options: ScreenOptions) -> Controller:
    """Connect the person who opened the game, in the first of the people's seats."""
    seat = options.humans[0] - 1 if options.humans else None
    index = at if trace and not options.compare else 0
    ui = UiState(index, seat or 0, notice=options.note, ascii=options.ascii)
    ui.speed = options.speed or ui.speed
    ui.breakpoints = {point.text: point for point in map(parse_breakpoint, options.breakpoints)}
    if not options.paused and seat is None and (not trace or options.compare or ui.breakpoints):
        ui.run = Run(hurried=bool(ui.breakpoints) and options.speed is None)
    if trace is not None and trace.cut:
        ui.notice = f"The last line was cut short, so the recording ends at step {trace[-1].step}."
    return Controller(owner.connect(Viewer("host", seat)), ui)


def begin_game(
    game: Game, opening: Opening, trace: Trace | None, at: int, options: ScreenOptions
) -> Owner:
    """The game begins on its own thread, since its first episode may take long to set up."""
    owner = Owner(partial(_begin, game, opening, trace, at, options, len(options.humans) > 1))
    if trace is not None and trace.growing is not None:
        trace.follow(partial(owner.do, lambda session: None))
    return owner


def _begin(
    game: Game, opening: Opening, trace: Trace | None, at: int, options: ScreenOptions, shared: bool
) -> Session:
    controls = Controls(tuple(sorted(seat - 1 for seat in options.humans)))
    if controls.humans and options.compare is None:  # else the person plays the other branch
        opening = structs.replace(opening, humans=controls.humans)
    original = Branch("recording", trace) if trace else Branch.begin(game, "original", opening)
    original.controls = controls if options.compare is None else Controls()
    session = Session(game, original, Blind() if options.blind else None, options.tick, shared)
    if options.compare is not None:
        session.apply(Compare(at, options.compare))
        session.branch.controls = controls
    return session


def _check(game: Game, trace: Trace | None, options: ScreenOptions) -> None:
    """Refuse bad options before any file is made."""
    seats = len((trace.header.stage if trace else game.scenario.stage).seats)
    for seat in options.humans:
        if not 1 <= seat <= seats:
            raise UserError(f"there is no seat {seat}: the seats are 1 to {seats}")
        if options.humans.count(seat) > 1:
            raise UserError(f"--human {seat} is given twice; each person needs a seat of their own")
    if len(options.humans) > 1 and (trace or options.compare or options.breakpoints):
        raise UserError("several --human seats need a live game, without --compare or --break")
    if options.speed is not None and not options.speed > 0:
        raise UserError(f"bad speed {options.speed:g}: it must be more than 0 steps a second")
    if options.tick is not None and not 0 < options.tick < math.inf:
        raise UserError(f"bad tick {options.tick:g}: it must be more than 0 steps a second")
    if not options.humans and (options.blind or options.tick):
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
    """Print where the game was recorded. An unfinished blind game's path stays `secret`."""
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
