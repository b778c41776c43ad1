"""torch modules, and programs from `torch.export`."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from match_tui.core.arrays import Array
from match_tui.core.errors import UserError
from match_tui.outside.batches import leaves, map_leaves
from match_tui.outside.graphs import Graph, Input
from match_tui.outside.guard import parameters
from match_tui.outside.member import Reading
from match_tui.outside.networks import DECLARATIONS, Network, Outputs
from match_tui.outside.observations import Observations, Player, features
from match_tui.outside.policies import MASK_NAMES


def load(path: Path, reading: Reading, player: Player) -> Network:
    """A `.pt2` file may hold pickles, and so can run code."""
    if not is_exported(path):
        raise UserError("it is damaged, or wasn't written by `torch.export.save`")
    return take(torch.export.load(path), reading, player)


def take(module: Any, reading: Reading, player: Player) -> Network:
    if isinstance(module, torch.export.ExportedProgram):
        module = module.module()
    if isinstance(module, torch.fx.GraphModule) and hasattr(module, "_in_spec"):
        return Exported(module, reading, player)
    reading.expect(DECLARATIONS)
    return Module(module, reading, player)


class Module(Network):
    """A torch module. If it has memory, `forward(observations, state)` returns the next state last.

    The first state is None, or what `init_hidden()` gives. Each of its tensors has a batch axis.
    """

    uses_globals = True

    def __init__(self, module: nn.Module, reading: Reading, player: Player) -> None:
        self.module, self.reading, self.player = module, reading, player
        self.like = next(module.parameters(), torch.empty(0)).detach().new_empty(0)
        self.takes_state = _takes_state(module)
        self.axes: Any = None  # where each part of the state has its batch axis
        if self.takes_state:
            self._find_batch_axes()
        self.remembers = self.axes is not None
        super().__init__(reading, player)

    def run(self, seen: Observations, state: Any) -> tuple[Outputs, Any]:
        inputs = self.prepared(features(self.player.observations, seen.values), seen)
        if state is not None:
            state = map_leaves(self._tensor, state, self.axes)
        elif self.takes_state and hasattr(self.module, "init_hidden"):
            state = _first_state(self.module, len(seen))
        arguments = [torch.from_numpy(inputs).to(self.like), *[state] * self.takes_state]
        # The caller may go on training, so dropout and batch statistics are only off meanwhile.
        training = [part for part in self.module.modules() if part.training]
        try:
            for part in training:
                part.training = False
            with torch.inference_mode():
                result = self.module(*arguments)
        finally:
            for part in training:
                part.training = True
        if not (self.takes_state and isinstance(result, tuple | list)):
            return _named(result), None
        *outputs, after = result
        after = None if after is None else map_leaves(_array, after)
        if self.axes is not None:
            after = map_leaves(lambda array, axis: np.moveaxis(array, axis, 0), after, self.axes)
        return _named(outputs), after

    def _tensor(self, array: Array, axis: int) -> torch.Tensor:
        return torch.from_numpy(np.moveaxis(array, 0, axis).copy()).to(self.like.device)

    def _find_batch_axes(self) -> None:
        """Each part of the state grows with the batch along one axis, and keeps its shape."""
        few, more = (self.run(self.player.examples(count), None)[1] for count in (2, 3))
        if few is None:
            return

        def axis(few: Array, more: Array) -> int:
            grown = np.flatnonzero(np.not_equal(few.shape, more.shape))
            if len(grown) != 1 or few.shape[grown[0]] != 2:
                raise UserError(
                    f"its state has the shape {few.shape} for 2 observations and {more.shape} for "
                    "3, where it needs one axis for the batch"
                )
            return int(grown[0])

        self.axes = map_leaves(axis, few, more)
        first = self.run(seen := self.player.examples(3), None)[1]
        old, new = ([a.shape for a in leaves(state)] for state in (first, self.run(seen, first)[1]))
        if old != new:
            raise UserError(f"its state goes in with the shape {old}, but comes out as {new}")


class Exported(Graph):
    def __init__(self, module: Any, reading: Reading, player: Player) -> None:
        self.module, nodes = module, module.graph.find_nodes(op="placeholder")
        examples = {node.name: node.meta["val"] for node in nodes}
        self.constants = [... if torch.is_tensor(value) else value for value in examples.values()]
        tensors = (each for each in examples.items() if torch.is_tensor(each[1]))
        super().__init__([_input(*each) for each in tensors], reading, player)
        self.uses_globals = bool(self.drawn)

    def evaluate(self, arrays: Sequence[Array]) -> Outputs:
        tensors = (torch.from_numpy(np.array(array)) for array in arrays)
        flat = [next(tensors) if value is ... else value for value in self.constants]
        arguments, named = self.module._in_spec.unflatten(flat)
        with torch.inference_mode():
            return _named(self.module(*arguments, **named))


def _input(name: str, example: torch.Tensor) -> Input:
    shape = tuple(length if type(length) is int else None for length in example.shape)
    return Input(name, shape, torch.empty(0, dtype=example.dtype).numpy().dtype)


def is_exported(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return any(name.endswith("archive_format") for name in archive.namelist())
    except zipfile.BadZipFile:
        return False


def _takes_state(module: Any) -> bool:
    if isinstance(module, torch.jit.ScriptModule):
        _, _, *more = module.forward.schema.arguments  # type: ignore[attr-defined]
        names = [each.name for each in more if each.default_value is None]
    else:
        _, *more = parameters(module.forward).values()
        usual = (each for each in more[:1] if each.kind is each.POSITIONAL_OR_KEYWORD)
        names = [each.name for each in usual if each.default in (each.empty, None)]
    return bool(names) and names[0] not in {"action", "deterministic", *MASK_NAMES}


def _first_state(module: Any, count: int) -> Any:
    """`init_hidden` takes the size of the batch, or else gives one row, as PyMARL's does."""
    if parameters(module.init_hidden):
        return module.init_hidden(count)
    return map_leaves(lambda row: row.repeat_interleave(count, dim=-2), module.init_hidden())


def _named(result: Any) -> Outputs:
    """Tensors by their names in a dict or a named tuple, or else by their place."""
    outputs: Outputs = {}
    for part in result if type(result) in (tuple, list) else [result]:
        part = part._asdict() if hasattr(part, "_asdict") else part
        for name, inner in part.items() if isinstance(part, Mapping) else [(None, part)]:
            for leaf in (leaf for leaf in leaves(inner) if leaf is not None):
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
