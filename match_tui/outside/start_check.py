"""The check at the start: a few seeded steps must go the same way alone and in a batch.

Episodes run side by side, and seats share functions. That is only right if the environment's
instances are independent, and if no function hides a state or mixes the rows of a batch.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.random import default_rng

from match_tui.core.arrays import Array, take
from match_tui.core.errors import UserError
from match_tui.outside.batches import leaves
from match_tui.outside.guard import (
    attributes,
    generators_among,
    global_generators,
    reachable,
    seeded,
    variables,
)
from match_tui.outside.observations import Observations, TeamView, digest
from match_tui.outside.policies import Function
from match_tui.outside.seating import COMMAND, Seating
from match_tui.outside.world import OutsideWorld

STEPS = 3
REPEATS = 5  # of a difference, which may be luck in an environment that ignores its seed
EXAMPLES = 8  # observations that are sampled for a function where no steps were played
QUESTIONS_IF_CHANGING = 128  # for a function whose counters or lists change as it is called

FAILED: list[Any] = ["it raised an error"]
HIDDEN_STATE = (
    "it answers the same observation in different ways. Either it keeps a state between calls, "
    "which all episodes and seats would share, or it draws numbers that can't be seeded. Give a "
    "class whose `__init__` creates the state, or an object with a `reset()` method. A network "
    "should take and return its state, and leave sampling to --sample. For random numbers, take a "
    "parameter called `rng`"
)
MIXES_BATCH = (
    "it answers an observation differently alone and in a batch, so episodes would affect each "
    "other. The first axis is the batch: a softmax, for example, needs dim=-1, and batch "
    "normalisation needs its running statistics"
)


@dataclass
class Trial:
    """The first steps of a batch of episodes."""

    views: list[TeamView] = field(default_factory=list)
    actions: list[Array] = field(default_factory=list)
    told: list[str] = field(default_factory=list)  # hashes of what the first episode was told


def check_at_start(world: OutsideWorld) -> bool:
    """Refuse a function that hides a state, and say whether the instances are independent.

    A lent instance isn't touched. Any other takes only the actions of the seats' own policies.
    """
    views: list[TeamView] = []
    independent = True
    if not world.environment.lent:
        # An error will happen again in the game, which then keeps its trace.
        functions = [role.function for role in world.seating.roles if role.function.uses_globals]
        with _undoing_draws(functions), suppress(UserError):
            independent = _is_independent(world, views)
    check_functions(world.seating, views)
    return independent


def _is_independent(world: OutsideWorld, views: list[TeamView]) -> bool:
    """Whether an episode goes the same way in a used instance, and beside another episode.

    `views` is given what the players observe in the first trial and in the last.
    """
    used, steps = copy(world), 0 if world.seating.one_at_a_time else STEPS
    used.kept = world.simulator(1)
    alone = _play(used, 1, steps)
    views += alone.views

    def repeats(world: OutsideWorld, episodes: int) -> bool:
        again = _play(world, episodes, steps, like=alone)
        views[len(alone.views) :] = again.views
        return again.told == alone.told

    def is_disturbed(other: OutsideWorld, episodes: int) -> bool:
        """An environment that ignores its seed doesn't repeat in a new instance either."""
        return all(not repeats(other, episodes) and repeats(world, 1) for _ in range(REPEATS))

    used.reset(1, default_rng(1))
    if is_disturbed(used, 1):
        return False
    used.kept = None  # which closes its instance
    return not (steps and world.environment.kind != "vector" and is_disturbed(world, 2))


def _play(world: OutsideWorld, episodes: int, steps: int, like: Trial | None = None) -> Trial:
    """The first episode repeats the actions of `like`, for as long as it is told the same."""
    trial, state = Trial(), world.reset(episodes, default_rng(0))
    reward, itself = [0.0], np.eye(world.seats, dtype=bool)[..., None]
    for time in range(steps + 1):
        trial.views.append(state.view)
        trial.told.append(digest([take(state, 0).digest(), reward, state.playing[:, 0]]))
        strayed = like and like.told[: time + 1] != trial.told
        if time == steps or strayed or not state.playing[:, 0].any():
            break
        policies = enumerate(agent.policy for agent in world.seating.agents)
        rng, wanted = default_rng([0, time]), itself & state.playing
        actions = np.array(
            [policy(state.view, wanted[seat], rng)[seat] for seat, policy in policies]
        )
        if like:
            actions[:, 0] = like.actions[time][:, 0]
        trial.actions.append(actions)
        for env in state.simulator.envs if world.environment.kind != "vector" else ():
            world.environment.seed(env, time)  # a space that instances share and sample is harmless
        after = world.step(state, actions, None, default_rng(time))
        state, reward = after.state, after.reward[:, 0].tolist()
    return trial


def check_functions(seating: Seating, views: Sequence[TeamView]) -> None:
    """Ask each function about what its seat observed in `views`, or else about samples."""
    checked = set()  # an adviser may share a function
    for role in seating.roles:
        if role.kind == COMMAND or role.function in checked:
            continue
        checked.add(role.function)
        steps = (view.steps[role.own] for view in views)
        questions = [step.take(row) for step in steps for row in np.argwhere(step.can_act)]
        if len(questions) < 2:
            with suppress(Exception):  # not every space can be sampled
                examples = seating.players[role.own].examples(EXAMPLES)
                questions = [*map(examples.take, np.arange(EXAMPLES)[:, None])]
        with role.blamed(), seeded(0):
            if questions and (function := role.function.to_check()):
                with _undoing_draws([function]):
                    _check_function(function, questions)


def _check_function(function: Function, questions: Sequence[Observations]) -> None:
    """Every generator that it can reach is rewound before each question, so drawing is no state."""
    rng = default_rng(0)
    answer = partial(_answer, function, rng)
    answer(questions[0])  # a space makes its generator when it is first sampled
    parts = _parts(function)
    generators = [*global_generators(), *generators_among([rng, *parts])]
    rewind, unused, counted = _rewinder(generators), _states(generators), _counters(parts)

    def rewound(seen: Observations) -> list[Any]:
        rewind()
        return answer(seen)

    alone = [*map(rewound, questions)]
    changing = counted != _counters(_parts(function))
    count = QUESTIONS_IF_CHANGING if changing else len(questions)
    order = (default_rng(1).permutation(count) % len(questions)).tolist()
    if not all(_agree(rewound(questions[n]), alone[n]) for n in order):
        raise UserError(HIDDEN_STATE)
    together = rewound(Observations.joined(questions))
    drew = _plain(unused) != _plain(_states(generators))
    if not (drew or together == FAILED or _agree(together, leaves(alone))):
        raise UserError(MIXES_BATCH)


def _answer(function: Function, rng: np.random.Generator, seen: Observations) -> list[Any]:
    try:
        return _plain(function(seen, rng)[0])
    except Exception, SystemExit:  # if it matters, it will happen in the game too
        return FAILED


@contextmanager
def _undoing_draws(functions: Iterable[Function]) -> Iterator[None]:
    """The game begins with the functions' own generators as the user left them."""
    parts = (part for function in functions for part in _parts(function))
    rewind = _rewinder(generators_among(parts))
    yield
    rewind()


def _rewinder(generators: Sequence[Any]) -> Callable[[], None]:
    """What puts these generators back in their present states."""
    states = _states(generators)

    def rewind() -> None:
        for generator, state in zip(map(_core, generators), states, strict=True):
            getattr(generator, "set_state", generator.__setstate__)(state)

    return rewind


def _states(generators: Sequence[Any]) -> list[Any]:
    return [getattr(each, "get_state", each.__getstate__)() for each in map(_core, generators)]


def _core(generator: Any) -> Any:
    return getattr(generator, "bit_generator", generator)


def _plain(value: Any) -> list[Any]:
    """The numbers and texts in nested arrays and tensors, in a row."""
    return leaves([leaf.tolist() if hasattr(leaf, "tolist") else leaf for leaf in leaves(value)])


def _agree(one: list[Any], other: list[Any]) -> bool:
    """Libraries round differently in batches of different sizes."""
    if len(one) == len(other) and all(isinstance(each, int | float) for each in one + other):
        return np.allclose(one, other, rtol=1e-3, atol=1e-4, equal_nan=True)
    return digest(one) == digest(other)


def _parts(function: Function) -> list[Any]:
    return reachable([*attributes(function)], variables)


def _counters(parts: Iterable[Any]) -> list[Any]:
    sizes = [len(part) for part in parts if isinstance(part, list | deque | dict)]
    return sizes + [part for part in parts if isinstance(part, int)]
