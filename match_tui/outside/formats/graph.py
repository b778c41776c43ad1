"""An exported network, which declares its inputs: an observation, and any mask and states."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces

from match_tui.core.arrays import Array
from match_tui.core.errors import UserError
from match_tui.outside.batches import Values, map_leaves
from match_tui.outside.formats.network import LOG_STD, VALUE, Network, Outputs
from match_tui.outside.observations import Observations, features, part_keys, without_mask
from match_tui.outside.views import Player


@dataclass(frozen=True)
class Input:
    name: str
    shape: tuple[int | None, ...]  # None for an axis of any length
    dtype: Any

    def __str__(self) -> str:
        return f"{self.name!r} [{', '.join(str(length or 'batch') for length in self.shape)}]"


Feed = dict[Input, Array]


class Graph(Network):
    """The last outputs are the next states, in the order of the inputs. States begin as zeros."""

    def __init__(self, inputs: Sequence[Input], player: Player) -> None:
        super().__init__(player)
        self.inputs, space = inputs, without_mask(player.observations)
        self.masks = [each for each in inputs if "mask" in each.name.lower()]
        rest = [each for each in inputs if each not in self.masks]
        if not rest:
            raise UserError("it has no input for the observation")
        keyed = [each for each in rest if each.name in part_keys(space)]
        self.observed = keyed or rest[:1]
        self.keyed = bool(keyed)
        self.states = [each for each in rest if each not in self.observed]
        self.remembers = bool(self.states)
        # With a fixed batch, or none, it is run for one observation at a time.
        open_axes = [each.shape.count(None) == 1 for each in self.states]
        self.batches = all(open_axes) and all(e.shape[:1] == (None,) for e in self.observed)
        self.find_outputs()

    @abstractmethod
    def evaluate(self, arrays: Sequence[Array]) -> Outputs:
        """Its outputs in their order, for an array for each input."""

    def run(self, seen: Observations, state: Any) -> tuple[Outputs, Any]:
        given = {each: self._observation(each, seen.values) for each in self.observed}
        for each in self.masks:
            every = np.ones((len(seen), self.player.actions.options))
            allowed = every if seen.allowed is None else seen.allowed
            given[each] = _fitted(each, [allowed], "the mask")
        if state is None:
            state = [np.zeros((len(seen), *self._own_shape(e)), e.dtype) for e in self.states]
        states = dict(zip(self.states, state, strict=True))
        return (self._run_batch if self.batches else self._run_each)(given, states)

    def _run_batch(self, given: Feed, states: Feed) -> tuple[Outputs, Any]:
        for each, array in states.items():
            given[each] = np.ascontiguousarray(np.moveaxis(array, 0, each.shape.index(None)))
        outputs, after = self._step(given)
        pairs = zip(self.states, after, strict=True)
        return outputs, [np.moveaxis(array, each.shape.index(None), 0) for each, array in pairs]

    def _run_each(self, given: Feed, states: Feed) -> tuple[Outputs, Any]:
        first, results = self.observed[0], []
        for row in range(len(given[first])):
            one = {each: _filling(each, array[row]) for each, array in (given | states).items()}
            results.append(self._step(one))
        outputs, after = map_leaves(lambda *each: np.stack(each), *results)
        if given[first].ndim == len(first.shape):  # each run had a batch axis of its own
            outputs = {name: a[:, 0] if a.ndim > 1 else a for name, a in outputs.items()}
        return outputs, after

    def _step(self, given: Feed) -> tuple[Outputs, list[Array]]:
        outputs = self.evaluate([given[each] for each in self.inputs])
        if not self.states:
            return outputs, []
        free = [name for name in outputs if not (VALUE.fullmatch(name) or LOG_STD.fullmatch(name))]
        free = free if len(free) < len(outputs) and len(free) == len(self.states) else free[1:]
        if len(free) < len(self.states):
            raise UserError(
                f"it takes {', '.join(map(str, self.states))} beside the observation, but has no "
                "output for the next state of each"
            )
        after = [outputs.pop(name) for name in free[-len(self.states) :]]
        for each, array in zip(self.states, after, strict=True):
            if array.shape != given[each].shape:
                raise UserError(
                    f"its state {each.name!r} goes in with the shape {given[each].shape}, but "
                    f"comes out as {array.shape}"
                )
        return outputs, after

    def _own_shape(self, state: Input) -> list[int]:
        """Of one episode's state."""
        return [length or 1 for length in state.shape if length or not self.batches]

    def _observation(self, target: Input, values: Values) -> Array:
        space: Any = self.player.observations
        if self.keyed:
            space, values = space[target.name], values.part(target.name)
        # It may do the one-hot encoding itself, as Stable-Baselines3's do, or want more digits.
        raw = not isinstance(space, spaces.Dict | spaces.Tuple)
        forms = [np.asarray(values.stacked)] if raw else []
        if not isinstance(space, spaces.Box):
            forms.append(features(space, values))
        return _fitted(target, forms, "an observation")


def _fitted(target: Input, forms: Sequence[Array], what: str) -> Array:
    """The first form that fits the input, as a batch of what it takes for one episode."""
    for form in forms:
        own = form.shape[1:]
        for shape in (target.shape[1:], target.shape):
            pairs = zip(shape, own, strict=False)
            if len(shape) == len(own) and all(wanted in (None, has) for wanted, has in pairs):
                return np.ascontiguousarray(form, target.dtype)
            lengths = [length or 1 for length in shape]
            axes = [length for length in lengths if length > 1]
            if axes in ([n for n in own if n > 1], [prod(own)]):
                return np.ascontiguousarray(form.reshape(len(form), *lengths), target.dtype)
    raise UserError(f"its input {target} doesn't fit {what} of the shape {forms[-1].shape[1:]}")


def _filling(target: Input, one: Array) -> Array:
    one = np.asarray(one)
    return one if one.ndim == len(target.shape) else one[None].repeat(target.shape[0] or 1, axis=0)
