"""Refuses a function that hides a state, or that mixes the rows of a batch.

Episodes run side by side and seats share functions, so either would give wrong scores in silence.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.random import default_rng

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
                with undoing_draws([function]):
                    _check_function(function, questions)


def _check_function(function: Function, questions: Sequence[Observations]) -> None:
    """Its generators are rewound before each call, so that random draws don't look like a state."""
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
def undoing_draws(functions: Iterable[Function]) -> Iterator[None]:
    """Restore the functions' own generators afterwards, so that a check changes no result."""
    parts = (part for function in functions for part in _parts(function))
    rewind = _rewinder(generators_among(parts))
    yield
    rewind()


def _rewinder(generators: Sequence[Any]) -> Callable[[], None]:
    """A function that puts these generators back in their present states."""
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
