"""What is played once before a run: each agent's practice, and the oracle's look at the team."""

import dataclasses
from collections.abc import Iterator
from contextlib import AbstractContextManager
from copy import copy
from functools import partial
from itertools import pairwise
from math import ceil, log10
from statistics import fmean
from time import perf_counter

import numpy as np
from msgspec.structs import replace
from numpy.random import SeedSequence

from match_tui.core.adaptive.returns import Practice
from match_tui.core.critic import Critic
from match_tui.core.errors import UserError
from match_tui.core.loop import Loop
from match_tui.core.mind import Mind, following
from match_tui.critics.practice import Inputs, Solo, practise
from match_tui.outside.guard import blamed
from match_tui.progress import Progress, no_progress
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.checks import checked_world

STEPS = 20_000  # for each agent by default; a larger team shares the steps of two
SECONDS, SECONDS_ON_SCREEN = 10.0, 2.5  # for the whole team, by default
FEWEST_STEPS = 50  # so little practice would teach nothing
INSTANCES, BUILT_IN_WIDTH = 24, 64  # episodes side by side; in our own worlds they cost little
MOST_FEATURES, MOST_NUMBERS = 1500, 30_000_000  # of a critic's inputs: in a step, and in all
OVERHEAD = 2.0  # the time that practice takes, over that of its steps alone
TIMED_SEATS = 4  # of a larger team, only so many have their speed measured
SKIP = "--no-practice skips it"
ORACLE_EPISODES = 24, 192  # the fewest and the most for each leader, in about `STEPS` steps


def can_practise(scenario: Scenario) -> bool:
    return not scenario.lent and all(agent.random_policy for agent in scenario.agents)


def with_steps_stated(scenario: Scenario, settings: Settings, seconds: float) -> Settings:
    """Where the steps of practice depend on this machine's speed, put them into the settings."""
    if not _is_timed(scenario, settings):
        return settings
    return replace(settings, practice_steps=practice_steps(scenario, settings, seconds))


def practice_of(
    scenario: Scenario,
    settings: Settings,
    seat: int,
    critic: Critic | None,
    progress: Progress = no_progress,
) -> Practice | None:
    """None where it is turned off, or can't be had."""
    if not (steps := practice_steps(scenario, settings)):
        return None
    practices, key = scenario.played_before.practices, (seat, steps, *_conditions(settings))
    if key not in practices:
        for solo in _attempts(scenario, settings, seat):
            with progress(f"Seat {seat + 1} practises", steps) as advance, _blaming(seat):
                inputs, width = _inputs(scenario, solo, critic)
                practices[key] = practise(solo, inputs, min(steps, MOST_NUMBERS // width), advance)
    return practices[key]


def describe_practice(scenario: Scenario, settings: Settings) -> str:
    """One line on the practice that there has been, or could be. Empty if there is none to tell."""
    measured, steps = scenario.played_before.affordable_steps, settings.practice_steps
    if measured == 0 and not steps:
        return "The agents are too slow to practise in time. --practice-steps N makes them."
    if not _wanted(scenario, settings):
        return ""
    if steps is None and not scenario.registered:
        return (
            "Agents don't practise in an environment that is given as code. If it is safe to play "
            f"at random, --practice-steps {STEPS} would help them judge advice."
        )
    options = (
        f"--practice-steps {steps or measured} repeats that for each; " * bool(steps or measured)
        + SKIP
    )
    done = {key[0]: each for key, each in scenario.played_before.practices.items() if each}
    if not done:
        return f"Agents first practise alone ({options})."
    scores = "".join(
        f" Seat {seat + 1} scored {got.own.mean():.4g} (random actions: {got.random.mean():.4g})."
        for seat, practice in sorted(done.items())
        if (got := practice.returns)
    )
    total = sum(practice.steps for practice in done.values())
    return f"Agents practised alone, for {total:,} steps in all ({options}).{scores}"


def follow_the_best(scenario: Scenario, settings: Settings, seat: int) -> Mind:
    """The oracle: the best of silence and of each single leader, found by playing them all."""
    seats, best, key = scenario.world.seats, scenario.played_before.leaders, _conditions(settings)
    if key not in best:
        best[key] = max([None, *range(seats)], key=partial(_score_under, scenario, settings))
    return following(best[key], seat, seats)


def _blaming(seat: int) -> AbstractContextManager[None]:
    return blamed(f"seat {seat + 1} playing alone in practice ({SKIP})")


def _conditions(settings: Settings) -> tuple[object, ...]:
    return settings.seed, settings.max_steps, settings.reward_scale, settings.critic


def _wanted(scenario: Scenario, settings: Settings) -> bool:
    off = settings.no_practice or settings.practice_steps == 0 or settings.critic == "none"
    return not off and can_practise(scenario)


def _is_timed(scenario: Scenario, settings: Settings) -> bool:
    """Whether the steps depend on speed. Our own worlds and agents are known to be quick."""
    by_default = settings.practice_steps is None and scenario.registered
    return by_default and settings.runs_code and _wanted(scenario, settings)


def practice_steps(scenario: Scenario, settings: Settings, seconds: float = SECONDS) -> int:
    """How many steps each agent practises. The default is cut to fit into `seconds`."""
    if not _wanted(scenario, settings):
        return 0
    if settings.practice_steps is not None or not scenario.registered:
        return settings.practice_steps or 0
    players, known = scenario.world.players, scenario.played_before
    steps = STEPS * min(players, 2) // players
    if not _is_timed(scenario, settings):
        return steps
    if known.affordable_steps is None:
        sample = range(0, players, ceil(players / TIMED_SEATS))
        cost = players * fmean([_seconds_a_step(scenario, settings, seat) for seat in sample])
        affordable = max(int(seconds / (OVERHEAD * cost)), 1)
        # One digit, so that a small change in speed seldom changes the run.
        rounded = affordable - affordable % 10 ** int(log10(affordable))
        known.affordable_steps = min(steps, rounded) * (rounded >= FEWEST_STEPS)
    return known.affordable_steps


def _seconds_a_step(scenario: Scenario, settings: Settings, seat: int) -> float:
    """Measured on one episode, and if that is quick, on as many as practice plays side by side."""
    solo, cost = _solo(scenario, settings, seat), 0.0
    with _blaming(seat):
        for width in (1, solo.width):
            loop, times = solo.start(width, 4), [perf_counter()]
            while not loop.done and times[-1] - times[0] < 0.25:
                loop.resolve(loop.propose())
                times.append(perf_counter())
            cost = min((late - early for early, late in pairwise(times)), default=1e-9) / width
            if cost * solo.width > 0.03:
                break
    return cost


def _width(scenario: Scenario, settings: Settings) -> int:
    return min(scenario.shard_size, INSTANCES if settings.runs_code else BUILT_IN_WIDTH)


def _solo(scenario: Scenario, settings: Settings, seat: int) -> Solo:
    world, agents = checked_world(scenario)
    return Solo(
        world,
        seat,
        agents[seat].policy,
        [agent.random_policy for agent in agents if agent.random_policy],
        settings.seed,
        settings.max_steps or world.max_steps,
        settings.reward_scale,
        _width(scenario, settings),
    )


def _attempts(scenario: Scenario, settings: Settings, seat: int) -> Iterator[Solo]:
    """Practice is sized by the declared time limit, and begins again if an episode outlasts it."""
    solo = _solo(scenario, settings, seat)
    if (limit := solo.world.declared_limit) and not settings.max_steps:
        world = copy(solo.world)
        world.outlasted = False  # earlier games mustn't change the practice
        yield dataclasses.replace(solo, world=world, max_steps=limit)
        if not world.outlasted:
            return
    yield solo


def _inputs(scenario: Scenario, solo: Solo, critic: Critic | None) -> tuple[Inputs, int]:
    """What goes into the critics, and how many numbers that is. Not what is too large to encode."""
    if scenario.recipe is None:
        return Inputs(None, None, critic), 1
    encoding, loop = scenario.recipe.encodings[solo.seat], solo.start(1, 1)
    view, width = None, 4 * MOST_FEATURES  # with little to fit, few steps will do
    try:
        if (features := len(encoding.view(loop.own_views[solo.seat]))) <= MOST_FEATURES:
            view, width = encoding.view, max(features, 1)
    except UserError:
        pass  # the returns of practice are of use without a critic
    return Inputs(view, encoding.action_features(), critic), width


def _score_under(scenario: Scenario, settings: Settings, leader: int | None) -> float:
    """The team's mean score when all follow `leader`. Every leader meets the same luck."""
    world, agents = checked_world(scenario)
    minds = [following(leader, seat, world.seats) for seat in range(world.seats)]
    (fewest, most), steps, scores = ORACLE_EPISODES, 0, np.zeros(0)
    while len(scores) < fewest or (steps < STEPS and len(scores) < most):
        seed = SeedSequence(settings.seed, spawn_key=(len(scores), 0, 0, 1))
        loop = Loop(
            world, agents, minds, _width(scenario, settings), seed, None, settings.max_steps
        )
        loop.run()
        steps, scores = (
            steps + loop.joint_steps,
            np.r_[scores, loop.scores[: world.players].mean(0)],
        )
    return float(scores.mean())
