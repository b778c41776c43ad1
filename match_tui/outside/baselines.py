"""Stable-Baselines3 models: their policy, their own critic, and their `VecNormalize` statistics."""

import json
import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import stable_baselines3
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecNormalize

from match_tui.core.arrays import Array, Floats
from match_tui.core.errors import UserError
from match_tui.outside.functions import Batched
from match_tui.outside.observations import MASK, stack, width
from match_tui.outside.roles import Role

# A checkpoint doesn't name its algorithm. Each has a setting that those after it lack.
ALGORITHMS = {
    "clip_range": "PPO",
    "gae_lambda": "A2C",
    "exploration_fraction": "DQN",
    "target_entropy": "SAC",
    "policy_delay": "TD3",
}
# What only training needs. Schedules are pickled functions, which break between Python versions.
UNUSED = {"buffer_size": 1, "learning_rate": 0.0, "lr_schedule": None, "clip_range": 0.0}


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
        checkpoint = cls(model.policy, role, model.gamma, statistics, part)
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
    def own_critic(self) -> Batched:
        """Always V. A policy that is greedy on its Q would find every command worse by that Q."""
        return Batched(self._value)

    @torch.no_grad()
    def _act(self, observations: Any, mask: Any) -> Any:
        network = self.network
        if mask is None or isinstance(self.role.actions.space, spaces.Box):
            return network.predict(self._normalised(observations), deterministic=True)[0]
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
        scaled = torch.as_tensor(network.scale_action(action), device=network.device).float()
        return torch.cat(network.critic(seen, scaled.flatten(1)), dim=1).amin(dim=1).cpu().numpy()

    def _normalised(self, observations: Any) -> Any:
        observations = observations if self.part is None else observations[self.part]
        return self.statistics.normalize_obs(observations) if self.statistics else observations

    def _tensor(self, observations: Any) -> Any:
        return self.network.obs_to_tensor(self._normalised(observations))[0]


def load_checkpoint(path: Path, statistics: Path | None, role: Role) -> Checkpoint:
    """Both files are pickles, and can run code."""
    try:
        with zipfile.ZipFile(path) as archive:
            saved = json.loads(archive.read("data"))
        algorithm = next(name for key, name in ALGORITHMS.items() if key in saved)
    except (zipfile.BadZipFile, KeyError, ValueError, StopIteration):
        known = ", ".join(ALGORITHMS.values())
        raise UserError(f"it isn't a Stable-Baselines3 checkpoint of {known}") from None
    if "sb3_contrib" in saved.get("policy_class", {}).get("__module__", ""):
        raise UserError(
            "it is from sb3-contrib; load it in a file of your own, and name its `predict`, as in "
            "agents.py:model.predict"
        )
    model = getattr(stable_baselines3, algorithm).load(path, device="cpu", custom_objects=UNUSED)
    return Checkpoint.of(model, role, _load_statistics(statistics) if statistics else None)


def _trained_part(trained: Any, offered: Any) -> tuple[str | None, Any]:
    """A key and its space, where a dict holds just a mask and what the model was trained on."""
    masked = isinstance(offered, spaces.Dict) and MASK in offered.spaces and len(offered) == 2
    if not masked or isinstance(trained, spaces.Dict):
        return None, offered
    (key,) = set(offered.spaces) - {MASK}
    return key, offered[key]


def _size(space: Any) -> str:
    return f"a {type(space).__name__} of {width(space)} numbers"


def _load_statistics(path: Path) -> VecNormalize:
    statistics = pickle.loads(path.read_bytes())
    if not isinstance(statistics, VecNormalize):
        raise UserError(f"{path.name!r} doesn't hold VecNormalize statistics")
    # Saving drops these two, and pickling for a worker would miss them.
    statistics.class_attributes, statistics.returns = {}, np.zeros(0)
    return statistics
