"""From a scenario's settings to its critics, and how well they predict unseen episodes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from msgspec import structs
from numpy.random import default_rng

from match_tui.core.arrays import Floats, take
from match_tui.core.errors import UserError
from match_tui.critics.file import CriticFile, Kind, write_critic_file
from match_tui.critics.network import Network
from match_tui.critics.rollouts import Exploring, Log, Rollouts, Samples
from match_tui.files import replacing
from match_tui.progress import Progress, no_progress
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.critics import Recipe
from match_tui.scenarios.team import start_loop

HELD_OUT = 5  # one episode in so many
MAX_EPISODES = 100_000
UPDATES = 10_000
Q_EXPLORATION = 0.3  # Q learns nothing of actions that are never tried


@dataclass(frozen=True)
class Accuracy:
    """Root mean square errors, in units of return, on episodes that a network never saw."""

    samples: int
    error: float
    constant_error: float  # of always guessing the mean, for comparison


@dataclass(frozen=True)
class Trained:
    recipe: Recipe
    file: CriticFile
    accuracies: list[Accuracy]  # one for each network

    def save(self, path: Path) -> None:
        with replacing(path) as draft, draft.open("wb") as stream:
            write_critic_file(self.file, stream)


def train(
    settings: Settings,
    *,
    kind: Kind | None = None,
    episodes: int | None = None,
    discount: float | None = None,
    method: str | None = None,
    explore: float | None = None,
    updates: int = UPDATES,
    progress: Progress = no_progress,
) -> Trained:
    """Whatever is None is taken from the scenario's recipe."""
    try:
        from match_tui.critics.fit import fit
    except ImportError as error:
        raise UserError(f"training needs torch ({error}): pip install torch") from None
    settings = structs.replace(settings, critic="none")
    scenario = settings.build()
    recipe = _recipe(scenario, kind=kind, episodes=episodes, discount=discount, method=method)
    if explore is None:
        explore = Q_EXPLORATION if recipe.kind == "q" else 0.0
    _check(recipe, explore, updates)

    with progress("playing", recipe.episodes) as advance:
        team = structs.replace(settings, method=recipe.method)
        players = collect(scenario, team, recipe, explore, advance)
    datasets = [Rollouts.pooled(players)] if recipe.shared else players

    networks, accuracies = [], []
    with progress("fitting", updates * len(datasets)) as advance:
        for rollouts in datasets:
            seen, unseen = _split(rollouts.samples, recipe.episodes)
            networks.append(fit(seen, rollouts.cuts, updates, settings.seed, advance).to_numpy())
            accuracies.append(_accuracy(networks[-1], unseen, rollouts.cuts))
    file = CriticFile(
        recipe.subject, recipe.kind, recipe.discount, settings.reward_scale, tuple(networks)
    )
    return Trained(recipe, file, accuracies)


def collect(
    scenario: Scenario,
    settings: Settings,
    recipe: Recipe,
    explore: float,
    progress: Callable[[int], None],
) -> list[Rollouts]:
    """Each player's rollouts, with a share `explore` of its own actions made at random."""
    agents = list(scenario.agents)
    for seat, encoding in enumerate(recipe.encodings):
        if explore and encoding.random_action:
            policy = Exploring(agents[seat].policy, seat, encoding.random_action, explore)
            agents[seat] = replace(agents[seat], policy=policy)
    scenario = replace(scenario, agents=agents)

    rng = default_rng(settings.seed)
    plan = recipe.kind == "q", recipe.discount, recipe.episodes, len(recipe.encodings)
    logs = [Log(encoding.features, *plan, rng) for encoding in recipe.encodings]
    for shard, first in enumerate(range(0, recipe.episodes, scenario.shard_size)):
        size = min(scenario.shard_size, recipe.episodes - first)
        loop = start_loop(scenario, settings, size, shard)
        while not loop.done:
            outcome = loop.resolve(loop.propose())
            episodes = first + loop.batch.episodes
            going_on = loop.batch.playing & (loop.time < loop.max_steps)
            for seat, log in enumerate(logs):
                log.add(outcome.steps[seat], episodes, going_on[seat])
            loop.prune()
        progress(size)
    return [log.rollouts() for log in logs]


def _recipe(scenario: Scenario, **choices: object) -> Recipe:
    if scenario.recipe is None:
        raise UserError(f"{scenario.stage.scenario} has no critic to learn")
    given = {name: value for name, value in choices.items() if value is not None}
    return replace(scenario.recipe, **given)  # type: ignore[arg-type]


def _check(recipe: Recipe, explore: float, updates: int) -> None:
    if not HELD_OUT <= recipe.episodes <= MAX_EPISODES:
        raise UserError(
            f"episodes must be from {HELD_OUT} to {MAX_EPISODES:,}, not {recipe.episodes}"
        )
    if not 0 <= recipe.discount < 1:
        raise UserError(f"discount must be at least 0 and under 1, not {recipe.discount}")
    if not 0 <= explore <= 1:
        raise UserError(f"explore must be from 0 to 1, not {explore}")
    if not 1 <= updates <= 10**7:
        raise UserError(f"updates must be from 1 to {10**7:,}, not {updates}")
    if recipe.kind == "q" and not all(encoding.action for encoding in recipe.encodings):
        raise UserError(f"the actions of {recipe.subject} can't enter a network; use --kind v")
    if explore and not all(encoding.random_action for encoding in recipe.encodings):
        raise UserError(f"{recipe.subject} has no random actions to explore with")


def _split(samples: Samples, episodes: int) -> tuple[Samples, Samples]:
    """Whole episodes are held out, since the steps of one are much alike."""
    held_out = samples.episodes % episodes % HELD_OUT == 0
    if held_out.all() or not held_out.any():
        raise UserError("a player took too few steps to learn from; give more --episodes")
    return take(samples, np.flatnonzero(~held_out)), take(samples, np.flatnonzero(held_out))


def _accuracy(network: Network, samples: Samples, cuts: Floats) -> Accuracy:
    returns = samples.returns + samples.remainder * network(cuts)[samples.episodes]
    pieces = np.array_split(samples.features, len(returns) // 10_000 + 1, axis=1)
    error = np.sqrt(np.mean((np.concatenate(list(map(network, pieces))) - returns) ** 2))
    if not np.isfinite(error):
        raise UserError("training gave nan: some observations or rewards aren't finite")
    return Accuracy(len(returns), float(error), float(returns.std()))
