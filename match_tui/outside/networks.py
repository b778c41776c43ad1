"""torch modules as policies and critics, and files of weights that load without running code."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from match_tui.core.arrays import Floats
from match_tui.core.errors import UserError
from match_tui.outside.actions import Actions
from match_tui.outside.functions import Batched
from match_tui.outside.observations import features
from match_tui.outside.roles import Role

ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "elu": nn.ELU, "gelu": nn.GELU, "silu": nn.SiLU}


def network_policy(module: nn.Module, role: Role) -> Batched:
    """Takes the legal action of highest score, or the outputs clipped to a continuous space."""
    return Batched(_Actor(module.eval(), role.actions), partial(features, role.observations))


def network_critic(module: nn.Module, role: Role) -> Batched:
    return Batched(partial(_forward, module.eval()), partial(features, role.observations))


def load_network(path: Path, activation: str | None, role: Role) -> nn.Module:
    """A stack of linear layers from a `state_dict`, which doesn't say what lies between them."""
    layers = _linear_layers(_load_weights(path))
    if len(layers) > 1 and activation not in ACTIVATIONS:
        raise UserError(
            f"weights don't say which activation lies between their layers; write it after the "
            f"file, as in {path.name}:tanh ({', '.join(ACTIVATIONS)})"
        )
    inputs = features(role.observations, [role.observations.sample()]).size
    modules: list[nn.Module] = [nn.Flatten()]
    for number, layer in enumerate(layers, 1):
        if layer.in_features != inputs:
            raise UserError(f"layer {number} takes {layer.in_features} inputs but gets {inputs}")
        modules += [ACTIVATIONS[str(activation)](), layer] if number > 1 else [layer]
        inputs = layer.out_features
    return nn.Sequential(*modules)


@dataclass(frozen=True)
class _Actor:
    module: nn.Module
    actions: Actions

    def __call__(self, inputs: Floats, mask: Any) -> Any:
        outputs = _forward(self.module, inputs)
        if outputs.dtype.kind != "f":
            return outputs  # the module has chosen by itself
        return self.actions.from_network(outputs.reshape(len(inputs), -1), mask)


def _forward(module: nn.Module, inputs: Floats) -> Floats:
    like = next(module.parameters(), torch.empty(0))
    with torch.inference_mode():
        result = module(torch.from_numpy(inputs).to(like))
    if not isinstance(result, torch.Tensor):
        raise UserError(
            f"the network returned a {type(result).__name__}, not one tensor; name the part of it "
            "that does, as in agents.py:model.actor, or call it from a function"
        )
    outputs: Floats = result.detach().cpu().numpy()
    if np.isnan(outputs).any():
        raise UserError("the network returned nan")
    return outputs


def _load_weights(path: Path) -> Any:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError):
        raise UserError(
            "it is damaged, or holds more than weights: a pickled or TorchScript module, which "
            "could run code and so isn't loaded. Save `module.state_dict()`, or load it in a "
            "file of your own and name that, as in agents.py:network"
        ) from None


def _is_state_dict(value: Any) -> bool:
    return isinstance(value, Mapping) and bool(value) and all(map(torch.is_tensor, value.values()))


def _linear_layers(weights: Any) -> list[nn.Linear]:
    if isinstance(weights, Mapping):
        # A training script saves the weights beside the optimiser's state and its own counters.
        inner = [value for value in weights.values() if _is_state_dict(value)]
        if len(inner) > 1:
            raise UserError("it holds several networks; save the `state_dict` of the one you mean")
        weights = inner[0] if inner else weights
    if not _is_state_dict(weights):
        raise UserError("it doesn't hold a `state_dict`")
    layers, rest = [], dict(weights)
    for key, weight in weights.items():
        if str(key).endswith("weight") and getattr(weight, "ndim", 0) == 2:
            bias = rest.pop(key.removesuffix("weight") + "bias", torch.zeros(len(weight)))
            layer = nn.Linear(weight.shape[1], len(weight))
            layer.load_state_dict({"weight": rest.pop(key), "bias": bias})
            layers.append(layer)
    if rest:
        raise UserError(
            f"{next(iter(rest))!r} isn't part of a linear layer. Build any other network in a file "
            "of your own and name that, as in agents.py:network"
        )
    return layers
