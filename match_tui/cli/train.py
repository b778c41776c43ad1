"""`match-tui train`: fit a scenario's critics, and write them to a file for `--critic`."""

import re
import shlex
from pathlib import Path
from typing import Any

import click

from match_tui.cli.options import ScenarioCommand, scenario_options, settings_from
from match_tui.cli.shared import prints_to_stderr, progress_bar, say
from match_tui.files import Outputs
from match_tui.scenarios.training import Q_EXPLORATION, UPDATES, Trained, train


@scenario_options(without=["method", "critic", "trust_human"])
@click.command("train", cls=ScenarioCommand)
@click.argument("scenario")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.  [default: SCENARIO-critic.npz]",
)
@click.option(
    "--kind", type=click.Choice(["v", "q"], case_sensitive=False), help="Train V(s), or Q(s, a)."
)
@click.option("--episodes", type=int, metavar="N", help="Episodes to play; a fifth is held out.")
@click.option("--discount", type=float, metavar="D", help="The critic's discount.")
@click.option(
    "--method", metavar="NAME", help="The method that the team plays with during training."
)
@click.option(
    "--explore",
    type=float,
    metavar="P",
    help=f"The share of actions taken at random.  [default: 0 for V, {Q_EXPLORATION} for Q]",
)
@click.option("--updates", default=UPDATES, metavar="N", help="Steps of Adam for each network.")
def command(scenario: str, out: Path | None, **options: Any) -> None:
    """Train a scenario's critics (needs torch).

    Each scenario has its own defaults for the kind, episodes, discount and method.
    """
    names = "kind", "episodes", "discount", "method", "explore", "updates"
    choices = {name: options.pop(name) for name in names}
    with prints_to_stderr():
        settings = settings_from(scenario, options)
        out = out or Path(re.sub(r"[^\w.-]+", "-", settings.name) + "-critic.npz")
        outputs = Outputs(out.parent, "train", settings, choices)
        outputs.claim(out.name)
        trained = train(settings, progress=progress_bar, **choices)
    with outputs.writing(out.name) as draft:
        trained.save(draft)
    for line in (*_summary(trained), _advice(trained, f"--critic {shlex.quote(str(out))}")):
        say(line)


def _summary(trained: Trained) -> list[str]:
    recipe = trained.recipe
    lines = [
        f"{recipe.kind.upper()} critic for {recipe.subject}:"
        f" discount {recipe.discount:g}, {recipe.episodes:,} episodes"
    ]
    for seat, accuracy in enumerate(trained.accuracies, 1):
        who = "all agents" if recipe.shared else f"agent {seat}"
        lines.append(
            f"{who}: held-out error {accuracy.error:.3g} (RMS, {accuracy.samples:,} steps);"
            f" guessing the mean gives {accuracy.constant_error:.3g}"
        )
    return lines


def _advice(trained: Trained, option: str) -> str:
    worse = [str(n) for n, a in enumerate(trained.accuracies, 1) if a.error >= a.constant_error]
    if not worse:
        return f"Use it with {option}"
    whose = f" for agent {', '.join(worse)}" if len(worse) < len(trained.accuracies) else ""
    return (
        f"{option} is useless{whose}: it does no better than guessing the mean."
        " Train with more --episodes or --updates, or play with --critic none"
    )
