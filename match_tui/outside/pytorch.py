"""torch modules, and programs from `torch.export`."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from inspect import signature
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from match_tui.core.arrays import Array
from match_tui.core.errors import UserError
from match_tui.outside.actions import BoxActions
from match_tui.outside.batches import leaves, map_leaves
from match_tui.outside.member import Member
from match_tui.outside.networks import Graph, Input, Network, Outputs
from match_tui.outside.observations import Observations, Player, features, width
from match_tui.outside.policies import MASK_NAMES, Function


def load_program(path: Path, extras: Sequence[str], player: Player) -> Network:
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


SAFE_TORCH = "2.10"  # before it, a crafted file of weights could run code (CVE-2026-24747)
ACTIVATIONS = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "leaky_relu": nn.LeakyReLU,
}
# squash is tanh, stretched to the action's bounds.
ENDINGS = {"linear": None, "tanh": torch.tanh, "squash": torch.tanh, "sigmoid": torch.sigmoid}
OWN_FILE = "Build any other network in a file of your own and name that, as in agents.py:network"


def _words(*words: str) -> re.Pattern[str]:
    return re.compile(rf"(^|[._])({'|'.join(words)})\d*([._]|$)", re.IGNORECASE)


ACTOR = _words("actor", "policy", "pi", "action", "mu", "mean", "logits")
CRITIC = _words("critic", "value", "vf", "v")
LOG_STD = _words("log_?std")
UNUSED = _words("target", "qf")


def load_weights(path: Path, extras: Sequence[str], player: Player) -> Network:
    weights, trailing = _read(path)
    activation, ending = _spelled(extras)
    cleanrl = path.suffix.lower() == ".cleanrl_model"
    if cleanrl and activation is None and "actor_logstd" in weights:
        raise UserError(
            "CleanRL's continuous PPO is trained on normalised observations, and doesn't save "
            "their statistics. If your environment normalises them as in training, write "
            f"{path.name}:tanh"
        )
    if cleanrl and {"network.0.weight", "fc_mu.weight"} & weights.keys():
        activation = activation or "relu"
    layers, rest = _linear_layers(weights)
    stack = Stack(layers, rest, width(player.observations))
    if activation is None and len(stack.actor) + len(stack.critic[1:]) > 1:
        raise UserError(
            f"weights don't say which activation lies between their layers; write it after the "
            f"file, as in {path.name}:tanh ({', '.join(ACTIVATIONS)})"
        )
    stack.activation = ACTIVATIONS[activation or "relu"]()
    actions = player.actions
    if ending is None and "action_scale" in rest:
        ending = "tanh"
    if isinstance(actions, BoxActions):
        if ending == "squash":
            low, high = (torch.as_tensor(end).float() for end in (actions.low, actions.high))
            rest |= {"action_scale": (high - low) / 2, "action_bias": (high + low) / 2}
        known = ending or trailing is False or "actor_logstd" in rest
        if not known and actions.space.is_bounded():
            spec = f"{path.name}:{activation or 'relu'}"
            stack.doubt = (
                f"weights don't say what follows their last layer; write {spec}:tanh for a final "
                f"tanh, {spec}:squash for one that is stretched to the action's bounds, "
                f"{spec}:sigmoid, or {spec}:linear for nothing"
            )
        stack.ending = ENDINGS[ending or "linear"]
    return Weights(stack, player)


class Weights(Module):
    may_draw = False

    def policy(self, member: Member) -> Function:
        if self.module.doubt:
            raise UserError(self.module.doubt)
        return super().policy(member)


class Stack(nn.Module):
    """An actor's layers and any critic's, which may begin with the same ones."""

    def __init__(
        self, layers: dict[str, nn.Linear], rest: dict[str, Any], inputs: int | None
    ) -> None:
        super().__init__()
        self.rest, self.doubt = rest, ""
        self.activation: Any = None
        self.ending: Any = None
        judging = [name for name in layers if CRITIC.search(name)]
        judging = judging if judging and layers[judging[-1]].out_features == 1 else []
        acting = [name for name in layers if name not in judging and not LOG_STD.search(name)]
        shared = [*takewhile(lambda name: name in acting and not ACTOR.search(name), layers)]
        if fault := _misfit(layers, acting or judging, inputs):
            raise UserError(fault)
        # A dueling network's value stream, which has no actor beside it, is no critic.
        paired = not acting or any(map(ACTOR.search, acting))
        fitting = (c for c in (shared + judging, judging) if not _misfit(layers, c, inputs))
        judging = next(fitting, []) if judging and paired else []
        self.actor = nn.ModuleList(layers[name] for name in acting)
        self.critic = nn.ModuleList(layers[name] for name in judging)

    def forward(self, inputs: torch.Tensor) -> dict[str, torch.Tensor]:
        outputs: dict[str, torch.Tensor] = {}
        rest = self.rest
        for name, layers in (("action", self.actor), ("value", self.critic)):
            for number, layer in enumerate(layers):
                hidden = self.activation(outputs[name]) if number else inputs.flatten(1)
                outputs[name] = layer(hidden)
        if "atoms" in rest:  # C51 gives each action's distribution over these returns
            chances = outputs["action"].reshape(len(inputs), -1, len(rest["atoms"])).softmax(dim=2)
            outputs["action"] = chances @ rest["atoms"]
        if self.ending and "action" in outputs:
            ended = self.ending(outputs["action"])
            outputs["action"] = ended * rest.get("action_scale", 1) + rest.get("action_bias", 0)
        elif log_std := next(filter(LOG_STD.search, rest), None):
            outputs["log_std"] = rest[log_std].reshape(1, -1).expand(len(inputs), -1)
        return outputs


def _misfit(layers: Mapping[str, nn.Linear], chain: Sequence[str], inputs: int | None) -> str:
    """Why these layers can't follow each other, if they can't."""
    for number, name in enumerate(chain, 1):
        if layers[name].in_features != inputs:
            fault = f"layer {number} takes {layers[name].in_features} inputs but gets {inputs}"
            if number == 1:
                return f"{fault}, so it was made for other observations"
            before = chain[number - 2]
            return f"{fault}: {name!r} doesn't follow {before!r} in one stack. {OWN_FILE}"
        inputs = layers[name].out_features
    return ""


def _spelled(extras: Sequence[str]) -> tuple[str | None, str | None]:
    words = [word.strip().lower() for extra in extras for word in extra.split(",")]
    activation, ending, *more = [*words, None, None]
    if activation not in (*ACTIVATIONS, None) or ending not in (*ENDINGS, None) or any(more):
        raise UserError(
            f"after the file comes the activation between its layers ({', '.join(ACTIVATIONS)}), "
            f"and then what follows the last ({', '.join(ENDINGS)})"
        )
    return activation, ending


def _read(path: Path) -> tuple[dict[str, torch.Tensor], bool | None]:
    """Tensors by name, and whether anything follows the last layer, if the file shows that."""
    if torch.__version__ < SAFE_TORCH:
        raise UserError(
            f"with torch {torch.__version__} a file of weights could run code: "
            f'pip install "torch>={SAFE_TORCH}"'
        )
    if is_exported(path):
        raise UserError(
            f"it is from torch.export, and can run code; if you trust it, rename it {path.stem}.pt2"
        )
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # what damage raises depends on where it lies
        raise UserError(
            "it is damaged, isn't torch's, or holds more than weights: a pickled or TorchScript "
            "module, which could run code and so isn't loaded. Save `module.state_dict()`, or load "
            "it in a file of your own and name that, as in agents.py:network"
        ) from None
    if isinstance(saved, tuple | list) and saved:  # CleanRL's actor, and then its Q networks
        saved = saved[0]
    if isinstance(saved, Mapping) and not _is_state_dict(saved):
        # A training script saves the weights beside the optimiser's state and its own counters.
        inner = {name: own for name, own in _in_use(saved).items() if _is_state_dict(own)}
        actors = [name for name in inner if not CRITIC.search(name)]
        if len(actors) > 1:
            raise UserError(
                f"it holds several networks: {', '.join(actors)}; save the `state_dict` of the "
                "one you mean"
            )
        if len(inner) > 1 and actors:
            weights = {
                f"{'actor' if name in actors else name}.{key}": value
                for name, own in inner.items()
                for key, value in own.items()
            }
            return weights, _trailing(inner[actors[0]])
        saved = next(iter(inner.values()), None)
    if not _is_state_dict(saved):
        raise UserError("it doesn't hold a `state_dict`")
    return _in_use(saved), _trailing(saved)


def _in_use(saved: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key): value for key, value in saved.items() if not UNUSED.search(str(key))}


def _is_state_dict(value: Any) -> bool:
    return isinstance(value, Mapping) and bool(value) and all(map(torch.is_tensor, value.values()))


def _trailing(weights: Any) -> bool | None:
    """A `state_dict` lists every submodule, and a `Sequential` does nothing but call them."""
    last = str(list(weights)[-1]).rpartition(".")[0]
    modules = list(getattr(weights, "_metadata", ()))
    if not last:
        return False
    return modules[-1] != last if modules and last.isdigit() else None


def _linear_layers(weights: dict[str, Any]) -> tuple[dict[str, nn.Linear], dict[str, Any]]:
    layers, rest = {}, dict(weights)
    for key, weight in weights.items():
        if key.endswith("weight") and weight.ndim == 2:
            bias = rest.pop(key.removesuffix("weight") + "bias", torch.zeros(len(weight)))
            layer = layers[key.removesuffix("weight").rstrip(".")] = nn.Linear(*weight.shape[::-1])
            layer.load_state_dict({"weight": rest.pop(key), "bias": bias})
    rest = {key.removeprefix("actor."): value.float() for key, value in rest.items()}
    for key in rest:
        if key not in ("atoms", "action_scale", "action_bias") and not LOG_STD.search(key):
            raise UserError(f"{key!r} isn't part of a linear layer. {OWN_FILE}")
    if not layers:
        raise UserError(f"it has no linear layer. {OWN_FILE}")
    return layers, rest
