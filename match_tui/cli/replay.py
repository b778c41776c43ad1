"""`match-tui replay`: open a trace in the debugger."""

from functools import partial
from typing import Any

import click

from match_tui.cli.options import GroupedHelp, given_options, scenario_options
from match_tui.cli.watch import screen_options
from match_tui.core.errors import UserError
from match_tui.scenarios.base import Settings
from match_tui.scenarios.outside import Outside
from match_tui.traces import Trace
from match_tui.traces.folder import locate
from match_tui.traces.rerun import settings_to_play_on
from match_tui.ui.launch import ScreenOptions, open_screen

FROM_THE_TRACE = set(Settings.__struct_fields__) - {"add_method", "critic"}


@scenario_options([Outside], without=FROM_THE_TRACE)
@click.command("replay", GroupedHelp)
@click.argument("name", metavar="[TRACE]", required=False)
@click.option("--at", metavar="STEP", type=click.IntRange(0), default=0, help="Open at this step.")
@click.option("--episode", metavar="N", type=click.IntRange(1), help="Open in this episode.")
@click.option("--follow", is_flag=True, help="Show a running job's newest step, as tail -f would.")
@screen_options
@click.option("--scenario", metavar="ID", help="The SCENARIO of the game, if it was your own.")
def command(
    name: str | None,
    at: int,
    episode: int | None,
    follow: bool,
    options: ScreenOptions,
    scenario: str | None,
    **named: Any,
) -> None:
    """Open a recorded game in the debugger.

    TRACE is a file, or a name from `match-tui recordings`. The default is the last game played,
    or with --follow the newest trace that a job is still writing.

    Opening a trace never loads code or checkpoints. To play on in a game that used your own, name
    them again with --scenario, --policy, --critic or --add-method.
    """
    typed = given_options(named)
    if follow and (at or episode or options.humans or options.compare or options.paused):
        raise UserError(
            "--follow opens at the newest step, so leave out --at, --episode, --human, --compare "
            "and --paused"
        )
    with Trace.open(locate(name, running=follow), following=follow) as trace:
        index = _index_of(trace, at, episode)
        settings = partial(settings_to_play_on, trace.header, scenario, typed)
        # What the user has named is checked now. A mere viewer never needs the settings.
        source = settings() if scenario or typed else settings
        open_screen(source, trace=trace, at=index, options=options)


def _index_of(trace: Trace, step: int, episode: int | None) -> int:
    index = trace.find(step, None if episode is None else episode - 1)
    if index is None:
        where, last = f" in episode {episode}" if episode else "", trace[-1]
        raise UserError(
            f"the trace has no step {step}{where}; "
            f"it ends at step {last.step} of episode {last.episode + 1}"
        )
    return index
