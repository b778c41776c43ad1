"""`match-tui watch`, and a shortcut for each built-in scenario."""

from typing import Any

import click

from match_tui.cli.options import scenario_options, settings_from
from match_tui.scenarios import BUILT_IN


def watch(scenario: str, **options: Any) -> None:
    """Watch any scenario, or play a seat."""
    settings_from(scenario, options)


def shortcut(name: str) -> click.Command:
    kind = BUILT_IN[name]
    named = click.Command(name, help=kind.summary, callback=lambda **given: watch(name, **given))
    return scenario_options([kind])(named)


command = scenario_options()(click.command("watch")(click.argument("scenario")(watch)))
