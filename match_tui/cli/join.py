"""`match-tui join`: take a seat in a game that another terminal hosts, or watch it."""

from pathlib import Path

import click

from match_tui.cli.shared import ascii_option
from match_tui.core.errors import UserError
from match_tui.play.requests import Ended
from match_tui.play.wire import running_games
from match_tui.ui.screen import join_game


@click.command("join")
@click.argument("name", metavar="[GAME]", required=False)
@click.option(
    "--seat",
    type=click.IntRange(1, 1000),
    metavar="SEAT",
    help="Take this seat, even from a screen that still holds it.  [default: the first free one]",
)
@click.option("--watch", is_flag=True, help="Look on as a spectator.")
@ascii_option
def command(name: str | None, seat: int | None, watch: bool, ascii: bool) -> None:
    """Join a game that was started with several --human seats.

    The game must be running on this machine, under this account. GAME is the name on the host's
    screen, or its beginning. It is needed only if several games are running.
    """
    if watch and seat:
        raise UserError("a spectator has no seat, so give either --watch or --seat")
    try:
        join_game(_find(name or ""), seat and seat - 1, watch=watch, ascii=ascii)
    except Ended:
        click.echo("The host has ended the game.")


def _find(name: str) -> Path:
    if not (games := running_games()):
        raise UserError(
            "no game is running; start one with `match-tui kitchen --human 1 --human 2`"
        )
    found = [game for game in games if game.name.startswith(name)]
    if len(found) != 1:
        cause = "several games are running" if found else f"no game is named {name!r}"
        raise UserError(f"{cause}; name one of: {', '.join(game.name for game in found or games)}")
    return found[0]
