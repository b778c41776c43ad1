"""`match-tui watch`, and a shortcut for each built-in scenario."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import click

from match_tui.cli.options import GroupedHelp, ScenarioCommand, scenario_options, settings_from
from match_tui.cli.shared import PATH, ascii_option, once
from match_tui.scenarios import BUILT_IN
from match_tui.scenarios.base import Settings

if TYPE_CHECKING:
    from match_tui.ui.launch import ScreenOptions

_single = partial(click.option, multiple=True, callback=once)
_flag = partial(click.option, is_flag=True)
_OPTIONS = (
    click.option(
        "--human",
        "humans",
        type=int,
        multiple=True,
        metavar="SEAT",
        help="Give this seat, counted from 1, to a person. Repeat it for several people.",
    ),
    _flag("--blind", help="Show only what your seat may know, and hide which teammate is which."),
    _single(
        "--tick",
        type=float,
        metavar="STEPS_PER_S",
        help="Play in real time: the world doesn't wait for your move.",
    ),
    _flag("--paused", help="Start paused."),
    click.option(
        "--speed",
        type=float,
        metavar="STEPS_PER_S",
        help="Steps a second, or inf for full speed.  [default: 4]",
    ),
    click.option(
        "--break",
        "breakpoints",
        multiple=True,
        metavar="WHEN",
        help="Run to a breakpoint, such as '2 follows 1', 'any ignores 4', 'hierarchy', "
        "'advantage < -1' or '3 finishes'. May be repeated.",
    ),
    _single(
        "--compare",
        metavar="METHOD",
        help="Play the same seed under this method too, side by side.",
    ),
    _single(
        "--record",
        type=PATH,
        metavar="FILE",
        help="Record the game to this new file, and not to the usual folder.",
    ),
    _flag(
        "--no-record",
        envvar="MATCH_TUI_NO_RECORD",
        help="Keep no recording, unless --record names a file.",
    ),
    ascii_option,
)


def screen_options(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the screen's options, which it gets as one: `options`."""

    @wraps(function)
    def gathered(**given: Any) -> None:
        from match_tui.ui.launch import ScreenOptions

        names = [field.name for field in fields(ScreenOptions) if field.name in given]
        options = ScreenOptions(**{name: given.pop(name) for name in names})
        function(**given, options=options)

    for option in reversed(_OPTIONS):
        option(gathered)
    return gathered


def watch(scenario: str, options: ScreenOptions, **given: Any) -> None:
    """Watch any scenario, or play a seat."""
    from match_tui.ui.launch import open_screen

    open_screen(game_settings(scenario, options, given), options=options)


def game_settings(scenario: str, options: ScreenOptions, given: dict[str, Any]) -> Settings:
    from match_tui.ui.launch import with_fresh_seed

    settings = settings_from(scenario, given)
    return with_fresh_seed(settings) if options.blind and given["seed"] is None else settings


def shortcut(name: str) -> click.Command:
    kind = BUILT_IN[name]
    named = click.command(name, GroupedHelp, help=kind.summary)
    return scenario_options([kind])(named(screen_options(partial(watch, name))))


command = scenario_options()(
    click.command("watch", cls=ScenarioCommand)(click.argument("scenario")(screen_options(watch)))
)
