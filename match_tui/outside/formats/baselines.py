"""Stable-Baselines3 and sb3-contrib models, with their own critic and their statistics."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import stable_baselines3  # noqa: F401  (if both are missing, installing it brings torch too)
import torch
from gymnasium import spaces
from numpy.random import Generator
from stable_baselines3.common.vec_env import VecNormalize

from match_tui.core.arrays import Array, Floats
from match_tui.core.errors import UserError
from match_tui.outside.batches import Values, map_leaves
from match_tui.outside.formats.baselines_checks import check_observations
from match_tui.outside.formats.baselines_file import load_model, load_statistics
from match_tui.outside.formats.network import sampled
from match_tui.outside.formats.zoo import ZooRun
from match_tui.outside.functions import Function
from match_tui.outside.guard import draw_seed, seeded
from match_tui.outside.member import Member
from match_tui.outside.observations import MASK, Observations
from match_tui.outside.views import Player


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
