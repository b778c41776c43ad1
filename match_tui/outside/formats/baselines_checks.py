"""Refuses a Stable-Baselines3 model that was trained on other observations than it would get."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecTransposeImage

from match_tui.core.errors import UserError
from match_tui.outside.actions import FAR
from match_tui.outside.observations import Undeclared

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
