"""`match-tui serve` and `match-tui study serve`: the screen in a browser."""

import os
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from match_tui.cli.options import ScenarioCommand, scenario_options
from match_tui.cli.shared import PATH, out_option, prints_to_stderr, say
from match_tui.cli.watch import game_settings, screen_options
from match_tui.core.errors import UserError
from match_tui.files import replacing

if TYPE_CHECKING:  # `--help` imports this module, also on Windows and without the extra
    from match_tui.ui.launch import ScreenOptions
    from match_tui.ui.study.launch import Prepared
    from match_tui.web.processes import Ending, Screen, Visitor, WarmParent
    from match_tui.web.server import ServerOptions

TOKEN_FILE = ".link-token"  # in a study's folder, so that its link survives a restart
VISITORS_PER_CORE = 10  # who can play in real time without late ticks

_OPTIONS = (
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        default=8000,
        metavar="N",
        help="The port to listen on, or 0 for any free one.",
    ),
    click.option(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="The address to listen on. By default only this machine can connect.",
    ),
    click.option("--url", metavar="URL", help="The public address of a proxy, such as nginx."),
    click.option(
        "--max-visitors",
        type=click.IntRange(1),
        default=VISITORS_PER_CORE * (os.process_cpu_count() or 1),
        metavar="N",
        help="Ask newcomers to come back later while this many are connected.",
    ),
)


def server_options(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the server's options, which it gets as one: `server`."""

    @wraps(function)
    def gathered(port: int, host: str, url: str | None, max_visitors: int, **given: Any) -> None:
        if not (find_spec("aiohttp") and find_spec("textual_serve")):
            raise UserError('serving needs the extra `web`: run pip install ".[web]" in the clone')
        from match_tui.web.server import ServerOptions

        if url and not re.fullmatch(r"https?://[\w.-]+(:\d{1,5})?(/[^\s?#]*)?", url):
            raise UserError(f"bad --url {url!r}: give an address like https://example.org/match")
        server = ServerOptions(host, port, url and url.rstrip("/"), max_visitors)
        function(**given, server=server)

    for option in reversed(_OPTIONS):
        option(gathered)
    return gathered


def _warm_parent(screen: Screen) -> WarmParent:
    from match_tui.web.processes import WarmParent

    import_module("match_tui.ui.app")
    return WarmParent(screen)


@scenario_options()
@click.command("serve", cls=ScenarioCommand)
@click.argument("scenario")
@server_options
@screen_options
def command(scenario: str, server: ServerOptions, options: ScreenOptions, **given: Any) -> None:
    """Host a game for browsers.

    It prints a link for each --human seat.
    """
    from match_tui.ui.launch import host_game
    from match_tui.web.server import serve

    parent = _warm_parent(_take_seat)  # before the game starts its threads
    people: dict[str, int | None] = {f"Seat {seat}": seat - 1 for seat in options.humans}
    if not options.blind:
        people["Spectators"] = None
    tokens = {name: secrets.token_urlsafe(16) for name in people}

    def announce(address: str) -> None:
        for name, token in tokens.items():
            say(f"{name}: {address}/{token}/")
        click.echo("Send each person their own link. Ctrl-C ends the game.")

    with host_game(game_settings(scenario, options, given), options=options) as host:
        links = {tokens[name]: (str(host.path), seat) for name, seat in people.items()}
        serve(parent, links, server, announce, lambda: host.owner.failure)
    if host.owner.failure:
        raise host.owner.failure


# The game has no screen on this terminal, and people in a shared game can't use the debugger.
_LEFT_OUT = "paused", "speed", "breakpoints", "compare", "ascii"
command.params = [param for param in command.params if param.name not in _LEFT_OUT]


def _take_seat(visitor: Visitor) -> Ending:
    from match_tui.ui.screen import join_game
    from match_tui.web.processes import Ending

    path, seat = visitor.target
    join_game(Path(path), seat, watch=seat is None, visitor=True)
    return Ending("You have left the game. Reload the page to rejoin it.")


@click.command("serve")
@click.argument("file", type=PATH)
@out_option
@server_options
def serve_study(file: Path, out: Path, server: ServerOptions) -> None:
    """Take participants through the study in their browsers."""
    from match_tui.ui.study.launch import prepare_study
    from match_tui.web.server import serve

    with prints_to_stderr():
        prepared = prepare_study(file, out)
    token, parameter = _stored_token(out / TOKEN_FILE), quote(prepared.study.plan.id_parameter)

    def announce(address: str) -> None:
        say(f"The study's link: {address}/{token}/?{parameter}=ID")
        click.echo("Put each participant's own id in place of ID. Ctrl-C stops the server.")

    serve(_warm_parent(partial(_take_part, prepared)), {token: None}, server, announce)


def _stored_token(path: Path) -> str:
    if not path.exists():
        with replacing(path) as draft:
            draft.touch(0o600)
            draft.write_text(secrets.token_urlsafe(16))
    with suppress(OSError, ValueError):
        if re.fullmatch(r"[\w-]{22,}", token := path.read_text().strip(), re.ASCII):
            return token
    raise UserError(f"can't read a token from {str(path)!r}; delete the file to get a new link")


def _take_part(prepared: Prepared, visitor: Visitor) -> Ending:
    from match_tui.study.folder import Folder
    from match_tui.ui.study.launch import run_course
    from match_tui.web.processes import Ending

    parameter = prepared.study.plan.id_parameter
    if not (name := visitor.query.get(parameter)):
        return Ending(f"This link lacks your participant id. It should end in ?{parameter}=ID.")
    folder = Folder(prepared.folder.path, visitor.browser)
    if (outcome := run_course(prepared._replace(folder=folder), name)) is None:
        return Ending("Your progress is saved. Reload the page to go on.")
    text = "Your completion code is:" if outcome.code else "Thank you. You can close this tab."
    return Ending(text, outcome.code, outcome.redirect)
