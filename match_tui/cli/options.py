"""Gives a command the options of scenarios, as their settings classes describe them."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any

import click
from msgspec import inspect

from match_tui.cli.shared import prints_to_stderr
from match_tui.scenarios import KINDS, load_settings, named_kind
from match_tui.scenarios.base import Settings
from match_tui.scenarios.options import Option, options_of
from match_tui.scenarios.outside import Outside

Decorator = Callable[[click.Command], click.Command]


def scenario_options(
    kinds: Iterable[type[Settings]] = KINDS, without: Iterable[str] = ()
) -> Decorator:
    """Add every option of these scenarios, and say which ones take it unless all do.

    Values stay text until `settings_from` checks them.
    """
    options = {
        "environments" if kind is Outside else str(kind.__struct_config__.tag): {
            option.name: option for option in options_of(kind) if option.name not in without
        }
        for kind in kinds
    }

    def decorate(command: click.Command) -> click.Command:
        for name in dict.fromkeys(chain(*options.values())):
            worlds = [world for world in options if name in options[world]]
            label = f"({', '.join(worlds)}) " if len(worlds) < len(options) else ""
            command.params.append(_as_click(options[worlds[0]][name], label))
        return command

    return decorate


class ScenarioCommand(click.Command):
    """A command that also takes the options of a user's own scenario, if that is named first."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and not args[0].startswith("-"):
            with prints_to_stderr():
                kind = named_kind(args[0]) or Settings
            taken = {option.name for option in options_of(Settings)}
            taken |= {param.name or "" for param in self.params}
            own = (option for option in options_of(kind) if option.name not in taken)
            ctx.meta[__name__] = [_as_click(option, "") for option in own]
        return super().parse_args(ctx, args)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*ctx.meta.get(__name__, ()), *super().get_params(ctx)]


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user typed, of all that click parsed."""
    return {name: value for name, value in options.items() if value not in (None, False, ())}


def settings_from(scenario: str, options: Mapping[str, Any]) -> Settings:
    return load_settings(scenario, given_options(options))


def _as_click(option: Option, label: str) -> click.Option:
    if isinstance(option.type, inspect.BoolType):
        return click.Option([option.flag], is_flag=True, help=label + option.help)
    if option.repeats:
        return click.Option(
            [option.flag], multiple=True, metavar=option.metavar, help=label + option.help
        )
    default = option.default
    if isinstance(default, tuple):
        default = ",".join(f"{item:g}" for item in default)
    shown = "" if option.file or default in (None, "") else f"  [default: {default}]"
    return click.Option([option.flag], metavar=option.metavar, help=label + option.help + shown)
