"""Opens Stable-Baselines3's files, of any release. They are pickles, and can run code."""

import json
import pickle
import sys
import warnings
import zipfile
from base64 import b64decode
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecNormalize

from match_tui.core.errors import UserError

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
