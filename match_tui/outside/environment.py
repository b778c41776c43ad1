"""Finds out what kind an environment is, and makes and closes its instances."""

import sys
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
from numpy.random import Generator, default_rng

from match_tui.core.errors import UserError
from match_tui.outside.actions import actions_in
from match_tui.outside.adapters import (
    Adapter,
    Joint,
    Parallel,
    Solo,
    find_mask,
    is_for_each,
    part_keys,
    reset,
    split_by_agent,
    step,
)
from match_tui.outside.registry import Lent, Maker
from match_tui.outside.roles import Role


@dataclass(frozen=True)
class Environment:
    """What is known of an environment from one instance, and the way to more."""

    make: Maker
    adapter: type[Adapter]
    roles: Sequence[Role]
    time_limit: int | None

    @classmethod
    def inspect(cls, make: Maker) -> "Environment":
        env = _instance(make)
        adapter, roles = _roles(env)
        limit = getattr(getattr(env, "spec", None), "max_episode_steps", None)
        if not isinstance(make, Lent):
            other = _instance(make)
            if other.unwrapped is env.unwrapped:
                raise UserError("it returns the same instance each time; it must make a new one")
            _close(make, other)
        _close(make, env)
        return cls(make, adapter, roles, limit)

    def fresh(self) -> Adapter:
        """A new instance, which is closed once nothing refers to it."""
        adapter = self.adapter(_instance(self.make), self.roles)
        weakref.finalize(adapter, _close, self.make, adapter.env)
        return adapter


def _instance(make: Maker) -> Any:
    env = make()
    if not hasattr(env, "agent_iter"):
        return env
    if not env.metadata.get("is_parallelizable"):
        raise UserError(
            "it is turn-based (AEC), and PettingZoo can't convert it, since each move changes what "
            "the next player sees. MATCH needs agents that act at the same time"
        )
    from pettingzoo.utils.conversions import aec_to_parallel

    return aec_to_parallel(env)


def _close(make: Maker, env: Any) -> None:
    if isinstance(make, Lent):
        return
    # Many environments close by shutting pygame down, under the feet of all other instances.
    pygame = vars(sys.modules["pygame"]) if "pygame" in sys.modules else {}
    quit, pygame["quit"] = pygame.get("quit"), lambda: None
    try:
        env.close()
    finally:
        pygame["quit"] = quit


def _roles(env: Any) -> tuple[type[Adapter], list[Role]]:
    if callable(getattr(env, "action_space", None)):
        if not getattr(env, "possible_agents", None):
            raise UserError("it has no `possible_agents`, and each bandit needs an arm for each")
        return Parallel, [
            Role(key, env.observation_space(key), actions_in(env.action_space(key)))
            for key in env.possible_agents
        ]
    if not isinstance(env, gymnasium.Env):
        kind = f"{type(env).__module__}.{type(env).__name__}"
        raise UserError(f"a {kind} isn't a Gymnasium or PettingZoo environment")
    seen: Any = env.observation_space
    whole = Role("agent", seen, actions_in(env.action_space))
    keys = part_keys(env.action_space)
    if not keys or not _answers_each(env, whole, default_rng(0)):
        return Solo, [whole]
    split, joint = split_by_agent(seen, env.action_space), whole.actions.space
    return Joint, [Role(key, seen[key] if split else seen, actions_in(joint[key])) for key in keys]


def _answers_each(env: Any, whole: Role, rng: Generator) -> bool:
    """Only a step can tell a team from one agent whose action has parts."""
    observation, info = reset(env, 0)
    mask = find_mask(observation, info)
    if mask is None and isinstance(observation, tuple | list | dict):
        parts = observation.values() if isinstance(observation, dict) else observation
        masks = [find_mask(part, None) for part in parts]
        mask = masks if len(masks) == len(whole.actions.space) else None
    _, reward, terminated, _, _ = step(env, whole.actions.native(whole.actions.random(rng, mask)))
    keys = part_keys(whole.actions.space)
    return is_for_each(reward, keys) or is_for_each(terminated, keys)
