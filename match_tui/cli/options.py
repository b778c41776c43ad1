"""Gives a command the options of scenarios, as their settings classes describe them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import click
from msgspec import inspect

from match_tui.cli.shared import once, prints_to_stderr
from match_tui.scenarios import KINDS, load_settings, named_kind
from match_tui.scenarios.base import Settings
from match_tui.scenarios.options import Option, options_of
from match_tui.scenarios.outside import Outside

Decorator = Callable[[click.Command], click.Command]

SCENARIOS = (
    ("gridworld", "A built-in world. `match-tui --help` lists them."),
    ("CartPole-v1", "An environment's id. Write MODULE:ID if a module must register it first."),
    ("file.py:make", "A function or a class that makes an environment."),
    ("team.toml", "A file that names an environment and its policies."),
)


class ScenarioOption(click.Option):
    """An option of a settings class. Its value stays text until `settings_from` checks it."""

    def __init__(self, option: Option, heading: str) -> None:
        self.heading = heading
        if isinstance(option.type, inspect.BoolType):
            super().__init__([option.flag], is_flag=True, help=option.help)
            return
        default = option.default
        if isinstance(default, tuple):
            default = ",".join(f"{item:g}" for item in default)
        shown = "" if option.file or default in (None, "") else f"  [default: {default}]"
        super().__init__(
            [option.flag],
            metavar=option.metavar,
            help=option.help + shown,
            multiple=True,
            callback=None if option.repeats else once,
        )


def scenario_options(
    kinds: Iterable[type[Settings]] = KINDS, without: Iterable[str] = ()
) -> Decorator:
    """Add every option of these scenarios, under a heading that says which ones take it."""
    options, takers = {}, defaultdict(list)
    for kind in kinds:
        world = "your own environment" if kind is Outside else str(kind.__struct_config__.tag)
        for option in options_of(kind):
            options[option.name] = option
            takers[option.name].append(world)

    def decorate(command: click.Command) -> click.Command:
        for name, option in options.items():
            worlds = ["every world"] if name in Settings.__struct_fields__ else takers[name]
            if name not in without:
                command.params.append(ScenarioOption(option, f"Options for {' and '.join(worlds)}"))
        return command

    return decorate


class GroupedHelp(click.Command):
    """A command whose help lists the options of scenarios under their headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (row := param.get_help_record(ctx)):
                sections[getattr(param, "heading", "Options")].append(row)
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


class ScenarioCommand(GroupedHelp):
    """A command that also takes the options of a user's own scenario, if that is named first."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and not args[0].startswith("-"):
            with prints_to_stderr():
                kind = named_kind(args[0]) or Settings
            taken = {option.name for option in options_of(Settings)}
            taken |= {param.name or "" for param in self.params}
            own = (option for option in options_of(kind) if option.name not in taken)
            ctx.meta[__name__] = [ScenarioOption(each, f"Options for {args[0]}") for each in own]
        return super().parse_args(ctx, args)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *ctx.meta.get(__name__, ())]

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_help_text(ctx, formatter)
        with formatter.section("SCENARIO is one of these"):
            formatter.write_dl(SCENARIOS)


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user typed, of all that click parsed."""
    return {name: value for name, value in options.items() if value not in (None, False, ())}


def settings_from(scenario: str, options: Mapping[str, Any]) -> Settings:
    return load_settings(scenario, given_options(options))
