"""A network of any library as a policy and a critic, and ONNX files, which need no library of ours.

A format only runs its network: (observations[, state]) to (actions[, value][, state]). What the
outputs mean is decided here, by the user's `Reading`. Where that leaves two meanings that give
different actions, the network is refused, and the message has the line to write.
"""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from match_tui.core.arrays import Array, Floats
from match_tui.core.errors import UserError
from match_tui.outside.actions import FAR, BoxActions, MultiBinaryActions
from match_tui.outside.batches import map_leaves
from match_tui.outside.guard import seeded
from match_tui.outside.member import Member, Reading
from match_tui.outside.observations import MASK, Observations, Player, features, part_keys
from match_tui.outside.policies import MASK_NAMES, Function

VALUE = re.compile(r"(state_)?(v|vf|values?|critic)(_preds?|_out(put)?)?", re.IGNORECASE)
LOG_STD = re.compile(r"log_?std", re.IGNORECASE)
UNITS = {
    "native": "if they are in the environment's units",
    "unit": "if they run from -1 to 1, as from SAC, TD3, RLlib and ML-Agents",
    "squash": "if they still need a tanh for that",
}
DECLARATIONS = (
    *UNITS,
    *("logits", "probabilities", "mean_log_std", "seat_id", "channels_first"),
    *("output=", "value=", "log_std="),
)
EXAMPLES = 16  # observations on which a network is tried, to learn what its outputs are
ONNX_TYPES = {"float": "float32", "double": "float64"}  # NumPy knows ONNX's other names

Outputs = dict[str, Array]


class Network(ABC):
    units = None
    remembers = False
    uses_globals = False

    def __init__(self, reading: Reading, player: Player) -> None:
        """A subclass calls this once it can `run`."""
        self.reading, self.player = reading, player
        tries = []
        for seed in range(2):
            with seeded(seed):
                tries.append(self.run(player.examples(EXAMPLES), None)[0])
        self.tried = outputs = tries[0]
        self.drawn = {n for n in outputs if not np.array_equal(outputs[n], tries[1][n], True)}
        self.others = [name for name, out in outputs.items() if out.shape[:1] == (EXAMPLES,)]
        self.value = self.named("value") or next(filter(VALUE.fullmatch, outputs), None)
        self.log_std = self.named("log_std") or next(filter(LOG_STD.fullmatch, outputs), None)
        self.others = [name for name in self.others if name not in (self.value, self.log_std)]
        if not self.value and self._second_is_value():
            self.value = self.others.pop(1)

    @abstractmethod
    def run(self, seen: Observations, state: Any) -> tuple[Outputs, Any]:
        """Outputs by name and the next state, all with the batch axis first."""

    def _second_is_value(self) -> bool:
        """A second output of one number is the value, unless it looks just like the first.

        Before a third of the shape [batch], it is Stable-Baselines3's (actions, values, log_prob).
        """
        forms = [(self.tried[name].shape[1:], self.tried[name].dtype.kind) for name in self.others]
        if forms[1:2] != [((1,), "f")] or self.others[1] == self.named("output"):
            return False
        return forms[0] != forms[1] or forms[2:] == [((), "f")]

    def named(self, key: str) -> str | None:
        """The output that the user picked for `key`, by its name or its number."""
        if (name := self.reading.names.get(key)) is None:
            return None
        known = {str(n): each for n, each in enumerate(self.tried, 1)} | {n: n for n in self.tried}
        if name not in known:
            raise UserError(f"it has no output {name!r}; it has {self.describe()}")
        return known[name]

    def describe(self) -> str:
        return ", ".join(
            f"{name!r} {_shape([None, *out.shape[1:]] if name in self.others else out.shape)}"
            for name, out in self.tried.items()
        )

    def prepared(self, inputs: Array, seen: Observations) -> Array:
        """A batch of observations, with the changes that the user declared."""
        if "channels_first" in self.reading.words and inputs.ndim > 2:
            inputs = np.moveaxis(inputs, -1, 1)
        if "seat_id" in self.reading.words:
            one_hots = np.eye(len(self.player.team), dtype=np.float32)
            seats = np.broadcast_to(seen.seats, len(seen))
            inputs = np.hstack([inputs.reshape(len(seen), -1), one_hots[seats]])
        return inputs

    def policy(self, member: Member) -> Function:
        return NetworkPolicy(self, member.sample)

    def critic(self, own: bool) -> Function | None:
        if own or self.value:
            return Output(self, self.value) if self.value else None
        if len(self.others) != 1:
            line = self.reading.line("value=NAME")
            raise UserError(f"say which of {self.describe()} is its value, as in {line}")
        return Output(self, self.others[0])


class Output(Function):
    """One output of a network, as it is."""

    def __init__(self, network: Network, name: str) -> None:
        self.network, self.name = network, name
        self.remembers, self.uses_globals = network.remembers, network.uses_globals

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Array, Any]:
        outputs, state = self.network.run(seen, state)
        return outputs[self.name], state

    def to_check(self) -> Function:
        return Output(self.network, self.name)


class NetworkPolicy(Output):
    """Turns an output into the best legal action, or with `sample` into a draw."""

    def __init__(self, network: Network, sample: bool) -> None:
        self.network, self.sample, self.actions = network, sample, network.player.actions
        self.words = set(network.reading.words)
        if not self.actions.outputs:
            raise UserError(f"a network can't act in {self.actions.space}; call it from a function")
        super().__init__(network, self._find_output())
        self.pure = not (sample or self.remembers or self.uses_globals)
        tried = network.tried[self.name]
        if tried.dtype.kind != "f":
            if sample:
                raise UserError("it can't be sampled: it returns actions, and not their scores")
        elif isinstance(self.actions, BoxActions):
            self._settle_units(self.actions)
        elif "logits" not in self.words:
            self._settle_scores(tried.reshape(EXAMPLES, -1))

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Array, Any]:
        outputs, state = self.network.run(seen, state)
        if np.isnan(outputs[self.name]).any():
            raise UserError("the network returned nan")
        return self._decode(outputs, self.name, seen.allowed, rng if self.sample else None), state

    def _decode(self, outputs: Outputs, name: str, allowed: Any, rng: Generator | None) -> Array:
        actions, words, scores = self.actions, self.words, outputs[name]
        if scores.dtype.kind != "f":
            return scores
        scores, binary = scores.reshape(len(scores), -1), isinstance(actions, MultiBinaryActions)
        if not isinstance(actions, BoxActions):
            if "probabilities" in words:
                chances = scores.astype(float).clip(1e-300, 1 - 1e-16)
                scores = np.log(chances / (1 - chances) if binary else chances)
            if rng:  # with this noise, the best score is a draw from the distribution
                scores = scores + (rng.logistic if binary else rng.gumbel)(size=scores.shape)
            return actions.best(scores, allowed)
        log_std: Any = outputs.get(str(self.network.log_std))
        if "mean_log_std" in words:
            scores, log_std = np.split(scores, 2, axis=1)
        if rng:
            spread = np.exp(log_std).reshape(-1, scores.shape[1])
            scores = scores + spread * rng.standard_normal(scores.shape)
        if words & {"unit", "squash"}:
            unit = np.tanh(scores) if "squash" in words else scores
            scores = actions.low + (unit + 1) / 2 * (actions.high - actions.low)
        return actions.best(scores, allowed)

    def _find_output(self) -> str:
        """The one output that fits the action space, or the first of several that act alike."""
        network, actions, line = self.network, self.actions, self.network.reading.line
        tried, picked = network.tried, network.named("output")
        names = [picked] if picked else network.others
        wanted = actions.outputs * (2 if "mean_log_std" in self.words else 1)
        widths = {name: prod(tried[name].shape[1:]) for name in names}
        scores = [n for n in names if tried[n].dtype.kind == "f" and widths[n] == wanted]
        whole = [n for n in names if tried[n].dtype.kind != "f" and widths[n] == len(actions.ends)]
        if not (fitting := scores + whole):
            cause = f"it gives {network.describe()}, but {actions.space} needs [batch, {wanted}]"
            if isinstance(actions, BoxActions) and 2 * wanted in widths.values():
                cause += (
                    f". For means followed by log deviations, write {line('mean_log_std', 'unit')} "
                    "if they run from -1 to 1, as from RLlib; for other units, native or squash"
                )
            raise UserError(cause)
        # A log probability has no action axis, and a draw is no greedy action.
        fitting = [n for n in fitting if tried[n].ndim > 1 or n in whole] or fitting
        fitting = [n for n in fitting if n not in network.drawn] or fitting
        first, *rivals = (self._decode(tried, name, None, None).ravel() for name in fitting)
        if not all(np.allclose(first, rival) for rival in rivals):
            numbers = {name: number for number, name in enumerate(tried, 1)}
            lines = " or ".join(f"{line(f'output={numbers[n]}')} for {n!r}" for n in fitting)
            raise UserError(f"several of its outputs could be the action; write {lines}")
        return fitting[0]

    def _settle_units(self, actions: BoxActions) -> None:
        line, declared = self.network.reading.line, self.words & UNITS.keys()
        bounded = bool((np.abs([actions.low, actions.high]) < FAR).all())
        if len(declared) > 1 or (declared - {"native"} and not bounded):
            raise UserError(f"{' and '.join(sorted(declared))} can't hold for {actions.space}")
        if bounded and not declared and ((actions.low != -1) | (actions.high != 1)).any():
            lines = "".join(f"\n  {line(word)}  {meaning}" for word, meaning in UNITS.items())
            raise UserError(f"say what its outputs mean in {actions.space}. Write{lines}")
        if self.sample and not (self.network.log_std or "mean_log_std" in self.words):
            raise UserError(
                'it can\'t be sampled: it has no output called "log_std". If another output is the '
                f"log deviation, write {line('log_std=NAME')}"
            )

    def _settle_scores(self, scores: Floats) -> None:
        """Logits and probabilities have the same best option, but not the same bits or draws."""
        line, could_be = self.network.reading.line, bool(((scores >= 0) & (scores <= 1)).all())
        if "probabilities" in self.words:
            if not could_be:
                raise UserError("its outputs aren't probabilities: some lie outside 0 to 1")
        elif could_be and isinstance(self.actions, MultiBinaryActions):
            raise UserError(
                f"its outputs lie between 0 and 1, so say what they are: write "
                f"{line('probabilities')} if it ends in a sigmoid, or else {line('logits')}"
            )
        elif could_be and np.allclose(scores.sum(axis=1), len(self.actions.ends), atol=1e-4):
            self.words.add("probabilities")  # only a softmax sums to 1 for every observation


@dataclass(frozen=True)
class Input:
    name: str
    shape: tuple[int | None, ...]  # None for an axis of any length
    dtype: Any

    def __str__(self) -> str:
        return f"{self.name!r} {_shape(self.shape)}"

    def fitted(self, forms: Sequence[Array]) -> Array | None:
        """The first form that fits, as a batch of what this input takes for one episode."""
        for form in forms:
            own = form.shape[1:]
            for shape in (self.shape[1:], self.shape):
                pairs = zip(shape, own, strict=False)
                if len(shape) == len(own) and all(wanted in (None, has) for wanted, has in pairs):
                    return np.ascontiguousarray(form, self.dtype)
                lengths = [length or 1 for length in shape]
                if [n for n in lengths if n > 1] in ([n for n in own if n > 1], [prod(own)]):
                    return np.ascontiguousarray(form.reshape(len(form), *lengths), self.dtype)
        return None


class Graph(Network):
    """An exported network, which declares its inputs: the observation or its parts, a mask, and
    states. States begin as zeros, and come back as the last outputs, in the order of the inputs."""

    def __init__(self, inputs: Sequence[Input], reading: Reading, player: Player) -> None:
        reading.expect([*DECLARATIONS, "inputs="])
        self.inputs, self.reading, self.player = inputs, reading, player
        self.parts = {str(key): key for key in part_keys(player.observations)}
        self.sources = self._find_sources()
        self.states = [each for each in inputs if each not in self.sources]
        self.remembers = bool(self.states)
        # With a fixed batch, or none, it is run for one observation at a time.
        open_axes = all(each.shape.count(None) == 1 for each in self.states)
        self.batches = open_axes and all(each.shape[:1] == (None,) for each in self.sources)
        super().__init__(reading, player)

    @abstractmethod
    def evaluate(self, arrays: Sequence[Array]) -> Outputs:
        """Its outputs in their order, for an array for each input."""

    def run(self, seen: Observations, state: Any) -> tuple[Outputs, Any]:
        given = {each: self._feed(each, source, seen) for each, source in self.sources.items()}
        if state is None:
            shapes = ([n or 1 for n in e.shape if n or not self.batches] for e in self.states)
            pairs = zip(shapes, self.states, strict=True)
            state = [np.zeros((len(seen), *shape), each.dtype) for shape, each in pairs]
        states = dict(zip(self.states, state, strict=True))
        if self.batches:
            for each, array in states.items():
                given[each] = np.ascontiguousarray(np.moveaxis(array, 0, each.shape.index(None)))
            outputs, after = self._step(given)
            return outputs, [np.moveaxis(after[e], e.shape.index(None), 0) for e in self.states]
        rows = (
            {e: _filling(e, a[n]) for e, a in (given | states).items()} for n in range(len(seen))
        )
        outputs, after = map_leaves(lambda *each: np.stack(each), *map(self._step, rows))
        if all(array.ndim == len(each.shape) for each, array in given.items()):
            # Each run had a batch axis of its own.
            outputs = {name: a[:, 0] if a.ndim > 1 else a for name, a in outputs.items()}
        return outputs, [*after.values()]

    def _step(self, given: dict[Input, Array]) -> tuple[Outputs, dict[Input, Array]]:
        outputs = self.evaluate([given[each] for each in self.inputs])
        after: dict[Input, Any] = {}
        for each in reversed(self.states):
            free = [n for n in outputs if not (VALUE.fullmatch(n) or LOG_STD.fullmatch(n))]
            after[each] = outputs.pop(free[-1]) if free and len(outputs) > 1 else None
            if after[each] is None or after[each].shape != given[each].shape:
                raise UserError(
                    f"its input {each} is no part of the observation. Nor is it a state, which "
                    f"would come back in the same shape among the last outputs. {self._advice()}"
                )
        return outputs, dict(reversed(after.items()))

    def _find_sources(self) -> dict[Input, str]:
        """What each input but a state takes: "observation", one of its parts, or the mask."""
        known = ["observation", *self.parts, MASK, "state"]
        if declared := self.reading.names.get("inputs"):
            names = [name.strip() for name in declared.split(",")]
            if len(names) != len(self.inputs) or not set(names) <= set(known):
                raise UserError(f"inputs={declared} doesn't fit. {self._advice()}")
            return {e: name for e, name in zip(self.inputs, names, strict=True) if name != "state"}
        sources = {}
        for each in self.inputs:
            # Exporters put an argument's name before its keys, as in obs_goal.
            named = [p for p in self.parts if re.fullmatch(rf"(.*[_.])?{re.escape(p)}", each.name)]
            if named or each.name.lower() in MASK_NAMES:
                sources[each] = max(named, key=len, default=MASK)
        rest, seen = [each for each in self.inputs if each not in sources], self.player.examples(2)
        unused, options = self.parts.keys() - sources.values(), self.player.actions.options
        if MASK in set(sources.values()) - self.parts.keys():
            for part in sorted(unused):
                if self._forms(part, seen)[0][0].size == options:
                    raise UserError(f"the observation's {part!r} may be its mask. {self._advice()}")
        if set(sources.values()) - MASK_NAMES:
            return sources
        if not rest:
            raise UserError("it has no input for the observation")
        if not self.parts or rest[0].fitted(self._forms("observation", seen)) is not None:
            return {rest[0]: "observation"} | sources
        for part in sorted(unused - {MASK}):
            fitting = [each for each in rest if each.fitted(self._forms(part, seen)) is not None]
            if len(fitting) != 1 or fitting[0] in sources:
                raise UserError(f"it isn't clear which input takes {part!r}. {self._advice()}")
            sources[fitting[0]] = part
        return sources

    def _advice(self) -> str:
        inputs, known = ", ".join(map(str, self.inputs)), ", ".join(["observation", *self.parts])
        example = self.reading.line(f"inputs={','.join(self.parts) or 'observation'}")
        return (
            f"Its inputs are {inputs}. Say in that order what each takes ({known}, {MASK} or "
            f"state), as in {example}"
        )

    def _feed(self, target: Input, source: str, seen: Observations) -> Array:
        forms = self._forms(source, seen)
        if (array := target.fitted(forms)) is None:
            hint = hint_at_seat_id(target.shape[-1], forms[0][0].size, self.reading, self.player)
            raise UserError(
                f"its input {target} doesn't fit the {source} {forms[0].shape[1:]}{hint}"
            )
        return array

    def _forms(self, source: str, seen: Observations) -> list[Array]:
        """The arrays that could stand for a source. The input's shape picks among them."""
        space: Any = self.player.observations
        values = seen.values
        if source in self.parts:
            space, values = space[self.parts[source]], values.part(self.parts[source])
        elif source == MASK:
            every = np.ones((len(seen), self.player.actions.options))
            return [every if seen.allowed is None else seen.allowed]
        # It may do the one-hot encoding itself, as Stable-Baselines3's do, or want more digits.
        forms = [] if part_keys(space) else [np.asarray(values.stacked)]
        forms += [] if isinstance(space, spaces.Box) else [features(space, values)]
        if source == "observation" or forms[0].ndim > 3:
            forms = [self.prepared(form, seen) for form in forms]
        return [*forms, *(np.moveaxis(form, -1, 1) for form in forms if form.ndim == 4)]


class OnnxGraph(Graph):
    """onnxruntime runs only its own operators, so no code of the file's."""

    def __init__(self, path: Path, reading: Reading, player: Player) -> None:
        self.path, self.session = path, _open_onnx(path)
        self.names = [output.name for output in self.session.get_outputs()]
        super().__init__([*map(_onnx_input, self.session.get_inputs())], reading, player)

    def __reduce__(self) -> Any:
        return OnnxGraph, (self.path, self.reading, self.player)  # a worker opens its own session

    def evaluate(self, arrays: Sequence[Array]) -> Outputs:
        feed = {each.name: array for each, array in zip(self.inputs, arrays, strict=True)}
        return dict(zip(self.names, map(np.asarray, self.session.run(None, feed)), strict=True))


load = OnnxGraph


def hint_at_seat_id(takes: int | None, gets: int, reading: Reading, player: Player) -> str:
    if takes != gets + len(player.team):
        return ", so it was made for other observations"
    return f". If a one-hot of the seat follows the observation, write {reading.line('seat_id')}"


def _open_onnx(path: Path) -> Any:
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


def _onnx_input(declared: Any) -> Input:
    kind = declared.type.removeprefix("tensor(").removesuffix(")")
    if ONNX_TYPES.get(kind, kind) not in np.sctypeDict:
        raise UserError(f"its input {declared.name!r} is a {declared.type}, not made of numbers")
    shape = tuple(n if isinstance(n, int) and n > 0 else None for n in declared.shape)
    return Input(declared.name, shape, np.dtype(ONNX_TYPES.get(kind, kind)))


def _filling(target: Input, one: Array) -> Array:
    one = np.asarray(one)
    return one if one.ndim == len(target.shape) else one[None].repeat(target.shape[0] or 1, axis=0)


def _shape(shape: Sequence[int | None]) -> str:
    return f"[{', '.join(str(length or 'batch') for length in shape)}]"
