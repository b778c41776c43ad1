"""The command line. A command's module is imported only when it is used."""

import os
import sys
from difflib import get_close_matches
from pkgutil import resolve_name

import click

from match_tui.core.errors import UserError
from match_tui.startup import importing
from match_tui.text import printable
from match_tui.version import VERSION

# Where each command is, in this package. The built-in scenarios are short for `watch NAME`.
COMMANDS = {
    "watch": "watch:command",
    "join": "join:command",
    "serve": "serve:command",
    "run": "run:command",
    "replay": "replay:command",
    "recordings": "recordings:group",
    "export": "recordings:export",
    "sweep": "sweep:sweep",
    "browse": "sweep:browse",
    "study": "study:command",
    "reproduce": "reproduce:command",
    "train": "train:command",
}
HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True}


class Commands(click.Group):
    @importing()
    def list_commands(self, ctx: click.Context) -> list[str]:
        from match_tui.scenarios import BUILT_IN

        return [*BUILT_IN, *COMMANDS]

    @importing()
    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name in COMMANDS:
            return resolve_name(f"{__name__}.{COMMANDS[name]}")
        is_scenario = name in self.list_commands(ctx)
        return resolve_name(f"{__name__}.watch:shortcut")(name) if is_scenario else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx) if args[0] not in COMMANDS else COMMANDS
        if args[0] not in names and not args[0].startswith("-"):
            near = get_close_matches(args[0].lower(), names, n=1)
            hint = f"did you mean {near[0]}?" if near else "to see a scenario, put `watch` first"
            raise UserError(f"no command {args[0]!r}; {hint}")
        return super().resolve_command(ctx, args)


cli = Commands(
    "match-tui",
    help="Watch, play, debug and reproduce MATCH: agents that learn whom to command and whom "
    "to obey. Start with `match-tui gridworld`.",
    context_settings=HELP,
)
click.version_option(VERSION)(cli)


def main() -> None:
    # Our matrices are small: BLAS threads only spin, and would make results depend on the machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        cli()
    except UserError as error:
        click.echo(f"match-tui: {printable(str(error))}", err=True)
        sys.exit(2)
