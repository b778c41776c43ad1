"""`match-tui study`: rounds and questions for people, from one file, and their report."""

import shlex
from pathlib import Path

import click

from match_tui.cli.serve import serve_study
from match_tui.cli.shared import PATH, ascii_option, out_option, prints_to_stderr, progress_bar, say
from match_tui.core.errors import UserError

EXAMPLE = """\b
FILE is TOML. It can also hold pages and questions, but this is enough:
  scenario = "gridworld"
  human = 1
  [conditions.paper]
  method = "thompson"
  [conditions.ours]
  method = "adaptive"
"""
# Once a study has begun, a participant may be at the terminal, and the cause may name a path.
UNAVAILABLE = (
    "the study can't start because of a technical problem. Please tell the researcher, who can see "
    "the cause by running the study with --simulate 1 and another --out"
)


@click.group("study")
def command() -> None:
    """Run a study with people, and report it."""


command.add_command(serve_study)


@command.command(epilog=EXAMPLE)
@click.argument("file", type=PATH)
@out_option
@click.option("--participant", metavar="ID", help="The id of the person at this terminal.")
@click.option(
    "--simulate",
    "count",
    metavar="N",
    type=click.IntRange(1, 10_000),
    help="Try the study with N scripted participants. Give them their own --out.",
)
@ascii_option
def run(file: Path, out: Path, participant: str | None, count: int | None, ascii: bool) -> None:
    """Take one participant through the study."""
    if (participant is None) == (count is None):
        raise UserError("give either --participant ID or --simulate N")
    from match_tui.study.file import read_study
    from match_tui.study.folder import Folder, check_id
    from match_tui.study.participant import Stopped

    if participant is not None:
        from match_tui.ui.study.launch import prepare_study, run_course

        check_id(participant)
        try:
            with prints_to_stderr():
                prepared = prepare_study(file, out)
        except UserError as error:
            if isinstance(error, Stopped) or not Folder(out).has_begun:
                raise
            raise Stopped(UNAVAILABLE) from None
        run_course(prepared, participant, ascii)
    elif count is not None:
        from match_tui.study.simulate import simulate

        with prints_to_stderr():
            count = simulate(read_study(file, simulated=True), Folder(out), count, progress_bar)
        report = shlex.join(["match-tui", "study", "report", str(out)])
        say(f"Simulated participants: {count}. See what they did: {report}")


@command.command()
@click.argument("folder", metavar="DIR", type=PATH)
def report(folder: Path) -> None:
    """Show progress and results, and write CSV files and figures."""
    from match_tui.experiments.report.figures import PLOTS_HINT, can_plot
    from match_tui.experiments.report.terminal import show
    from match_tui.study.folder import Folder
    from match_tui.study.report import PAGE, Report

    made = Report(Folder(folder), progress_bar)
    show(made.title, *made.parts, f"This is in {folder / PAGE}, beside the CSV files.")
    if not can_plot():
        click.echo(PLOTS_HINT)
    for row in made.rounds[-1:]:
        replay = shlex.join(["match-tui", "replay", str(folder / row.trace)])
        say(f"Open a round of rounds.csv in the debugger: {replay}")
