"""A network of any library as a policy and a critic. Its outputs are read in the same way."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from match_tui.core.arrays import Array, Floats
from match_tui.core.errors import UserError
from match_tui.outside.actions import Actions, BoxActions, MultiBinaryActions
from match_tui.outside.batches import Listed, Values, map_leaves
from match_tui.outside.guard import draw_seed, seeded
from match_tui.outside.member import Member
from match_tui.outside.observations import Observations, Player, features, part_keys, without_mask
from match_tui.outside.policies import Function

VALUE = re.compile(r"(state_)?(v|vf|values?|critic)(_preds?|_out(put)?)?", re.IGNORECASE)
LOG_STD = re.compile(r"log_?std", re.IGNORECASE)

Outputs = dict[str, Array]


class Network(ABC):
    """Its first output is the scores or the actions. Its critic is the one named like "value", or
    else a second one of the shape [batch, 1]."""

    units = None
    remembers = False
    may_draw = False  # from the global streams

    def __init__(self, player: Player) -> None:
        self.player = player

    def __call__(self, seen: Observations, rng: Generator, state: Any) -> tuple[Outputs, Any]:
        with seeded(draw_seed(rng)):
            return self.run(seen, state)

    @abstractmethod
    def run(self, seen: Observations, state: Any) -> tuple[Outputs, Any]:
        """Outputs by name and the next state, all with the batch axis first."""

    def examples(self, count: int) -> Observations:
        space = deepcopy(without_mask(self.player.observations))
        space.seed(0)
        # A side that is bounded by the largest float would overflow the network.
        return Observations(Listed([map_leaves(_tame, space.sample()) for _ in range(count)]))

    def find_outputs(self) -> None:
        """Try it out, to learn what its outputs are, and that they depend on its inputs alone."""
        seen, tries = self.examples(8), []
        for _ in range(2):
            with seeded(0):
                tries.append(self.run(seen, None)[0])
        outputs, again = tries
        for name, output in outputs.items():
            if output.shape[:1] != (len(seen),):
                shown = f"{name!r} " * (len(outputs) > 1)
                raise UserError(
                    f"its output {shown}has the shape {output.shape} for 8 observations"
                )
            if not np.allclose(output, again[name], rtol=1e-3, atol=1e-6, equal_nan=True):
                raise UserError(
                    "it gives other outputs for the same observations. If it draws its actions, "
                    "let it return their scores, and give --sample; if it remembers, let it take "
                    "and return its state"
                )
        self.value = next(filter(VALUE.fullmatch, outputs), None)
        self.log_std = next(filter(LOG_STD.fullmatch, outputs), None)
        rest = [name for name in outputs if name not in (self.value, self.log_std)]
        self.action = next(iter(rest), None)
        if len(rest) > 1:
            first, second = outputs[rest[0]], outputs[rest[1]]
            if len(rest) == 2 and first.shape == second.shape and first.dtype.kind == "f":
                raise UserError(
                    f"either of its two outputs of the shape {first.shape[1:]} could be the "
                    'action; return the action alone, or name the other "value" or "log_std"'
                )
            if self.value is None and second.shape[1:] == (1,):
                self.value = rest[1]

    def policy(self, member: Member) -> Function:
        if self.action is None:
            raise UserError("its only output is a value")
        return NetworkPolicy(self, member.sample)

    def critic(self, own: bool) -> Function | None:
        output = self.value or (None if own else self.action)
        return None if output is None else NetworkCritic(self, output)


class NetworkCritic(Function):
    def __init__(self, network: Network, output: str) -> None:
        self.network, self.output, self.remembers = network, output, network.remembers

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Floats, Any]:
        outputs, state = self.network(seen, rng, state)
        return outputs[self.output], state


class NetworkPolicy(Function):
    """Takes the legal action of highest score, or the outputs clipped to a continuous space."""

    def __init__(self, network: Network, sample: bool) -> None:
        self.network, self.sample, self.remembers = network, sample, network.remembers
        self.pure = not (sample or network.remembers or network.may_draw)

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Array, Any]:
        network, actions = self.network, self.network.player.actions
        outputs, state = network(seen, rng, state)
        scores = outputs[str(network.action)]
        if scores.dtype.kind != "f":
            if self.sample:
                raise UserError("it can't be sampled: it returns actions, and not their scores")
            return scores, state
        if np.isnan(scores).any():
            raise UserError("the network returned nan")
        scores = scores.reshape(len(seen), -1)
        if self.sample:
            scores = sampled(scores, actions, rng, outputs.get(str(network.log_std)))
        return actions.best(scores, seen.allowed), state


def sampled(scores: Floats, actions: Actions, rng: Generator, log_std: Any = None) -> Floats:
    """Scores with noise, such that the best of them is a draw from the network's distribution."""
    if isinstance(actions, BoxActions):
        if log_std is None:
            raise UserError('it can\'t be sampled: it has no output called "log_std"')
        return scores + np.exp(log_std.reshape(len(scores), -1)) * rng.standard_normal(scores.shape)
    if isinstance(actions, MultiBinaryActions):
        return scores + rng.logistic(size=scores.shape)
    parts = len(getattr(actions, "parts", [actions]))
    if (scores >= 0).all() and np.allclose(scores.sum(axis=1), parts, atol=1e-4):  # a softmax
        with np.errstate(divide="ignore"):
            scores = np.log(scores)
    return scores + rng.gumbel(size=scores.shape)


def _tame(value: Any) -> Any:
    floats = isinstance(value, np.ndarray) and value.dtype.kind == "f"
    return value.clip(-10, 10) if floats else value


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


TYPES = {"float": "float32", "double": "float64"}  # NumPy knows ONNX's other names


def load_onnx(path: Path, extras: Sequence[str], player: Player) -> "OnnxGraph":
    return OnnxGraph(path, player)


class OnnxGraph(Graph):
    def __init__(self, path: Path, player: Player) -> None:
        self.path, self.session = path, _open(path)
        self.names = [output.name for output in self.session.get_outputs()]
        super().__init__([*map(_input, self.session.get_inputs())], player)

    def __reduce__(self) -> Any:
        return OnnxGraph, (self.path, self.player)  # a worker opens a session of its own

    def evaluate(self, arrays: Sequence[Array]) -> Outputs:
        feed = {each.name: array for each, array in zip(self.inputs, arrays, strict=True)}
        return dict(zip(self.names, map(np.asarray, self.session.run(None, feed)), strict=True))


def _open(path: Path) -> Any:
    # Unless told otherwise before it is imported, onnxruntime reports on its use to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # --jobs spreads the work, and results stay the same
    options.log_severity_level = 4  # whatever fails is raised
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base class
        # Its message begins with a status, the path, and at times a place in its own source.
        cause = re.sub(r"^.* failed:(/\S+:\d+ .*?\) )?", "", str(error).partition("\n")[0]).strip()
        raise UserError(f"it is damaged, or onnxruntime can't run it: {cause}") from None


def _input(declared: Any) -> Input:
    kind = declared.type.removeprefix("tensor(").removesuffix(")")
    if TYPES.get(kind, kind) not in np.sctypeDict:
        raise UserError(f"its input {declared.name!r} is a {declared.type}, not made of numbers")
    shape = tuple(n if isinstance(n, int) and n > 0 else None for n in declared.shape)
    return Input(declared.name, shape, np.dtype(TYPES.get(kind, kind)))
