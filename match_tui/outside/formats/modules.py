"""torch modules, and programs from `torch.export`."""

import zipfile
from collections.abc import Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from match_tui.core.arrays import Array
from match_tui.core.errors import UserError
from match_tui.outside.batches import leaves, map_leaves
from match_tui.outside.formats.graph import Graph, Input
from match_tui.outside.formats.network import Network, Outputs
from match_tui.outside.functions import MASK_NAMES
from match_tui.outside.observations import Observations, features
from match_tui.outside.views import Player


def load(path: Path, extras: Sequence[str], player: Player) -> Network:
    """A `.pt2` file may hold pickles, and so can run code."""
    if not is_exported(path):
        raise UserError("it is damaged, or wasn't written by `torch.export.save`")
    return take(torch.export.load(path), player)


def take(module: Any, player: Player) -> Network:
    if isinstance(module, torch.export.ExportedProgram):
        module = module.module()
    exported = isinstance(module, torch.fx.GraphModule) and hasattr(module, "_in_spec")
    return Exported(module, player) if exported else Module(module, player)


def is_exported(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith("archive_format") for name in archive.namelist())
    except zipfile.BadZipFile:
        return False


class Module(Network):
    """One with memory is `forward(observations, state)`, and returns the next state last.

    The state is None at first, and then any tensors, each with a batch axis somewhere.
    """

    may_draw = True

    def __init__(self, module: nn.Module, player: Player) -> None:
        super().__init__(player)
        self.module = module.eval()
        self.like = next(module.parameters(), torch.empty(0)).detach().new_empty(0)
        self.forward = module.forward  # its hooks are for calls in play, not for trying it out
        self.remembers = _takes_state(module)
        self.axes = self._batch_axes() if self.remembers else None
        self.find_outputs()
        self.forward = module

    def run(self, seen: Observations, state: Any) -> tuple[Outputs, Any]:
        if state is not None:
            state = map_leaves(lambda array, axis: np.moveaxis(array, 0, axis), state, self.axes)
        result, after = self._call(seen, state)
        if self.remembers:
            after = map_leaves(lambda array, axis: np.moveaxis(array, axis, 0), after, self.axes)
        return _named(result), after

    def _call(self, seen: Observations, state: Any) -> tuple[Any, Any]:
        inputs = torch.from_numpy(features(self.player.observations, seen.values)).to(self.like)
        with torch.inference_mode():
            if not self.remembers:
                return self.forward(inputs), None
            if state is not None:
                device = self.like.device
                state = map_leaves(lambda a: torch.from_numpy(a.copy()).to(device), state)
            result = self.forward(inputs, state)
        if not isinstance(result, tuple | list):  # its second parameter is something else
            return result, None
        *outputs, after = result
        return outputs, map_leaves(_array, after)

    def _batch_axes(self) -> Any:
        """Each part of the state grows with the batch along one axis, and keeps its shape."""
        few, more = (self._call(self.examples(count), None)[1] for count in (2, 3))
        if few is None:
            self.remembers = False
            return None

        def axis(few: Array, more: Array) -> int:
            grown = np.flatnonzero(np.not_equal(few.shape, more.shape))
            if len(grown) != 1 or few.shape[grown[0]] != 2:
                raise UserError(
                    f"its state has the shape {few.shape} for 2 observations and {more.shape} for "
                    "3, where it needs one axis for the batch"
                )
            return int(grown[0])

        axes, after = map_leaves(axis, few, more), self._call(self.examples(3), more)[1]
        old, new = ([array.shape for array in leaves(state)] for state in (more, after))
        if old != new:
            raise UserError(f"its state goes in with the shape {old}, but comes out as {new}")
        return axes


class Exported(Graph):
    def __init__(self, module: Any, player: Player) -> None:
        self.module, nodes = module, module.graph.find_nodes(op="placeholder")
        examples = {node.name: node.meta["val"] for node in nodes}
        self.constants = [... if torch.is_tensor(value) else value for value in examples.values()]
        tensors = (each for each in examples.items() if torch.is_tensor(each[1]))
        super().__init__([_input(*each) for each in tensors], player)

    def evaluate(self, arrays: Sequence[Array]) -> Outputs:
        tensors = (torch.from_numpy(np.array(array)) for array in arrays)
        flat = [next(tensors) if value is ... else value for value in self.constants]
        arguments, named = self.module._in_spec.unflatten(flat)
        with torch.inference_mode():
            return _named(self.module(*arguments, **named))


def _input(name: str, example: torch.Tensor) -> Input:
    shape = tuple(length if type(length) is int else None for length in example.shape)
    return Input(name, shape, torch.empty(0, dtype=example.dtype).numpy().dtype)


def _takes_state(module: Any) -> bool:
    if isinstance(module, torch.jit.ScriptModule):
        _, _, *more = module.forward.schema.arguments  # type: ignore[attr-defined]
        names = [each.name for each in more if each.default_value is None]
    else:
        _, *more = signature(module.forward).parameters.values()
        usual = (each for each in more[:1] if each.kind is each.POSITIONAL_OR_KEYWORD)
        names = [each.name for each in usual if each.default in (each.empty, None)]
    return bool(names) and names[0] not in {"action", "deterministic", *MASK_NAMES}


def _named(result: Any) -> Outputs:
    """Tensors by their names in a dict or a named tuple, or else by their place."""
    outputs: Outputs = {}
    for part in result if type(result) in (tuple, list) else [result]:
        part = part._asdict() if hasattr(part, "_asdict") else part
        for name, inner in part.items() if isinstance(part, Mapping) else [(None, part)]:
            for leaf in leaves(inner):
                taken = name is None or name in outputs
                outputs[f"output {len(outputs) + 1}" if taken else str(name)] = _array(leaf)
    return outputs


def _array(tensor: Any) -> Array:
    if not isinstance(tensor, torch.Tensor):
        raise UserError(
            f"the network returned a {type(tensor).__name__}, not tensors; name the part of it "
            "that does, as in agents.py:model.actor, or call it from a function"
        )
    return tensor.detach().cpu().numpy()
