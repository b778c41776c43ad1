"""Files of weights, which load without running code: stacks of linear layers, CleanRL's among them.

Weights don't say what lies between or after their layers. The user does, unless the file shows it.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
from torch import nn

from match_tui.core.errors import UserError
from match_tui.outside.actions import BoxActions
from match_tui.outside.formats.modules import Module, is_exported
from match_tui.outside.formats.network import Network
from match_tui.outside.functions import Function
from match_tui.outside.member import Member
from match_tui.outside.observations import width
from match_tui.outside.views import Player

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


def load(path: Path, extras: Sequence[str], player: Player) -> Network:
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
