"""Plays many episodes for a user's code: to compare methods, or to check a world."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from match_tui.core.arrays import take
from match_tui.core.errors import UserError
from match_tui.experiments.results import Results
from match_tui.experiments.runner import run_trials
from match_tui.experiments.workers import one_blas_thread
from match_tui.library.arguments import Env, Instance, Policies, prepare, refuse_instance
from match_tui.outside.member import is_instance
from match_tui.scenarios.checks import checked_scene
from match_tui.scenarios.methods import Method
from match_tui.scenarios.team import start_loop

CHECKED_STEPS = 100


def evaluate(
    env: Env | Instance,
    policies: Policies = None,
    *,
    method: str | Method | Sequence[str | Method] = (),
    episodes: int = 5000,
    shots: int = 1,
    jobs: int = 1,
    **options: Any,
) -> Results:
    """A result for each method, the same as from `match-tui run`.

    Args:
        env, policies, options: As for `Team`, but an instance must be a vector environment.
        method: One method, or several to compare: a list, or names split by commas.
        episodes: Independent trials.
        shots: Episodes in a trial, with the bandits kept between them.
        jobs: Worker processes. They don't change the results.
    """
    if not (vector := is_instance(env) and hasattr(env, "num_envs")):
        refuse_instance(env)
    if isinstance(method, str):
        method = method.split(",")
    runs, scenario = prepare(env, policies, [method] if callable(method) else method, options)
    if vector:  # it plays one batch after the other, so agents can practise in it first
        jobs, scenario = 1, replace(scenario, lent=False)
    with one_blas_thread():
        return run_trials(runs, episodes, shots, jobs, scenario=scenario)


def check_world(world: Env, **options: Any) -> None:
    """Try out a world of your own, as Gymnasium's `check_env` does, and raise any `UserError`.

    It plays one episode and then a batch, with commands, and draws the first episode's steps.
    """
    (settings,), scenario = prepare(world, None, ["random"], options)
    draw, scores = checked_scene(scenario), []
    batch = scenario.world.seats + 2  # so that swapped axes can't have the right shape
    for episodes in (1, batch, batch):
        loop = start_loop(scenario, settings, min(episodes, scenario.shard_size))
        while not loop.done and loop.time < CHECKED_STEPS:
            draw(take(loop.batch.state, 0))
            loop.resolve(loop.propose())
            loop.prune()
        scores.append(loop.batch.score.tolist())
    if scores[1] != scores[2]:
        raise UserError("one seed gave two results; draw random numbers only from `rng`")
