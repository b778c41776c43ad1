"""Exported networks, which declare their inputs: ONNX files, and programs from `torch.export`."""

import os
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from match_tui.core.arrays import Array
from match_tui.core.errors import UserError
from match_tui.outside.batches import map_leaves
from match_tui.outside.member import Reading
from match_tui.outside.networks import (
    DECLARATIONS,
    LOG_STD,
    VALUE,
    Network,
    Outputs,
    hint_at_seat_id,
    shape_text,
)
from match_tui.outside.observations import MASK, Observations, Player, features, part_keys
from match_tui.outside.policies import MASK_NAMES

ONNX_TYPES = {"float": "float32", "double": "float64"}  # NumPy knows ONNX's other names


@dataclass(frozen=True)
class Input:
    name: str
    shape: tuple[int | None, ...]  # None for an axis of any length
    dtype: Any

    def __str__(self) -> str:
        return f"{self.name!r} {shape_text(self.shape)}"

    def fitted(self, forms: Sequence[Array]) -> Array | None:
        """The first of these batches that fits this input's shape, cast to its type; or None."""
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
        """What each input takes: "observation", a part of it, or the mask. The rest are states."""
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
        # Raw values come first: an export may do its own one-hot encoding, or take float64.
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
