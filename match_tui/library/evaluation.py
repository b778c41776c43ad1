"""Level 3: many episodes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from match_tui.experiments.results import Results
from match_tui.experiments.runner import run_trials
from match_tui.library.arguments import Env, Instance, Policies, prepare, refuse_instance
from match_tui.outside.member import is_instance
from match_tui.scenarios.methods import Method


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
    return run_trials(runs, episodes, shots, jobs, scenario=scenario)
