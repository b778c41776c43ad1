"""Stable-Baselines3 and sb3-contrib models, with their own critic and their statistics."""

import json
import pickle
import sys
import warnings
import zipfile
from base64 import b64decode
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from inspect import signature
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import stable_baselines3  # noqa: F401  (if both are missing, installing it brings torch too)
import torch
from gymnasium import spaces
from numpy.random import Generator
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecNormalize, VecTransposeImage

from match_tui.core.arrays import Array, Floats
from match_tui.core.errors import UserError
from match_tui.outside.actions import FAR
from match_tui.outside.batches import Values, map_leaves
from match_tui.outside.guard import draw_seed, seeded
from match_tui.outside.member import Member
from match_tui.outside.networks import sampled
from match_tui.outside.observations import MASK, Observations, Player, Undeclared
from match_tui.outside.policies import Function
from match_tui.outside.zoo import ZooRun

# One algorithm for each kind of policy: PPO also loads A2C and TRPO, and TD3 loads DDPG.
ALGORITHMS = {
    "stable_baselines3": ("PPO", "DQN", "SAC", "TD3"),
    "sb3_contrib": ("MaskablePPO", "RecurrentPPO", "QRDQN", "TQC", "CrossQ", "ARS"),
}
# What only training needs. Buffers are large, and schedules break between Python versions.
UNUSED: dict[str, Any] = {
    **dict.fromkeys(("buffer_size", "n_steps", "n_envs"), 1),
    **dict.fromkeys(("learning_rate", "clip_range", "delta_std"), 0.0),
    **dict.fromkeys(("lr_schedule", "exploration_schedule", "delta_std_schedule", "clip_range_vf")),
    **dict.fromkeys(("replay_buffer_class", "rollout_buffer_class", "action_noise", "seed", "env")),
    "replay_buffer_kwargs": {},
    "rollout_buffer_kwargs": {},
    "optimize_memory_usage": False,
}


def load_model(path: Path) -> tuple[Any, bool]:
    """The model, and whether it was trained in Gym, before there was Gymnasium."""
    try:
        with zipfile.ZipFile(path) as archive:
            saved = json.loads(archive.read("data"))
        pickles = {
            key: b64decode(saved[key][":serialized:"])
            for key in ("policy_class", "observation_space", "action_space")
        }
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError):
        raise UserError("it is damaged, or isn't a Stable-Baselines3 checkpoint") from None
    with warnings.catch_warnings(action="ignore"):  # they are about training on from an old file
        parts = {key: _Unpickler(BytesIO(data)).load() for key, data in pickles.items()}
        algorithm = _algorithm(parts["policy_class"])
        model = algorithm.load(path, device="cpu", custom_objects=UNUSED | parts)
    return model, "'gym." in saved["observation_space"][":type:"]


def load_statistics(path: Path) -> VecNormalize:
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            statistics = _Unpickler(file).load()
    except (pickle.UnpicklingError, EOFError):
        statistics = None
    if not isinstance(statistics, VecNormalize):
        raise UserError(f"{path.name!r} doesn't hold VecNormalize statistics")
    # Saving drops these two, and pickling for a worker would miss them.
    statistics.class_attributes, statistics.returns = {}, np.zeros(0)
    return statistics


class _Unpickler(pickle.Unpickler):
    """Reads Gym's spaces as Gymnasium's, which still knows their old forms."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("gym.spaces"):
            module = "gymnasium.spaces"
        return super().find_class(module, name)


def _algorithm(policy: type) -> Any:
    """A checkpoint names only its policy's class, which has imported sb3-contrib if it needs it."""
    known = [
        getattr(sys.modules[package], name)
        for package, names in ALGORITHMS.items()
        for name in names
        if package in sys.modules
    ]
    by_policy = {kind: each for each in known for kind in each.policy_aliases.values()}
    for kind in policy.__mro__:
        if kind in by_policy:
            return by_policy[kind]
    raise UserError(
        f"its policy, {policy.__module__}.{policy.__name__}, is of no algorithm of "
        "Stable-Baselines3 or sb3-contrib; load it in a file of your own, and name a function"
    )


WRAPPERS = (
    "If it was trained through wrappers, name a function that makes the environment with them"
)


def check_observations(
    model: Any, offered: Any, statistics: Any, checked: bool, from_gym: bool
) -> None:
    """Unless it is `checked`, other bounds and missing statistics pass."""
    trained = model.observation_space
    if not _fits(trained, offered, lambda trained, offered: True):
        raise UserError(f"it sees {_shown(trained)}, not {_shown(offered)}. {WRAPPERS}")
    if statistics and statistics.norm_obs:
        _check_statistics(statistics.obs_rms, offered)
    elif checked and not statistics and _was_normalised(model):
        raise UserError(
            "it was trained under VecNormalize, so it needs those statistics; write their "
            "file after it, as in model.zip:vecnormalize.pkl. If the environment normalises as in "
            "training, write model.zip:unchecked"
        )

    def same_bounds(trained: spaces.Box, offered: spaces.Box) -> bool:
        # Gym left open many bounds that Gymnasium states, and VecNormalize gives images its own.
        if isinstance(offered, Undeclared) or (statistics and is_image_space(offered)):
            return True
        ours, theirs = (np.clip([box.low, box.high], -FAR, FAR) for box in (offered, trained))
        return bool((np.isclose(ours, theirs) | from_gym & (np.abs(theirs) >= FAR / 2)).all())

    if checked and not _fits(trained, offered, same_bounds):
        raise UserError(
            f"it was trained on observations with other bounds: {trained}, not {offered}. "
            f"{WRAPPERS}. If only the declared bounds differ, name its file as model.zip:unchecked"
        )


def _fits(trained: Any, offered: Any, boxes_fit: Callable[[Any, Any], bool]) -> bool:
    if isinstance(trained, spaces.Dict) and isinstance(offered, spaces.Dict):
        same_keys = set(trained) == set(offered)
        return same_keys and all(_fits(trained[key], offered[key], boxes_fit) for key in trained)
    if not (isinstance(trained, spaces.Box) and isinstance(offered, spaces.Box)):
        return bool(trained == offered)
    if trained.shape != offered.shape and is_image_space(offered):
        offered = VecTransposeImage.transpose_space(offered)
    return trained.shape == offered.shape and boxes_fit(trained, offered)


def _shown(space: Any) -> str:
    if isinstance(space, spaces.Dict):
        return "a Dict of " + ", ".join(f"{key} ({_shown(part)})" for key, part in space.items())
    if isinstance(space, spaces.Box):
        return f"a Box of shape {space.shape}"
    return str(space) if type(space).__module__.startswith("gymnasium") else type(space).__name__


def _check_statistics(moments: Any, space: Any) -> None:
    if isinstance(moments, dict) and isinstance(space, spaces.Dict) and set(moments) <= set(space):
        for key, own in moments.items():
            _check_statistics(own, space[key])
    elif isinstance(moments, dict) or moments.mean.shape != space.shape:
        keyed = isinstance(moments, dict)
        made_for = f"keys {', '.join(moments)}" if keyed else f"shape {moments.mean.shape}"
        raise UserError(f"its statistics are for the {made_for}, not for {_shown(space)}")


def _was_normalised(model: Any) -> bool:
    """Only `VecNormalize` makes an on-policy algorithm keep its raw observations.

    An off-policy one always does, so it shows only where normalising has left the space.
    """
    raw, space = getattr(model, "_last_original_obs", None), model.observation_space
    if raw is None or not isinstance(model, OffPolicyAlgorithm):
        return raw is not None
    if not isinstance(space, spaces.Box) or model._last_obs is None or raw.shape[1:] != space.shape:
        return False
    before, after = (
        np.maximum(space.low - x, x - space.high).max() for x in (raw, model._last_obs)
    )
    return bool(before <= 0 and after > 0.1)


def load(path: Path, extras: Sequence[str], player: Player) -> "Checkpoint":
    files = [Path(extra) for extra in extras if extra.lower() != "unchecked"]
    if len(files) > 1 or not all(map(Path.is_file, files)):
        raise UserError(f"there is no file of statistics {str(files[-1])!r}")
    run = ZooRun.at(path.parent)
    file = files[0] if files else run and run.statistics()
    model, from_gym = load_model(path)
    statistics, checked = load_statistics(file) if file else None, len(files) == len(extras)
    return take(model, player, statistics, checked, from_gym)


def take(
    model: Any, player: Player, statistics: Any = None, checked: bool = True, from_gym: bool = False
) -> "Checkpoint":
    """`model` is an algorithm, or just its policy."""
    if hasattr(model, "get_vec_normalize_env"):
        statistics = statistics or model.get_vec_normalize_env()
    if model.action_space != player.actions.space:
        raise UserError(f"it acts in {model.action_space}, not in {player.actions.space}")
    part, offered = _trained_part(model.observation_space, player.observations)
    check_observations(model, offered, statistics, checked, from_gym)
    network = getattr(model, "policy", model)
    network.set_training_mode(False)
    scaled = statistics and statistics.norm_reward
    scale = float((statistics.ret_rms.var + statistics.epsilon) ** -0.5) if scaled else 1.0
    units = (model.gamma, scale) if hasattr(model, "gamma") else None
    explore = getattr(model, "exploration_rate", 0.0)
    return Checkpoint(network, player, part, offered, statistics, units, explore)


@dataclass(frozen=True)
class Checkpoint:
    network: Any
    player: Player
    part: str | None  # of a dict observation, if that part is all that it was trained on
    space: Any  # of that part
    statistics: VecNormalize | None
    units: tuple[float, float] | None
    exploration_rate: float

    @property
    def recurrent(self) -> bool:
        return hasattr(self.network, "lstm_actor")

    @property
    def has_value(self) -> bool:
        return hasattr(self.network, "predict_values")

    @property
    def scorer(self) -> Any:
        """The network that gives each action's Q, in DQN and QR-DQN."""
        return getattr(self.network, "q_net", None) or getattr(self.network, "quantile_net", None)

    @property
    def must_keep_to_mask(self) -> bool:
        """Where its library couldn't evaluate it, there is no score of its own to match."""
        return self.part is not None or not self.player.alone

    def policy(self, member: Member) -> "Predict":
        return Predict(self, member.sample, member.keep_to_mask or self.must_keep_to_mask)

    def critic(self, own: bool) -> Function | None:
        """Its own is always V: a policy that is greedy on its Q finds every command worse by it."""
        if self.has_value or self.scorer or hasattr(self.network, "critic"):
            return OwnCritic(self, takes_action=not (own or self.has_value))
        if not own:
            raise UserError("it has no critic")
        return None

    def inputs(self, seen: Observations) -> Any:
        """As its own vector environment would have them."""
        values = seen.values if self.part is None else seen.values.part(self.part)
        inputs = _cast(self.space, values)
        return self.statistics.normalize_obs(inputs) if self.statistics else inputs

    def tensor(self, seen: Observations) -> Any:
        return self.network.obs_to_tensor(self.inputs(seen))[0]

    def action_values(self, inputs: Any) -> Floats:
        values = self.scorer(inputs)
        return (values.mean(dim=1) if values.ndim == 3 else values).cpu().numpy()


class Predict(Function):
    """The library's own `predict`."""

    def __init__(self, checkpoint: Checkpoint, sample: bool, keep_to_mask: bool) -> None:
        self.checkpoint, self.sample = checkpoint, sample
        self.remembers = checkpoint.recurrent
        self.maskable = "action_masks" in signature(checkpoint.network.predict).parameters
        self.ignores_mask = self.maskable or not keep_to_mask
        self.pure = not (sample or self.remembers)

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Array, Any]:
        checkpoint, space = self.checkpoint, self.checkpoint.player.actions
        if self.maskable and seen.allowed is None:
            raise UserError(
                "it was trained with action masks, but the environment gives none: it has no "
                '`action_masks()` method, and no "action_mask" in its observation or its info'
            )
        masks = {"action_masks": seen.allowed} if self.maskable else {}
        state, seed = state and _swap_axes(state), draw_seed(rng)
        with seeded(seed) if self.sample else nullcontext():
            actions, after = checkpoint.network.predict(
                checkpoint.inputs(seen), state, deterministic=not self.sample, **masks
            )
        if self.sample and checkpoint.scorer:  # DQN's own would explore in all episodes at once
            explores = rng.random(len(seen)) < checkpoint.exploration_rate
            actions = np.where(explores, space.random(rng, None, len(seen)), actions)
        if not self.ignores_mask and seen.allowed is not None:
            actions = space.plain(actions)
            if not (legal := space.allows(actions, seen.allowed)).all():
                scores = self._scores(seen, state)
                scores = sampled(scores, space, rng) if self.sample else scores
                actions[~legal] = space.plain(space.best(scores, seen.allowed))[~legal]
        return actions, after and _swap_axes(after)

    @torch.no_grad()
    def _scores(self, seen: Observations, state: Any) -> Floats:
        checkpoint, network = self.checkpoint, self.checkpoint.network
        inputs = checkpoint.tensor(seen)
        if checkpoint.scorer:
            return checkpoint.action_values(inputs)
        if not checkpoint.has_value:  # ARS
            features = network.extract_features(inputs, network.features_extractor)
            return network.action_net(features).cpu().numpy()
        if checkpoint.recurrent:
            found, _ = network.get_distribution(inputs, *_lstm_inputs(network, state, len(seen)))
        else:
            found = network.get_distribution(inputs)
        parts = found.distribution if isinstance(found.distribution, list) else [found.distribution]
        return torch.cat([part.logits for part in parts], dim=1).cpu().numpy()


class OwnCritic(Function):
    """V; or Q, of the action given or else of its own."""

    def __init__(self, checkpoint: Checkpoint, takes_action: bool) -> None:
        self.checkpoint, self.takes_action = checkpoint, takes_action
        self.remembers = checkpoint.recurrent

    @torch.no_grad()
    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Floats, Any]:
        checkpoint, network, action = self.checkpoint, self.checkpoint.network, more.get("action")
        inputs = checkpoint.tensor(seen)
        if checkpoint.recurrent:
            # `predict_values` drops the next state, so that is taken from its LSTM, if it uses one.
            state, starts = _lstm_inputs(network, state and _swap_axes(state), len(seen))
            lstm, states = network.lstm_critic or network.lstm_actor, [state]
            with lstm.register_forward_hook(lambda lstm, inputs, out: states.append(out[1])):
                values = network.predict_values(inputs, state, starts)
            return values.cpu().numpy(), _swap_axes([part.cpu().numpy() for part in states[-1]])
        if checkpoint.has_value:
            return network.predict_values(inputs).cpu().numpy(), None
        if checkpoint.scorer:
            values = checkpoint.action_values(inputs)
            if action is not None:
                return values[np.arange(len(values)), action], None
            if seen.allowed is not None and checkpoint.must_keep_to_mask:
                barred = ~seen.allowed & seen.allowed.any(axis=1, keepdims=True)
                values = np.where(barred, -np.inf, values)
            return values.max(axis=1), None
        if action is None:
            scaled = network._predict(inputs, deterministic=True)
        else:
            scaled = torch.as_tensor(network.scale_action(np.asarray(action))).to(network.device)
        values = network.critic(inputs, scaled.float().reshape(len(seen), -1))
        # TQC's actor maximises the mean of its quantiles; the others', the lesser of two critics.
        worth = values.mean(dim=(1, 2)) if torch.is_tensor(values) else torch.cat(values, 1).amin(1)
        return worth.cpu().numpy(), None


def _swap_axes(state: Any) -> Any:
    """An LSTM has its batch axis second."""
    return map_leaves(lambda array: array.swapaxes(0, 1), state)


def _lstm_inputs(network: Any, state: Any, count: int) -> tuple[Any, torch.Tensor]:
    """Its state as tensors, and that no episode starts anew."""
    layers, _, size = network.lstm_hidden_state_shape
    arrays = state or [np.zeros((layers, count, size), np.float32)] * 2
    tensors = tuple(torch.as_tensor(array, device=network.device).contiguous() for array in arrays)
    return tensors, torch.zeros(count, device=network.device)


def _cast(space: Any, values: Values) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _cast(part, values.part(key)) for key, part in space.items()}
    return np.asarray(values.stacked, space.dtype).reshape(len(values), *space.shape)


def _trained_part(trained: Any, offered: Any) -> tuple[str | None, Any]:
    """A key and its space, where a dict holds just a mask and what the model was trained on."""
    masked = isinstance(offered, spaces.Dict) and MASK in offered.spaces and len(offered) == 2
    if not masked or isinstance(trained, spaces.Dict):
        return None, offered
    (key,) = set(offered.spaces) - {MASK}
    return key, offered[key]
