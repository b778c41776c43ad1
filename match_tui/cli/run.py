"""`match-tui run`: many episodes, and their statistics."""

from typing import Any

import click
import msgspec
from msgspec.structs import replace

from match_tui.cli.options import ScenarioCommand, scenario_options, settings_from
from match_tui.cli.shared import prints_to_stderr, progress_bar
from match_tui.experiments.runner import check_trials, run_trials
from match_tui.scenarios.methods import METHODS
from match_tui.scenarios.team import check_methods, make_minds, practice_note


@scenario_options(without=["method"])
@click.command("run", cls=ScenarioCommand)
@click.argument("scenario")
@click.option(
    "--method",
    "methods",
    metavar="LIST",
    multiple=True,
    help=f"Methods to compare, separated by commas: {', '.join(METHODS)}, oracle. "
    "To give each seat its own, write thompson/none/ucb.  [default: adaptive]",
)
@click.option("--episodes", default=5000, metavar="N", help="The number of independent trials.")
@click.option(
    "--shots",
    default=1,
    metavar="K",
    help="Episodes in each trial. Agents keep what they learn from one to the next.",
)
@click.option("--jobs", default=1, metavar="N", help="Worker processes, or -1 for one per core.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, and nothing else.")
def command(
    scenario: str,
    methods: tuple[str, ...],
    episodes: int,
    shots: int,
    jobs: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Play many episodes and compare methods."""
    with prints_to_stderr():
        check_trials(episodes, shots)
        settings = settings_from(scenario, options)
        names = ",".join(methods or [settings.method]).split(",")
        runs = [replace(settings, method=name.strip().lower()) for name in names]
        built = settings.build()
        for run in runs:
            check_methods(built, run)
        for run in runs:
            make_minds(built, run, progress_bar)
        with progress_bar(settings.name, episodes * len(runs)) as advance:
            results = run_trials(runs, episodes, shots, jobs, advance, built, keep_scores=False)
    notes = [*dict.fromkeys(filter(None, (practice_note(built, run) for run in runs)))]
    if as_json:
        for note in notes:
            click.echo(note, err=True)
        report = {"scenario": settings.name, "seed": settings.seed, "results": list(results)}
        click.echo(msgspec.json.encode(report))
    else:
        from match_tui.experiments.report.terminal import show

        table = results.table(f"{settings.name}, seed {settings.seed}: mean scores")
        show(table, *built.stage.notes, *notes)
