"""Users' functions, called for many observations at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

from numpy.random import Generator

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
            raise UserError(f"a {type(function).__name__} can't be called")
        self.function = function
        try:
            self.takes = set(signature(getattr(function, "function", function)).parameters)
        except ValueError:  # some built-in functions have no signature
            self.takes = set()

    def __call__(
        self, rng: Generator, *observations: Sequence[Any], **offered: Sequence[Any]
    ) -> Sequence[Any]:
        named = {name: values for name, values in offered.items() if name in self.takes}
        shared = {"rng": rng} if "rng" in self.takes else {}
        function, count = self.function, len(observations[0])
        with seeded(draw_seed(rng)):
            if isinstance(function, Batched):
                stacked = {name: stack(values) for name, values in named.items()}
                return _one_each(
                    function(*map(function.gather, observations), **stacked, **shared), count
                )
            results = []
            for index, seen in enumerate(zip(*observations, strict=True)):
                own = {name: snapshot(values[index]) for name, values in named.items()}
                results.append(snapshot(function(*map(snapshot, seen), **own, **shared)))
            return results


def _one_each(results: Any, count: int) -> Sequence[Any]:
    results = results.tolist() if hasattr(results, "tolist") else results
    if not isinstance(results, Sequence) or len(results) != count:
        given = len(results) if isinstance(results, Sequence) else 1
        raise UserError(f"the wrong shape: {given} results for {count} observations")
    return results
