"""Stable-Baselines3 and sb3-contrib models, with their own critic and their statistics.

Their files are pickles, and can run code.
"""

import json
import pickle
import sys
import warnings
import zipfile
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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
from match_tui.outside.batches import Values, leaves, map_leaves
from match_tui.outside.guard import blamed, parameters
from match_tui.outside.member import Member, Reading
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


# Stable-Baselines3 only warns if it can't unpickle these, and then builds another network.
NEEDED = "policy_class", "policy_kwargs", "observation_space", "action_space"
WRAPPERS = (
    "If it was trained through wrappers, name a function that makes the environment with them"
)


def load(path: Path, reading: Reading, player: Player) -> Checkpoint:
    try:
        with zipfile.ZipFile(path) as archive:
            saved = json.loads(archive.read("data"))
        from_gym = "'gym." in saved["observation_space"][":type:"]
    except zipfile.BadZipFile, KeyError, TypeError, ValueError:
        raise UserError("it is damaged, or isn't a Stable-Baselines3 checkpoint") from None
    parts = {}
    with warnings.catch_warnings(action="ignore"):  # its other warnings concern further training
        for key in (*NEEDED, "_last_obs", "_last_original_obs"):
            if pickled := (saved.get(key) or {}).get(":serialized:"):
                with blamed(f"unpickling its {key}"):
                    parts[key] = _Unpickler(BytesIO(b64decode(pickled))).load()
        algorithm = _algorithm(parts["policy_class"])
        model = algorithm.load(_upgraded(path), device="cpu", custom_objects=UNUSED | parts)
    if (run := ZooRun.at(path.parent)) and not reading.files:
        file = run.statistics()
        reading.files, reading.words = [file] if file else [], [*reading.words, "raw"]
    return take(model, reading, player, from_gym)


def _upgraded(path: Path) -> Path | BytesIO:
    """The checkpoint with its tensors in today's format. The zoo's are from before torch 1.6.

    Reading that old format can run code, but so can the rest of a checkpoint.
    """
    with zipfile.ZipFile(path) as old:
        tensors = [name for name in old.namelist() if name.endswith(".pth")]
        if all(old.open(name).read(2) == b"PK" for name in tensors):
            return path
        with zipfile.ZipFile(upgraded := BytesIO(), "w") as new:
            new.writestr("data", old.read("data"))
            for name in tensors:
                with new.open(name, "w") as file:
                    torch.save(torch.load(BytesIO(old.read(name)), "cpu", weights_only=False), file)
    return upgraded


def take(model: Any, reading: Reading, player: Player, from_gym: bool = False) -> Checkpoint:
    """`model` is an algorithm, or just its policy."""
    reading.expect(["raw", "unchecked", "FILE"])
    if model.action_space != player.actions.space:
        raise UserError(f"it acts in {model.action_space}, not in {player.actions.space}")
    trained, checked = model.observation_space, "unchecked" not in reading.words
    part, offered = _trained_part(trained, player.observations)
    if not _fits(trained, offered, lambda trained, offered: True):
        raise UserError(f"it sees {_shown(trained)}, not {_shown(offered)}. {WRAPPERS}")

    in_training = getattr(model, "env", None) is not None  # so its wrappers are there to see
    statistics: Any = model.get_vec_normalize_env() if in_training else None
    statistics = _load_statistics(reading.files[-1]) if reading.files else statistics
    if statistics and statistics.norm_obs:
        _check_statistics(statistics.obs_rms, offered)
    elif checked and not (statistics or in_training or "raw" in reading.words):
        _check_needs_no_statistics(model, reading)
    if checked and not _fits(trained, offered, partial(_same_bounds, bool(statistics), from_gym)):
        raise UserError(
            f"it was trained on observations with other bounds: {trained}, not {offered}. "
            f"{WRAPPERS}. If only the declared bounds differ, write {reading.line('unchecked')}"
        )

    network = getattr(model, "policy", model)
    network.set_training_mode(False)  # as its own `predict` does; `learn` turns it on again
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
        """Ignoring the mask matches `evaluate_policy`, which can't play in these cases anyway."""
        return self.part is not None or not self.player.alone

    def policy(self, member: Member) -> Predict:
        return Predict(self, member.sample, member.keep_to_mask or self.must_keep_to_mask)

    def critic(self, own: bool) -> Function | None:
        """Its own seat gets V, since a greedy policy's Q rates every command below its action."""
        if self.has_value or self.scorer or hasattr(self.network, "critic"):
            return OwnCritic(self, takes_action=not (own or self.has_value))
        if not own:
            raise UserError("it has no critic")
        return None

    def inputs(self, seen: Observations) -> Any:
        """The observations as it got them in training: cast, stacked and normalised."""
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
        self.maskable = "action_masks" in parameters(checkpoint.network.predict)
        self.ignores_mask = self.maskable or not keep_to_mask
        self.pure, self.uses_globals = not (sample or self.remembers), sample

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
        network, state = checkpoint.network, state and _swap_axes(state)
        if self.sample and getattr(getattr(network, "actor", network), "use_sde", False):
            network.reset_noise(len(seen))  # or gSDE's noise would be the same in every episode
        actions, after = network.predict(
            checkpoint.inputs(seen), state, deterministic=not self.sample, **masks
        )
        if self.sample and checkpoint.scorer:  # DQN's own would explore in all episodes at once
            explores = rng.random(len(seen)) < checkpoint.exploration_rate
            actions = np.where(explores, space.random(rng, None, len(seen)), actions)
        if not self.ignores_mask and seen.allowed is not None:
            actions = space.plain(actions)
            if not (legal := space.allows(actions, seen.allowed)).all():
                scores = self._scores(seen, state)
                scores = scores + rng.gumbel(size=scores.shape) if self.sample else scores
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
    """The checkpoint's V or Q. Given no action, a Q network rates the policy's own."""

    uses_globals = False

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
        q = values.mean(dim=(1, 2)) if torch.is_tensor(values) else torch.cat(values, 1).amin(1)
        return q.cpu().numpy(), None


def _swap_axes(state: Any) -> Any:
    """An LSTM has its batch axis second."""
    return map_leaves(lambda array: array.swapaxes(0, 1), state)


def _lstm_inputs(network: Any, state: Any, count: int) -> tuple[Any, torch.Tensor]:
    """The state as tensors, and `episode_starts`, which is all false."""
    layers, _, size = network.lstm_hidden_state_shape
    arrays = state or [np.zeros((layers, count, size), np.float32)] * 2
    tensors = tuple(torch.as_tensor(array, device=network.device).contiguous() for array in arrays)
    return tensors, torch.zeros(count, device=network.device)


def _cast(space: Any, values: Values) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _cast(part, values.part(key)) for key, part in space.items()}
    return np.asarray(values.stacked, space.dtype).reshape(len(values), *space.shape)


def _load_statistics(path: Path) -> VecNormalize:
    if not path.is_file():
        raise UserError(f"there is no file of statistics {str(path)!r}")
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            statistics = _Unpickler(file).load()
    except pickle.UnpicklingError, EOFError:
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
    """A checkpoint names only its policy's class. Unpickling that has imported its package."""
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


def _same_bounds(normalised: bool, from_gym: bool, trained: Any, offered: Any) -> bool:
    # Gym left open many bounds that Gymnasium states, and VecNormalize gives images its own.
    if isinstance(offered, Undeclared) or (normalised and is_image_space(offered)):
        return True
    ours, theirs = (np.clip([box.low, box.high], -FAR, FAR) for box in (offered, trained))
    # VecFrameStack repeats each bound for every frame, where Gymnasium's stack tiles them.
    size = ours.shape[-1]
    stacks = (ours.reshape(*ours.shape[:-1], n, -1) for n in range(1, size + 1) if not size % n)
    orders = (s.swapaxes(-1, -2).reshape(ours.shape) for s in stacks if (s == s[..., :1, :]).all())
    open_in_gym = from_gym & (np.abs(theirs) >= FAR / 2)
    return any((np.isclose(order, theirs) | open_in_gym).all() for order in orders)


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


def _check_needs_no_statistics(model: Any, reading: Reading) -> None:
    """Refuse a checkpoint that may have been trained on normalised observations.

    It holds its last observation, and may hold the raw one too: on-policy algorithms only under
    `VecNormalize`, and off-policy ones always. Normalising changes every number but 0, so the two
    share a nonzero number only if there was none.
    """
    raw, last = (getattr(model, key, None) for key in ("_last_original_obs", "_last_obs"))
    if raw is None:
        return
    pairs = zip(leaves(raw), leaves(last), strict=True)
    # Loading a checkpoint into an environment forgets the last observation, but not the raw one.
    if last is None or any(
        b.dtype == np.float32 and not ((a == b) & (a != 0)).any() for a, b in pairs
    ):
        known = "may have been" if isinstance(model, OffPolicyAlgorithm) else "was"
        raise UserError(
            f"it {known} trained under VecNormalize, and doesn't show whether its observations "
            f"were normalised. Write\n  {reading.line('vecnormalize.pkl')}  to give the statistics"
            f"\n  {reading.line('raw')}  if it takes observations as the environment gives them"
        )


def _trained_part(trained: Any, offered: Any) -> tuple[str | None, Any]:
    """The key and the space of the part that the model sees, if the rest is only a mask."""
    masked = isinstance(offered, spaces.Dict) and MASK in offered.spaces and len(offered) == 2
    if not masked or isinstance(trained, spaces.Dict):
        return None, offered
    (key,) = set(offered.spaces) - {MASK}
    return key, offered[key]
