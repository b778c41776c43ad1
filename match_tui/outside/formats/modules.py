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
            grown = [
                n
                for n, pair in enumerate(zip(few.shape, more.shape, strict=True))
                if pair == (2, 3)
            ]
            if len(grown) != 1:
                raise UserError(
                    f"its state has the shape {few.shape} for 2 observations and {more.shape} for "
                    "3, where it needs one axis for the batch"
                )
            return grown[0]

        axes = map_leaves(axis, few, more)
        shapes = [
            [a.shape for a in leaves(s)] for s in (more, self._call(self.examples(3), more)[1])
        ]
        if shapes[0] != shapes[1]:
            raise UserError(
                "its state goes in with the shape {}, but comes out as {}".format(*shapes)
            )
        return axes


class Exported(Graph):
    def __init__(self, module: Any, player: Player) -> None:
        self.module = module
        nodes = module.graph.find_nodes(op="placeholder")
        self.constants = [node.meta["val"] for node in nodes]
        inputs = [
            Input(
                node.name,
                tuple(n if type(n) is int else None for n in value.shape),
                torch.empty(0, dtype=value.dtype).numpy().dtype,
            )
            for node, value in zip(nodes, self.constants, strict=True)
            if torch.is_tensor(value)
        ]
        self.constants = [... if torch.is_tensor(value) else value for value in self.constants]
        super().__init__(inputs, player)

    def evaluate(self, arrays: Sequence[Array]) -> Outputs:
        tensors = (torch.from_numpy(np.array(array)) for array in arrays)
        flat = [next(tensors) if value is ... else value for value in self.constants]
        arguments, named = self.module._in_spec.unflatten(flat)
        with torch.inference_mode():
            return _named(self.module(*arguments, **named))


def _takes_state(module: Any) -> bool:
    if isinstance(module, torch.jit.ScriptModule):
        _, _, *more = module.forward.schema.arguments  # type: ignore[attr-defined]
        names = [each.name for each in more if each.default_value is None]
    else:
        _, *more = signature(module.forward).parameters.values()
        names = [
            each.name
            for each in more[:1]
            if each.kind is each.POSITIONAL_OR_KEYWORD and each.default in (each.empty, None)
        ]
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
