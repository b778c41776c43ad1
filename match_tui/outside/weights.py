"""Files of torch weights, which are loaded without running code."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from match_tui.core.errors import UserError
from match_tui.outside.actions import BoxActions
from match_tui.outside.member import Member, Reading
from match_tui.outside.networks import DECLARATIONS, UNITS, hint_at_seat_id
from match_tui.outside.observations import Player, width
from match_tui.outside.policies import Function
from match_tui.outside.pytorch import Module, is_exported

SAFE_TORCH = "2.10"  # before it, a crafted file of weights could run code (CVE-2026-24747)
ACTIVATIONS = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "leaky_relu": nn.LeakyReLU,
}
ENDINGS = {"linear": nn.Identity, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}
OWN_FILE = "Build any other network in a file of your own and name that, as in agents.py:network"


def _words(words: str) -> re.Pattern[str]:
    return re.compile(rf"(^|[._])({words.replace(' ', '|')})s?\d*([._]|$)", re.IGNORECASE)


ACTOR = _words("actor policy pi action mu mean logits")
CRITIC = _words("critic value vf v")
LOG_STD = _words("log_?std")
# Names for the observations' statistics, and for the size to which they are then clipped.
STATISTIC = re.compile(
    r"(?!.*(?:act|rew|ret|loss))(?:.*(?:obs|state|input|norm|rms).*[._]|)(mean|std|var)",
    re.IGNORECASE,
)
CLIP = _words("clip_obs obs_clip")
# Names that suggest a scaling of the inputs or the outputs, even among a script's arguments.
SCALING = re.compile(
    r"((obs|observation|state|input|target)s?_(norm|scal|stats|rms|mean|std|low|high|min|max)"
    r"|norm[a-z]*_(obs|state|input))\w*$",
    re.IGNORECASE,
)
# Names for what can't change an action. `TRAINING` applies only outside a network.
UNUSED = _words("target qf count")
OPTIMISER = _words(r"optim\w* opt scheduler")
TRAINING = _words(
    r"optim\w* opt scheduler epoch step timestep iter\w* update episode loss reward ret return "
    "score best seed lr gamma alpha epsilon rng version time env arg config cfg hparam"
)

Entries = dict[str, Any]  # all that a file holds, by dotted path


class Weights(Module):
    """A file of linear and GRU layers. Each of its entries is used, or known to serve only
    training, or else refused by name. The user says what lies between and after the layers."""

    uses_globals = False

    def __init__(self, path: Path, reading: Reading, player: Player) -> None:
        reading.expect(
            [*ACTIVATIONS, "linear", "sigmoid", *DECLARATIONS, "part=", "ignore=", "clip="]
        )
        entries, state_dicts = _read(path)
        entries = _needed_entries(entries, [*state_dicts], reading, player)
        entries = _without_teammates(entries, player)
        layers, rest = _layers(_with_one_actor(entries, [*state_dicts], reading, player))
        acting, judging = _chains(layers, reading, player)
        extras = _extras(rest, width(player.observations), reading)
        activation, ending = _spelled(reading.words)
        self.unsaid = [] if activation else ["relu"]  # what an ending must be written after

        is_cleanrl, is_ppo = path.suffix.lower() == ".cleanrl_model", "actor_logstd" in rest
        if is_cleanrl and is_ppo and not activation:
            raise UserError(
                "CleanRL's continuous PPO is trained on normalised observations, and doesn't save "
                "their statistics. If your environment normalises them as in training, write "
                f"{reading.line('tanh')}"
            )
        is_relu = is_cleanrl and any(name.endswith(("network.0", "fc_mu")) for name in layers)
        if not (activation or is_relu) and max(len(acting), len(judging)) > 1:
            raise UserError(
                "weights don't say which activation lies between their layers; write one of "
                f"{', '.join(ACTIVATIONS)} after the file, as in {reading.line('relu')} or "
                f"{reading.line('tanh')}"
            )
        ending = ending or ("tanh" if "action_scale" in extras else "linear" if is_ppo else None)
        last = (acting or judging)[-1]
        self.has_ending = ending or "squash" in reading.words or _ends_with(last, state_dicts)
        # The ending settles what the outputs mean, unless the user has declared that too.
        if not {*UNITS, "logits", "probabilities"} & {*reading.words}:
            if not isinstance(player.actions, BoxActions):
                reading.words.append("probabilities" if ending == "sigmoid" else "logits")
            elif ending:
                reading.words.append("native")
        chains = {"action": acting, "value": judging}
        stack = Stack(layers, chains, extras, activation or "relu", ending or "linear")
        super().__init__(stack, reading, player)

    def policy(self, member: Member) -> Function:
        actions, line = self.player.actions, self.reading.line
        if isinstance(actions, BoxActions) and actions.space.is_bounded() and not self.has_ending:
            meanings = {
                "linear": "if nothing does",
                "tanh": "for a tanh",
                "squash": "for a tanh that is stretched to the action's bounds",
                "sigmoid": "for a sigmoid",
            }
            lines = "".join(f"\n  {line(*self.unsaid, word)}  {m}" for word, m in meanings.items())
            raise UserError(f"weights don't say what follows their last layer. Write{lines}")
        return super().policy(member)


load = Weights


def _spelled(words: Sequence[str]) -> tuple[str | None, str | None]:
    """The activation between the layers, and what follows the last."""
    spelled = [word for word in words if word in ACTIVATIONS or word in ENDINGS]
    activation = spelled.pop(0) if spelled and spelled[0] in ACTIVATIONS else None
    if spelled[1:] or not set(spelled) <= ENDINGS.keys():
        raise UserError(f"after the activation comes one of {', '.join(ENDINGS)} and squash")
    return activation, next(iter(spelled), None)


def _ends_with(layer: str, state_dicts: dict[str, list[str]]) -> bool:
    """Whether the file shows that nothing follows this layer, as in a `Sequential` that it ends."""
    place, _, number = layer.rpartition(".")
    return layer in state_dicts or (number.isdigit() and state_dicts.get(place, [])[-1:] == [layer])


class Stack(nn.Module):
    """An actor's layers and any critic's, which may begin with the same ones."""

    def __init__(
        self,
        layers: dict[str, nn.Module],
        chains: dict[str, list[str]],
        rest: Entries,
        activation: str,
        ending: str,
    ) -> None:
        super().__init__()
        self.layers, self.chains, self.rest = layers, chains, rest
        self.activation, self.ending = ACTIVATIONS[activation](), ENDINGS[ending]()

    def forward(self, inputs: torch.Tensor, state: Any) -> tuple[Entries, Entries | None]:
        rest, inputs, outputs, after = self.rest, inputs.flatten(1), {}, {}
        if "mean" in rest:
            size, clip = len(rest["mean"]), rest.get("clip", np.inf)
            scaled = ((inputs[:, :size] - rest["mean"]) / rest["std"]).clip(-clip, clip)
            inputs = torch.hstack([scaled, inputs[:, size:]])
        for output, chain in self.chains.items():
            hidden = inputs
            for name in chain:
                if isinstance(layer := self.layers[name], nn.GRUCell):
                    hidden = outputs[output] = after[name] = layer(hidden, state and state[name])
                else:
                    outputs[output] = layer(hidden)
                    hidden = self.activation(outputs[output])
        if "atoms" in rest:  # C51 gives each action's distribution over these returns
            chances = outputs["action"].reshape(len(inputs), -1, len(rest["atoms"])).softmax(dim=2)
            outputs["action"] = chances @ rest["atoms"]
        if "action" in outputs:
            ended = self.ending(outputs["action"])
            outputs["action"] = ended * rest.get("action_scale", 1) + rest.get("action_bias", 0)
        if "log_std" in rest and isinstance(self.ending, nn.Identity):
            outputs["log_std"] = rest["log_std"].expand(len(inputs), -1)
        return outputs, after or None


def _read(path: Path) -> tuple[Entries, dict[str, list[str]]]:
    """All that a file holds, and the submodules that each `state_dict` in it lists."""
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
            "it is damaged, or could run code and so isn't loaded. That holds for a pickled or "
            "TorchScript module, a NumPy array, and any file from before torch 1.6. Save "
            "`module.state_dict()` and tensors, or load it in a file of your own and name that, as "
            "in agents.py:network"
        ) from None
    state_dicts: dict[str, list[str]] = {}

    def walk(place: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, list | tuple) and not all(isinstance(n, int | float) for n in value):
            value = dict(enumerate(value))
        if not isinstance(value, Mapping):
            yield place, value
            return
        if any(torch.is_tensor(v) and str(k).endswith("weight") for k, v in value.items()):
            modules = getattr(value, "_metadata", ["?"])
            state_dicts[place] = [f"{place}.{module}".strip(".") for module in modules]
        for key, inner in value.items():
            yield from walk(f"{place}.{key}".lstrip("."), inner)

    return dict(walk("", saved)), state_dicts


def _layers(entries: Entries) -> tuple[dict[str, nn.Module], Entries]:
    """The layers by their paths, and all other entries."""
    layers, rest = {}, dict(entries)
    for key, weight in entries.items():
        name, _, last = key.rpartition(".")
        if not (torch.is_tensor(weight) and weight.ndim == 2):
            continue
        if last == "weight":
            biased = key.removesuffix("weight") + "bias" in entries
            layer: nn.Module = nn.Linear(weight.shape[1], len(weight), biased)
        elif last == "weight_hh" and len(weight) == 3 * weight.shape[1]:
            layer = nn.GRUCell(entries[key.removesuffix("hh") + "ih"].shape[1], weight.shape[1])
        else:
            continue
        layer.load_state_dict({k: rest.pop(f"{name}.{k}".lstrip(".")) for k in layer.state_dict()})
        layers[name] = layer
    if not layers:
        raise UserError(f"it has no linear layer. {OWN_FILE}")
    return layers, rest


def _needed_entries(
    entries: Entries, state_dicts: list[str], reading: Reading, player: Player
) -> Entries:
    """The entries without those that serve only training, or that the user has set aside."""
    ignored = [name.strip() for name in reading.names.get("ignore", "").split(",") if name]
    part, inputs = reading.names.get("part", ""), width(player.observations) or 0
    if _shapes(entries) and not _shapes(entries, part):
        raise UserError(f"it has no part {part!r}; its layers are {', '.join(_shapes(entries))}")

    def is_needed(key: str, value: Any) -> bool:
        in_network = torch.is_tensor(value) and _is_under(key, state_dicts)
        if value is None or _is_under(key, ignored):
            return False
        if part and in_network and (re.search("weight|bias$", key) or "" not in state_dicts):
            return _is_under(key, [part])
        if STATISTIC.fullmatch(key) or CLIP.search(key) or SCALING.search(key):
            return True
        if not (in_network or OPTIMISER.search(key)) and _has_floats(value, inputs):
            return True  # under any name, it may scale the observations
        return not (UNUSED.search(key) or (TRAINING.search(key) and not in_network))

    return {key: value for key, value in entries.items() if is_needed(key, value)}


def _without_teammates(entries: Entries, player: Player) -> Entries:
    """If there is a network for each agent, under its name or its number, drop the others'."""
    shapes, inputs = _shapes(entries), width(player.observations) or 0
    for names in ([*map(str, player.team)], [*map(str, range(len(player.team)))]):
        pattern = re.compile(rf"(?:^|[._])({'|'.join(map(re.escape, names))})\.")
        owners = {key: found[1] for key in entries if (found := pattern.search(key))}
        me = names[player.team.index(player.key)]
        own = [shape for key, shape in shapes.items() if owners.get(key) == me]
        # A number may also be a layer's, in a `Sequential`. An agent's has a whole network.
        whole = own and own[0][1] - inputs in (0, len(names))
        whole = whole and any(rows == player.actions.outputs for rows, _ in own)
        everyone = {owners.get(key) for key in shapes if not CRITIC.search(key)} == set(names)
        if whole and everyone:
            return {key: value for key, value in entries.items() if owners.get(key, me) == me}
    return entries


def _with_one_actor(
    entries: Entries, state_dicts: list[str], reading: Reading, player: Player
) -> Entries:
    """Drop the Q networks that follow an actor, and refuse several actors."""
    # A Q network takes an action beside the observation, and gives one number.
    q_inputs = (width(player.observations) or 0) + len(player.actions.ends)
    actors: list[str] = []
    for place in state_dicts:
        shapes = [*_shapes(entries, place).values()]
        if shapes and actors and (shapes[0][1], shapes[-1][0]) == (q_inputs, 1):
            entries = {key: v for key, v in entries.items() if not _is_under(key, [place])}
        elif shapes and not CRITIC.search(place):
            actors.append(place)
    if len(actors) > 1:
        raise UserError(
            f"it holds several networks: {', '.join(actors)}. Say for each seat which one plays, "
            f"as in {reading.line(f'part={actors[0]}')}"
        )
    return entries


def _shapes(entries: Entries, place: str = "") -> dict[str, Any]:
    """(outputs, inputs) of each matrix of weights under `place`."""
    found = ((k, v) for k, v in entries.items() if torch.is_tensor(v) and _is_under(k, [place]))
    return {key: value.shape for key, value in found if "weight" in key and value.ndim == 2}


def _has_floats(value: Any, count: int) -> bool:
    numbers = np.asarray(value.tolist() if torch.is_tensor(value) else value)
    return numbers.dtype.kind == "f" and numbers.shape in ((count,), (1, count), (2, count))


def _is_under(key: str, places: Sequence[str]) -> bool:
    return any(not place or f"{key}.".startswith(f"{place}.") for place in places)


def _chains(
    layers: dict[str, nn.Module], reading: Reading, player: Player
) -> tuple[list[str], list[str]]:
    """The names of the actor's layers, and of the critic's."""
    inputs = (width(player.observations) or 0) + len(player.team) * ("seat_id" in reading.words)

    def misfit(chain: Sequence[str]) -> str:
        gets = inputs
        for number, name in enumerate(chain):
            takes, gives = _sizes(layers[name])
            fault = f"layer {number + 1} takes {takes} inputs but gets {gets}"
            if takes != gets and not number:
                return fault + hint_at_seat_id(takes, gets, reading, player)
            if takes != gets:
                return (
                    f"{fault}: {name!r} doesn't follow {chain[number - 1]!r} in one stack. If the "
                    f"file holds several networks, write {reading.line('part=NAME')}. {OWN_FILE}"
                )
            gets = gives
        return ""

    judging = [name for name in layers if CRITIC.search(name)]
    judging = judging if judging and _sizes(layers[judging[-1]])[1] == 1 else []
    acting = [name for name in layers if name not in judging and not LOG_STD.search(name)]
    if fault := misfit(acting or judging):
        raise UserError(fault)
    shared = [*takewhile(lambda name: name in acting and not ACTOR.search(name), layers)]
    # A dueling network's value stream has no actor beside it, and is no critic.
    paired = not acting or any(map(ACTOR.search, acting)) or not misfit(judging)
    fitting = (chain for chain in (judging, shared + judging) if not misfit(chain))
    return acting, next(fitting, []) if judging and paired else []


def _sizes(layer: Any) -> tuple[int, int]:
    if isinstance(layer, nn.GRUCell):
        return layer.input_size, layer.hidden_size
    return layer.in_features, layer.out_features


def _extras(rest: Entries, size: int | None, reading: Reading) -> Entries:
    """What the actor uses beside its layers. An entry that has no known use is refused."""
    extras: Entries = {}
    unknown = []
    normalises = any(map(STATISTIC.fullmatch, rest))
    for key, value in rest.items():
        if value is normalises and SCALING.search(key):  # a flag that agrees with the file
            continue
        name = key.rpartition(".")[2]
        numbers = torch.as_tensor(value if not isinstance(value, str) else []).float().ravel()
        statistic = len(numbers) == size and STATISTIC.fullmatch(key)
        if name in ("atoms", "action_scale", "action_bias"):
            use = name
        elif LOG_STD.search(key):
            use = "log_std"
        elif statistic:
            use = "mean" if statistic[1].lower() == "mean" else "std"
            # The epsilon is that of Gymnasium, Stable-Baselines3 and CleanRL.
            numbers = (numbers + 1e-8).sqrt() if statistic[1].lower() == "var" else numbers
        elif CLIP.search(key):
            use = "clip"
        else:
            use = ""
        if not use or use in extras:
            unknown.append(key)
        extras[use] = numbers
    if ("mean" in extras) != ("std" in extras):
        unknown += filter(STATISTIC.fullmatch, rest)
    if unknown:
        unknown = [*dict.fromkeys(unknown)]
        names = ",".join(filter(None, [reading.names.get("ignore"), *unknown]))
        raise UserError(
            f"it also holds {', '.join(map(repr, unknown))}, which may affect its actions. If not, "
            f"write {reading.line(f'ignore={names}')}. {OWN_FILE}"
        )
    if clip := reading.names.get("clip"):
        if not ("mean" in extras and re.fullmatch(r"\d+\.?\d*", clip)):
            raise UserError(f"clip={clip} needs a number, and statistics in the file")
        extras["clip"] = float(clip)
    return extras
