"""What is played before a run, once: each agent's practice, and the oracle's look at everyone."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from match_tui.core.adaptive.practice import Practice
from match_tui.core.critic import Critic
from match_tui.core.mind import Mind
from match_tui.core.samplers.fixed import NEVER, Ranked
from match_tui.critics.practice import practise
from match_tui.critics.rehearsal import Rehearsal, score_alone
from match_tui.outside.guard import blamed
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.checks import checked_world

T = TypeVar("T")


def can_rehearse(scenario: Scenario) -> bool:
    return not scenario.lent and all(agent.random_policy for agent in scenario.agents)


def practice_of(
    scenario: Scenario, settings: Settings, seat: int, critic: Critic | None
) -> Practice | None:
    """None where it is turned off, or can't be had."""
    if not _may_practise(scenario, settings):
        return None
    features = scenario.recipe.encodings[seat].view if scenario.recipe else None
    return _once(scenario, settings, seat, practise, critic, features)


def follow_the_best(scenario: Scenario, settings: Settings, seat: int) -> Mind:
    """Everyone commands everyone, and follows the policy on offer that does best alone."""
    seats = range(scenario.world.seats)
    ranks = [_once(scenario, settings, speaker, score_alone) for speaker in seats]
    ranks[seat] = np.nextafter(ranks[seat], np.inf)  # of two equals, its own
    everyone = Ranked(tuple(NEVER if other == seat else 0.0 for other in seats))
    return Mind(seat, Ranked(tuple(ranks)), everyone, broadcast=True)


def practice_note(scenario: Scenario, settings: Settings) -> str:
    """What practice there has been, or is to come, for the output; empty if there is none."""
    practised = {key[0]: p for key, p in scenario.rehearsed.items() if isinstance(p, Practice)}
    if not practised:
        coming = "adaptive" in settings.method.lower() and _may_practise(scenario, settings)
        return "Agents first practise alone (--no-practice skips that)." * coming
    scores = "; ".join(
        f"seat {seat + 1} scored {p.mean:.4g}, and {p.random:.4g} at random"
        for seat, p in sorted(practised.items())
    )
    steps = sum(practice.steps for practice in practised.values())
    return f"Practice alone, {steps:,} steps (--no-practice skips it): {scores}."


def _may_practise(scenario: Scenario, settings: Settings) -> bool:
    return not settings.no_practice and settings.critic != "none" and can_rehearse(scenario)


def _once(
    scenario: Scenario, settings: Settings, seat: int, play: Callable[..., T], *arguments: Any
) -> T:
    """The result stays in the scenario, and goes to workers with it."""
    steps = settings.max_steps or scenario.world.max_steps
    key = seat, play.__name__, settings.seed, steps, settings.reward_scale, settings.critic
    if key not in scenario.rehearsed:
        world, agents = checked_world(scenario)
        random = [agent.random_policy for agent in agents if agent.random_policy]
        rehearsal = Rehearsal(
            world, random, settings.seed, steps, settings.reward_scale, scenario.shard_size
        )
        with blamed(f"seat {seat + 1} playing alone (--no-practice skips practice)"):
            scenario.rehearsed[key] = play(rehearsal, agents[seat].policy, seat, *arguments)
    result: T = scenario.rehearsed[key]
    return result
