"""Policies, critics and priors of every form, as functions of a batch of observations."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from inspect import signature
from operator import call
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.errors import UserError
from match_tui.outside.batches import Listed, Stacked, Values, copied, objects
from match_tui.outside.guard import draw_seed, seeded
from match_tui.outside.hidden_state import StateWatch
from match_tui.outside.observations import Observations

MASK_NAMES = {"mask", "action_mask", "action_masks"}


@dataclass(frozen=True)
class Batched:
    """Marks a function that takes many observations at once, and returns a result for each.

    Each argument is stacked along a new first axis, inside any dicts and tuples.
    """

    function: Callable[..., Any]

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)


class Function(ABC):
    remembers = False  # it has a state for each episode
    every_step = False  # it is shown each observation at once, even if no answer is wanted yet
    ignores_mask = False  # its own library lets it act against the mask
    takes_action = False  # as a critic, it is Q
    pure = False  # its answers depend on the observations alone

    @abstractmethod
    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Any, Any]:
        """An answer for each observation, and the next state.

        A state is None at first, and then arrays with the batch axis first. A Q critic also gets
        `action`, and a command function its `speaker`'s observations and the `listener`'s name.
        """


class Shared(Function):
    """A pure function that several seats hold. Asked the same in turn, it works only once."""

    def __init__(self, function: Function) -> None:
        self.function, self.ignores_mask = function, function.ignores_mask
        self.last: tuple[Any, Any] = None, None

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Any, Any]:
        asked, result = self.last
        if asked is not seen:
            self.last = _, result = seen, self.function(seen, rng)
        return result


class UserFunction(Function):
    """A function, a `Batched` one, or a class. It gets only the keywords that it has names for."""

    units: tuple[float, float] | None = None

    def __init__(self, given: Any) -> None:
        self.batched = isinstance(given, Batched)
        self.function = function = given.function if self.batched else given
        kind: Any = function.func if isinstance(function, partial) else function
        self.remembers = self.every_step = isinstance(kind, type)
        if self.remembers:
            if self.batched or not any("__call__" in vars(base) for base in kind.__mro__):
                raise UserError("a class needs a `__call__` method that takes one observation")
            function = partial(kind.__call__, None)
        elif not callable(function):
            raise UserError(f"it can't be called: its type is {type(function).__name__}")
        try:
            parameters = dict(signature(function).parameters)
        except ValueError:  # some built-in functions have no signature
            parameters = {}
        self.takes = set(parameters)
        # A Q critic's action is whatever it can't do without, after the observation.
        needs = (
            name
            for name, parameter in list(parameters.items())[1:]
            if parameter.default is parameter.empty
            and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            and name not in {"rng", *MASK_NAMES}
        )
        self.action = "action" if "action" in self.takes else next(needs, None)
        self.takes_action = self.action is not None
        self.watch = StateWatch()

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Any, Any]:
        with seeded(draw_seed(rng)):
            if self.remembers:
                if state is None:
                    state = objects(self.function() for _ in range(len(seen)))
                return self._call_each(state, seen, rng, **more), state
            watched = not more and self.watch.is_due(self.function, len(seen))
            with self.watch.watching(self.function, self._call, seen) if watched else nullcontext():
                return self._call(self.function, seen, rng, **more), None

    def policy(self, member: Any) -> Function:
        return self

    def critic(self, own: bool) -> Function | None:
        return None if own else self

    def _call(self, function: Any, seen: Observations, rng: Generator, **more: Any) -> Any:
        if not self.batched:
            return self._call_each([function] * len(seen), seen, rng, **more)
        columns, named = self._arguments(seen, more)
        keywords = {name: copied(column.stacked) for name, column in named.items()}
        keywords |= {"rng": rng} if "rng" in self.takes else {}
        results = _without_state(function(*(copied(each.stacked) for each in columns), **keywords))
        results = results.detach().cpu().numpy() if hasattr(results, "detach") else results
        results = results if isinstance(results, Sequence) else np.atleast_1d(results)
        if len(results) != len(seen):
            raise UserError(f"the wrong shape: {len(results)} results for {len(seen)} observations")
        return results

    def _call_each(self, functions: Any, seen: Observations, rng: Generator, **more: Any) -> Any:
        columns, named = self._arguments(seen, more)
        named |= {"rng": Listed([rng] * len(seen))} if "rng" in self.takes else {}
        if named:
            rows = zip(
                functions, *(map(copied, each.items) for each in named.values()), strict=True
            )
            functions = (partial(f, **dict(zip(named, row, strict=True))) for f, *row in rows)
        answers = map(call, functions, *(map(copied, each.items) for each in columns))
        return [copied(_without_state(answer)) for answer in answers]

    def _arguments(self, seen: Observations, more: Any) -> tuple[list[Values], dict[str, Values]]:
        """Those that it takes by place, and those by name."""
        named: dict[str, Values] = {name: self._masks(seen) for name in MASK_NAMES & self.takes}
        if "action" in more:
            named[str(self.action)] = Listed(more["action"])
        if "listener" in more and "listener" in self.takes:
            named["listener"] = Listed([more["listener"]] * len(seen))
        return [each.values for each in (more.get("speaker"), seen) if each], named

    def _masks(self, seen: Observations) -> Values:
        masks = seen.masks
        if masks is None or seen.allowed is None:
            return Listed([None] * len(seen))
        mixed = self.batched and isinstance(masks, Listed) and any(m is None for m in masks.items)
        return Stacked(seen.allowed.view(np.int8)) if mixed else masks


def _without_state(answer: Any) -> Any:
    """Stable-Baselines3's `predict` gives (action, None). No action holds a None."""
    pair = type(answer) is tuple and len(answer) == 2 and answer[1] is None
    return answer[0] if pair else answer
