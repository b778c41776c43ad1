"""Finds out what kind an environment is, and makes and closes its instances."""

import pickle
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import gymnasium
from gymnasium.vector import VectorEnv
from numpy.random import default_rng

from match_tui.core.errors import UserError
from match_tui.outside.adapters import (
    Adapter,
    Joint,
    Parallel,
    declared_space,
    find_mask,
    is_for_each,
    mask_method,
    reset,
    split_by_agent,
    step,
    vector_masks,
)
from match_tui.outside.compound_actions import actions_in
from match_tui.outside.guard import generators_in
from match_tui.outside.observations import part_keys, space_of, width
from match_tui.outside.registry import Lent, Maker
from match_tui.outside.views import Player

# Each episode of a shard has an instance of its own, and those with many agents or with images are
# large. These bound a shard's episodes, its agents, and the numbers that they observe.
SHARD_EPISODES, SHARD_AGENTS, SHARD_NUMBERS = 64, 128, 10_000_000
# A tiny instance steps faster than the loop does, so more of them share each of the loop's steps.
TINY_BYTES, TINY_SHARD = 10_000, 512


@dataclass(frozen=True)
class Environment:
    """What is known of an environment from one instance, and the way to more."""

    maker: Maker
    adapter: type[Adapter] | None  # for a team
    players: Sequence[Player]
    vectorised: bool
    time_limit: int | None
    shard_size: int
    has_generators: bool  # that its constructor made
    may_be_team: bool  # it is taken for one agent, but looks like a team

    @classmethod
    def inspect(cls, maker: Maker, agents: str, policies: int) -> "Environment":
        """`agents` and the number of `policies` settle what a shared reward leaves open."""
        env, lent = _converted(maker()), isinstance(maker, Lent)
        vectorised = isinstance(env, VectorEnv)
        has_generators = not lent and (vectorised or bool(generators_in(env)))
        tiny = not vectorised and _is_tiny(env)
        adapter, players = _players(env, agents, policies)
        limit = getattr(getattr(env, "spec", None), "max_episode_steps", None)
        size = env.num_envs if vectorised else _shard_size(players, tiny)
        may_be_team = adapter is None and agents == "auto" and _looks_like_team(players[0])
        found = cls(maker, adapter, players, vectorised, limit, size, has_generators, may_be_team)
        if not lent:
            other = found.make()
            if other.unwrapped is env.unwrapped:
                raise UserError("it returns the same instance each time; it must make a new one")
            found.close(other)
        found.close(env)
        return found

    @property
    def lent(self) -> bool:
        return isinstance(self.maker, Lent)

    def make(self, episodes: int = 1) -> Any:
        """A vector environment that takes `num_envs` is made no wider than it has to be."""
        if self.vectorised and "num_envs" in getattr(self.maker, "keywords", ()):
            return self.maker(num_envs=episodes)
        return _converted(self.maker())

    def close(self, env: Any) -> None:
        if self.lent:
            return
        # Many environments close by shutting pygame down, under the feet of all other instances.
        pygame = vars(sys.modules["pygame"]) if "pygame" in sys.modules else {}
        quit, pygame["quit"] = pygame.get("quit"), lambda: None
        try:
            env.close()
        finally:
            pygame["quit"] = quit


def _converted(env: Any) -> Any:
    if not hasattr(env, "agent_iter"):
        return env
    if not env.metadata.get("is_parallelizable"):
        raise UserError(
            "it is turn-based (AEC), and PettingZoo can't convert it, since each move changes what "
            "the next player sees. MATCH needs agents that act at the same time"
        )
    from pettingzoo.utils.conversions import aec_to_parallel

    return aec_to_parallel(env)


def _players(env: Any, agents: str, policies: int) -> tuple[type[Adapter] | None, list[Player]]:
    if callable(getattr(env, "action_space", None)):
        return Parallel, _pettingzoo_players(env)
    whole = _whole(env)
    space, seen = whole.actions.space, cast(Any, whole.observations)
    keys = part_keys(space)
    if agents == "each" and not keys:
        raise UserError(f"--agents each needs a Tuple or Dict of actions, not {space}")
    if not keys or agents == "one":
        return None, [whole]
    said = agents == "each" or (policies == len(keys) and _looks_like_team(whole))
    whole = replace(whole, other_reading="If each part is an agent's, give --agents each")
    if isinstance(env, VectorEnv):
        if said:
            raise UserError(
                "a vector environment can't hold a team; name the plain one, or give --agents one "
                "if its actions are one agent's"
            )
        return None, [whole]
    if not (said or _answers_each(env, whole)):
        return None, [whole]
    split = split_by_agent(seen, space)
    advice = "If one agent takes all the parts, give --agents one"
    parts = [
        Player(key, seen[key] if split else seen, actions_in(space[key]), other_reading=advice)
        for key in keys
    ]
    return Joint, _sharing_actions(parts)


def _pettingzoo_players(env: Any) -> list[Player]:
    if not getattr(env, "possible_agents", None):
        raise UserError("it has no `possible_agents`, and each bandit needs an arm for each")
    seen = {key: declared_space(env, key) for key in env.possible_agents}
    if any(space is None for space in seen.values()):
        first, _ = reset(env, 0)
        seen = {key: space_of(first.get(key, next(iter(first.values())))) for key in seen}
    players = [Player(key, seen[key], actions_in(env.action_space(key))) for key in seen]
    return _sharing_actions(players)


def _whole(env: Any) -> Player:
    """A Gymnasium environment as one agent."""
    seen: Any
    if isinstance(env, VectorEnv):
        seen, actions = env.single_observation_space, actions_in(env.single_action_space)
        reset(env, 0)
        return Player("agent", seen, actions, vector_masks(env) is not None, alone=True)
    if not isinstance(env, gymnasium.Env):
        kind = f"{type(env).__module__}.{type(env).__name__}"
        raise UserError(f"a {kind} isn't a Gymnasium or PettingZoo environment")
    if (seen := getattr(env, "observation_space", None)) is None:
        seen = space_of(reset(env, 0)[0])
    actions = actions_in(env.action_space)
    return Player("agent", seen, actions, mask_method(env) is not None, alone=True)


def _sharing_actions(players: Sequence[Player]) -> list[Player]:
    """Equal `Dict` spaces may list their keys in other orders, so one order serves them all."""
    return [
        replace(p, actions=next(o.actions for o in players if o.actions.space == p.actions.space))
        for p in players
    ]


def _looks_like_team(whole: Player) -> bool:
    """The parts of its actions are all alike, or its observations have the same parts."""
    space = whole.actions.space
    keys = part_keys(space)
    alike = all(space[key] == space[keys[0]] for key in keys)
    return len(keys) > 1 and (alike or set(keys) == set(part_keys(whole.observations)))


def _answers_each(env: Any, whole: Player) -> bool:
    """Only a step can tell a team from one agent whose action has parts."""
    (observation, info), actions = reset(env, 0), whole.actions
    mask, keys = find_mask(observation, info), part_keys(actions.space)
    if mask is None and split_by_agent(whole.observations, actions.space):
        mask = [find_mask(observation[key], None) for key in keys]
    allowed = actions.flags(mask)
    action = actions.random(default_rng(0), allowed if allowed.any() else None)
    _, reward, terminated, _, _ = step(env, actions.native(action))
    return is_for_each(reward, keys) or is_for_each(terminated, keys)


def _is_tiny(env: Any) -> bool:
    try:
        return len(pickle.dumps(getattr(env, "unwrapped", env).__dict__)) < TINY_BYTES
    except Exception:  # it holds a simulator in C, a file or a window
        return False


def _shard_size(players: Sequence[Player], tiny: bool) -> int:
    if tiny and players[0].alone:
        return TINY_SHARD
    numbers = sum(width(player.observations) or 0 for player in players)
    return min(SHARD_EPISODES, SHARD_AGENTS // len(players), SHARD_NUMBERS // (numbers + 1) + 1)
