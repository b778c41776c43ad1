"""Catches a function that remembers, although all episodes and seats share it.

Many functions change themselves harmlessly, to count, log or cache. So a copy of one that does is
compared with a copy that has never been called, and only other answers give it away.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from io import BytesIO
from types import FunctionType
from typing import Any

import numpy as np
from cloudpickle import Pickler
from numpy.random import Generator, default_rng

from match_tui.core.errors import UserError
from match_tui.outside.batches import leaves
from match_tui.outside.guard import is_generator, seed_generator, seeded
from match_tui.outside.observations import Observations

MAX_BYTES = 200_000  # of a copy, besides its large arrays and its weights
QUESTIONS = 8

Ask = Callable[[Any, Observations, Generator], Any]


class StateWatch:
    """Looks at the calls numbered 1, 2, 4, 8 and so on, so it costs next to nothing."""

    def __init__(self) -> None:
        self.calls = 0
        self.unused: _Copy | None = None

    def __reduce__(self) -> Any:
        return StateWatch, ()  # a worker begins anew

    def is_due(self, function: Any, observations: int) -> bool:
        # In a single episode a closure may well be a script of moves, and does no harm.
        if observations == 1 and isinstance(function, FunctionType):
            return False
        self.calls += 1
        return self.calls.bit_count() == 1 and (self.calls == 1 or self.unused is not None)

    @contextmanager
    def watching(self, function: Any, ask: Ask, seen: Observations) -> Iterator[None]:
        before = _Copy.of(function)
        self.unused = before and (self.unused or before)
        yield
        after = before and _Copy.of(function)
        if not (self.unused and before and after) or after.data == before.data:
            return
        differs = False
        with suppress(Exception):  # a copy that fails proves nothing
            used, rows = after.load(), np.linspace(0, len(seen) - 1, QUESTIONS).astype(int)
            differs = any(
                _answer(ask, used, one) != _answer(ask, self.unused.load(), one)
                for one in map(seen.take, rows[:, None])
            )
        if differs:
            raise UserError(
                "it keeps a state between calls, which all episodes and seats would share. Give "
                "its class instead, which is made anew for each; for random numbers, take a "
                "parameter called `rng`"
            )


def _answer(ask: Ask, copy: tuple[Any, list[Any]], seen: Observations) -> list[Any]:
    function, generators = copy
    for generator in generators:
        seed_generator(generator, 0)
    with seeded(0):
        answer = ask(function, seen, default_rng(0))
    return [leaf.tolist() if hasattr(leaf, "tolist") else leaf for leaf in leaves(answer)]


class _Copy(Pickler):  # type: ignore[misc]
    """A pickle that leaves out generators, whose state is no memory, and shares what is large."""

    @classmethod
    def of(cls, function: Any) -> "_Copy | None":
        if isinstance(function, FunctionType):
            # Under another name it is pickled whole, with the global variables that it uses.
            parts = function.__globals__, "copy", function.__defaults__, function.__closure__
            named, function = function.__kwdefaults__, FunctionType(function.__code__, *parts)
            function.__qualname__, function.__kwdefaults__ = "copy", named
        file = BytesIO()
        copy = cls(file)
        copy.file, copy.left_out = file, []
        try:
            copy.dump(function)
        except Exception:  # it is too large, or holds a file or a connection
            return None
        copy.data = file.getvalue()
        return copy

    def persistent_id(self, thing: Any) -> int | None:
        if self.file.tell() > MAX_BYTES:
            raise OverflowError
        large = isinstance(thing, np.ndarray) and thing.nbytes > MAX_BYTES / 4
        if not (large or is_generator(thing) or type(thing).__name__ == "Parameter"):
            return None
        self.left_out.append(thing)
        return len(self.left_out) - 1

    def load(self) -> tuple[Any, list[Any]]:
        """The function, and the generators in it."""
        left_out = [deepcopy(thing) if is_generator(thing) else thing for thing in self.left_out]

        class Unpickler(pickle.Unpickler):
            persistent_load = left_out.__getitem__

        return Unpickler(BytesIO(self.data)).load(), [*filter(is_generator, left_out)]
