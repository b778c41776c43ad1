"""`match-tui run`: many episodes, and their statistics."""

from collections.abc import Sequence
from math import log10
from typing import Any

import click
import msgspec
from msgspec.structs import replace

from match_tui.cli.options import ScenarioCommand, scenario_options, settings_from
from match_tui.cli.progress import progress_bar
from match_tui.cli.stdout import prints_to_stderr
from match_tui.experiments.results import Result, Scores
from match_tui.experiments.runner import run_trials
from match_tui.scenarios.base import Settings
from match_tui.scenarios.methods import METHODS, ORACLE
from match_tui.text import printable

AGENTS_IN_TABLE = 5  # more don't fit beside the team in 80 columns


@scenario_options(without=["method"])
@click.command("run", cls=ScenarioCommand)
@click.argument("scenario")
@click.option(
    "--method",
    "methods",
    metavar="LIST",
    help=f"Methods to compare, split by commas: {', '.join(METHODS)}, {ORACLE}. "
    "For one a seat, write thompson/none/ucb.",
)
@click.option("--episodes", default=5000, show_default=True, help="Independent trials.")
@click.option("--shots", default=1, show_default=True, help="Episodes a trial, bandits kept.")
@click.option(
    "--jobs", default=1, type=click.IntRange(1, 1024), show_default=True, help="Worker processes."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, and nothing else.")
def command(
    scenario: str,
    methods: str | None,
    episodes: int,
    shots: int,
    jobs: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Play many episodes and compare methods.

    SCENARIO is a built-in name, a TOML file, or an environment's id, such as Taxi-v4.
    """
    with prints_to_stderr():
        settings = settings_from(scenario, options)
        names = (settings.method if methods is None else methods).split(",")
        runs = [replace(settings, method=name.strip().lower()) for name in names]
        with progress_bar(printable(settings.name), episodes * len(runs)) as advance:
            results = run_trials(runs, episodes, shots, jobs, advance, settings.build())
    if as_json:
        report = {"scenario": settings.name, "seed": settings.seed, "results": results}
        click.echo(msgspec.json.encode(report))
    else:
        print_table(settings, results)


def print_table(settings: Settings, results: Sequence[Result]) -> None:
    from rich import box
    from rich.table import Table

    from match_tui.experiments.report.terminal import plain_console

    console = plain_console()
    agents, shots = len(results[0].agent_means), len(results[0].by_shot)
    trials = f"{results[0].episodes:,} " + (
        f"trials of {shots} episodes" if shots > 1 else "episodes"
    )
    console.print(printable(f"{settings.name}, seed {settings.seed}: mean scores over {trials}"))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("method", overflow="fold")
    for heading in ("team", "95% interval"):
        table.add_column(heading, justify="right", no_wrap=True)
    if agents > AGENTS_IN_TABLE:
        table.add_column(f"agents 1 to {agents}", ratio=1)
    else:
        for seat in range(agents):
            table.add_column(f"agent {seat + 1}", justify="right", no_wrap=True)

    # Two decimals at the usual scale, and as many digits at any other.
    form = f".{max(2 - round(log10(settings.reward_scale)), 0)}f"
    for result in results:
        table.add_row(printable(result.method), *_cells(result, form))
        for shot, scores in enumerate(result.by_shot if shots > 1 else (), 1):
            table.add_row(f"  shot {shot}", *_cells(scores, form), style="dim")
    console.print(table)


def _cells(scores: Scores, form: str) -> list[str]:
    interval = " to ".join(format(end, form) for end in scores.team_ci95 or ())
    agents = [format(mean, form) for mean in scores.agent_means]
    if len(agents) > AGENTS_IN_TABLE:
        agents = [" ".join(agents)]
    return [format(scores.team_mean, form), interval or "-", *agents]
