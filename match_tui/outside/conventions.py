"""How Gymnasium and PettingZoo environments answer, in each of the forms that are in use."""

import reprlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from match_tui.core.errors import UserError
from match_tui.outside.observations import MASK, part_keys

OLD_STEP = (
    "`step` must return (observation, reward, terminated, truncated, info), as it does since "
    "Gym 0.26"
)


def reset(env: Any, seed: int) -> Sequence[Any]:
    result = env.reset(seed=seed)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise UserError("`reset` must return (observation, info), as it does since Gym 0.26")
    return result


def step(env: Any, action: Any) -> Sequence[Any]:
    result = env.step(action)
    if not isinstance(result, tuple | list) or len(result) != 5:
        raise UserError(OLD_STEP)
    return result


def declared_space(env: Any, agent: Any) -> Any:
    """A PettingZoo agent's observation space. Its base class warns and then fails without one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return env.observation_space(agent)
    except (AttributeError, NotImplementedError):
        return None


def split_by_agent(observations: Any, actions: Any) -> bool:
    """Whether a space of observations has a part for each part of the actions."""
    return set(part_keys(actions)) <= set(part_keys(observations))


def own_item(values: Any, key: Any, missing: Any = None) -> Any:
    """An agent's own item, or the one value that stands for all."""
    if type(values) is dict or isinstance(values, Mapping):  # the first is much faster
        return values.get(key, missing)
    return values[key] if isinstance(values, tuple | list) or np.ndim(values) else values


def own_flag(flags: Any, key: Any) -> bool:
    if type(flags) is dict or isinstance(flags, Mapping):
        return bool(flags.get(key) or flags.get("__all__"))
    return bool(own_item(flags, key))


def find_mask(observation: Any, info: Any) -> Any:
    if isinstance(observation, dict) and MASK in observation:
        return observation[MASK]
    return info.get(MASK) if isinstance(info, dict) else None


def mask_method(env: Any) -> Any:
    """sb3-contrib's way to give a mask, on the environment or on any of its wrappers; or None."""
    found = env.has_wrapper_attr("action_masks") and env.get_wrapper_attr("action_masks")
    return found if callable(found) else None


def vector_masks(env: Any) -> Any:
    """What that method gives in a vector environment, or in its sub-environments; or None."""
    inner = env.unwrapped
    if callable(getattr(inner, "action_masks", None)):
        return inner.action_masks()
    if hasattr(inner, "call") and all(inner.call("has_wrapper_attr", "action_masks")):
        return inner.call("action_masks")
    return None


def as_reward(reward: Any) -> float:
    if isinstance(reward, float | int):
        return reward
    numbers = np.asarray(reward.tolist() if hasattr(reward, "tolist") else reward)
    if numbers.size != 1 or numbers.dtype.kind not in "biuf":
        hint = "; a team in one Gymnasium environment needs a Tuple or Dict of actions"
        shown = reprlib.repr(numbers.tolist())
        raise UserError(f"the reward {shown} isn't one number{hint * (numbers.size > 1)}")
    return float(numbers.item())
