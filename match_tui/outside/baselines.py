"""Stable-Baselines3 models: their policy, their own critic, and their `VecNormalize` statistics."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecNormalize

from match_tui.core.arrays import Array, Floats
from match_tui.core.errors import UserError
from match_tui.outside.baselines_file import load_model, load_statistics
from match_tui.outside.functions import Batched
from match_tui.outside.observations import MASK, stack, width
from match_tui.outside.roles import Role
from match_tui.outside.zoo import ZooRun


@dataclass(frozen=True)
class Checkpoint:
    """Acts as `predict(deterministic=True)` does, but never against a mask."""

    network: Any
    role: Role
    discount: float
    statistics: VecNormalize | None
    part: str | None  # of a dict observation, if that part is all that it was trained on

    @classmethod
    def of(cls, model: Any, role: Role, statistics: VecNormalize | None = None) -> "Checkpoint":
        statistics = statistics or model.get_vec_normalize_env()
        # Only `VecNormalize` makes an on-policy algorithm keep its raw observations.
        normalised = hasattr(model, "gae_lambda") and model._last_original_obs is not None
        if normalised and statistics is None:
            raise UserError(
                "it was trained under VecNormalize, so it needs those statistics; write their "
                "file after it, as in model.zip:vecnormalize.pkl"
            )
        if model.action_space != role.actions.space:
            raise UserError(f"it acts in {model.action_space}, not in {role.actions.space}")
        model.policy.set_training_mode(False)
        part, seen = _trained_part(model.observation_space, role.observations)
        if statistics and _size(statistics.observation_space) != _size(seen):
            raise UserError(
                f"its statistics are for {_size(statistics.observation_space)}, not {_size(seen)}"
            )
        checkpoint = cls(model.policy, role, getattr(model, "gamma", 0.99), statistics, part)
        # Sizes rather than spaces, since it may see an image with its axes in another order.
        if _size(model.observation_space) != _size(seen):
            raise UserError(
                f"it sees {_size(model.observation_space)}, not {_size(seen)}. If it was trained "
                "through wrappers, name a function that makes the environment with them"
            )
        checkpoint._tensor(stack([role.observations.sample()] * 2))
        return checkpoint

    @property
    def reward_scale(self) -> float:
        """What rewards were multiplied by in training."""
        if self.statistics is None or not self.statistics.norm_reward:
            return 1.0
        return float(1 / np.sqrt(self.statistics.ret_rms.var + self.statistics.epsilon))

    @property
    def policy(self) -> Batched:
        return Batched(self._act)

    @property
    def critic(self) -> Batched:
        return Batched(self._value if hasattr(self.network, "predict_values") else self._worth)

    @property
    def own_critic(self) -> Batched | None:
        """Always V. A policy that is greedy on its Q would find every command worse by that Q."""
        return (
            None
            if hasattr(self.network, "action_net") and not hasattr(self.network, "value_net")
            else Batched(self._value)
        )

    @torch.no_grad()
    def _act(self, observations: Any, mask: Any) -> Any:
        network = self.network
        if mask is None or isinstance(self.role.actions.space, spaces.Box):
            actions = network.predict(self._normalised(observations), deterministic=True)[0]
            space = self.role.actions.space
            return actions.clip(space.low, space.high) if isinstance(space, spaces.Box) else actions
        if hasattr(network, "q_net"):
            scores = network.q_net(self._tensor(observations))
        else:
            parts = network.get_distribution(self._tensor(observations)).distribution
            parts = parts if isinstance(parts, list) else [parts]
            scores = torch.cat([part.logits for part in parts], dim=1)
        return self.role.actions.from_network(scores.cpu().numpy(), mask)

    @torch.no_grad()
    def _value(self, observations: Any, mask: Any) -> Floats:
        if not hasattr(self.network, "predict_values"):
            return self._worth(observations, np.asarray(self._act(observations, mask)))
        return self.network.predict_values(self._tensor(observations)).cpu().numpy().ravel()

    @torch.no_grad()
    def _worth(self, observations: Any, action: Array) -> Floats:
        """Q: DQN's own, or the lesser of the twin critics of SAC and TD3."""
        network, seen = self.network, self._tensor(observations)
        if hasattr(network, "q_net"):
            return network.q_net(seen).cpu().numpy()[np.arange(len(action)), action]
        if hasattr(network, "quantile_net"):
            return network.quantile_net(seen).mean(dim=1).numpy()[np.arange(len(action)), action]
        scaled = torch.as_tensor(network.scale_action(action), device=network.device).float()
        values = network.critic(seen, scaled.flatten(1))
        if torch.is_tensor(values):
            return values.mean(dim=(1, 2)).cpu().numpy()
        return torch.cat(values, dim=1).amin(dim=1).cpu().numpy()

    def _normalised(self, observations: Any) -> Any:
        observations = observations if self.part is None else observations[self.part]
        return self.statistics.normalize_obs(observations) if self.statistics else observations

    def _tensor(self, observations: Any) -> Any:
        return self.network.obs_to_tensor(self._normalised(observations))[0]


def load_checkpoint(path: Path, statistics: Path | None, role: Role) -> Checkpoint:
    if statistics is None and (run := ZooRun.at(path.parent)):
        statistics = run.statistics()
    model, _ = load_model(path)
    return Checkpoint.of(model, role, load_statistics(statistics) if statistics else None)


def _trained_part(trained: Any, offered: Any) -> tuple[str | None, Any]:
    """A key and its space, where a dict holds just a mask and what the model was trained on."""
    masked = isinstance(offered, spaces.Dict) and MASK in offered.spaces and len(offered) == 2
    if not masked or isinstance(trained, spaces.Dict):
        return None, offered
    (key,) = set(offered.spaces) - {MASK}
    return key, offered[key]


def _size(space: Any) -> str:
    return f"a {type(space).__name__} of {width(space)} numbers"
