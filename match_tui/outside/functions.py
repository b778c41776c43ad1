"""Users' functions, called for many observations at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import signature
from itertools import compress
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools
from match_tui.core.errors import UserError
from match_tui.outside.guard import draw_seed, seeded
from match_tui.outside.observations import snapshot, stack


@dataclass(frozen=True)
class Batched:
    """Marks a function that takes many observations at once, and returns a result for each.

    Each argument is stacked along a new first axis, inside any dicts and tuples.
    """

    function: Callable[..., Any]
    gather: Callable[[Sequence[Any]], Any] = stack  # for observations

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)


class UserFunction:
    """Takes lists and gives a list. The function gets only the keywords that it has names for."""

    def __init__(self, function: Any) -> None:
        if not callable(function):
            raise UserError(f"it can't be called: its type is {type(function).__name__}")
        self.function = function
        try:
            parameters = dict(signature(getattr(function, "function", function)).parameters)
        except ValueError:  # some built-in functions have no signature
            parameters = {}
        self.takes = set(parameters)
        # What it can't do without, besides its first argument and the keywords that we know.
        self.needs = [
            name
            for name, parameter in list(parameters.items())[1:]
            if parameter.default is parameter.empty
            and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            and name not in ("mask", "rng")
        ]

    def __call__(
        self, rng: Generator, *observations: Sequence[Any], **offered: Sequence[Any]
    ) -> Sequence[Any]:
        named = {name: values for name, values in offered.items() if name in self.takes}
        if isinstance(self.function, Batched) and "mask" in named:
            bare = np.array([mask is None for mask in named["mask"]])
            if bare.any() and not bare.all():  # a mask and None can't be stacked
                return self._in_two_batches(bare, rng, observations, named)
        function = partial(self.function, rng=rng) if "rng" in self.takes else self.function
        with seeded(draw_seed(rng)):
            if isinstance(self.function, Batched):
                stacked = {name: stack(values) for name, values in named.items()}
                results = function(*map(self.function.gather, observations), **stacked)
                return _one_each(results, len(observations[0]))
            if named:
                function = partial(_with_keywords, function, tuple(named))
            columns = (map(snapshot, column) for column in (*observations, *named.values()))
            return list(map(snapshot, map(function, *columns)))

    def _in_two_batches(
        self,
        first: Bools,
        rng: Generator,
        observations: Sequence[Sequence[Any]],
        named: Mapping[str, Sequence[Any]],
    ) -> Sequence[Any]:
        def answers(taken: Bools) -> Iterator[Any]:
            columns = ([*compress(column, taken)] for column in observations)
            keywords = {name: [*compress(values, taken)] for name, values in named.items()}
            return iter(self(rng, *columns, **keywords))

        batches = {True: answers(first), False: answers(~first)}
        return [next(batches[which]) for which in first.tolist()]


def _with_keywords(function: Callable[..., Any], names: Sequence[str], *values: Any) -> Any:
    return function(*values[: -len(names)], **dict(zip(names, values[-len(names) :], strict=True)))


def _one_each(results: Any, count: int) -> Sequence[Any]:
    results = results.tolist() if hasattr(results, "tolist") else results
    if not isinstance(results, Sequence) or len(results) != count:
        given = len(results) if isinstance(results, Sequence) else 1
        raise UserError(f"the wrong shape: {given} results for {count} observations")
    return results
