"""A Gymnasium or PettingZoo environment: its players, and instances that are seeded and closed."""

import pickle
import random
import sys
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from threading import get_ident
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv, async_vector_env
from gymnasium.vector.utils import CloudpickleWrapper
from numpy.random import default_rng

from match_tui.core.errors import UserError
from match_tui.outside.actions import actions_in
from match_tui.outside.guard import (
    generators_among,
    reachable,
    reseed,
    seed_globals,
    seeded,
)
from match_tui.outside.makers import Lent, Maker
from match_tui.outside.observations import MASK, Player, part_keys, space_of, width

Kind = Literal["single", "vector", "parallel", "joint"]
# Each episode of a shard has an instance of its own, and those with many agents or with images are
# large. These bound a shard's episodes, its agents, and the numbers that they observe.
SHARD_EPISODES, SHARD_AGENTS, SHARD_NUMBERS = 64, 128, 10_000_000
# A tiny instance steps faster than the loop does, so more of them share each of the loop's steps.
TINY_BYTES, TINY_SHARD = 10_000, 512
OLD_STEP = (
    "`step` must return (observation, reward, terminated, truncated, info), as it does since "
    "Gym 0.26"
)


def reset(env: Any, seed: int, options: Any = None) -> Sequence[Any]:
    result = env.reset(seed=seed, options=options) if options else env.reset(seed=seed)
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
    except AttributeError, NotImplementedError:
        return None


def spaces_of(env: Any) -> list[Any]:
    return [env.action_space, getattr(env, "observation_space", None)]


def seed_spaces(spaces: Iterable[Any], seed: int) -> None:
    """`reset(seed)` leaves the spaces unseeded, and environments sample them."""
    for offset, space in enumerate(spaces, 1):
        if space is not None:
            space.seed(seed + offset)


def split_by_agent(observations: Any, actions: Any) -> bool:
    """Whether a space of observations has a part for each part of the actions."""
    return set(part_keys(actions)) <= set(part_keys(observations))


def find_mask(observation: Any, info: Any) -> Any:
    if isinstance(observation, dict) and MASK in observation:
        return observation[MASK]
    return info.get(MASK) if isinstance(info, dict) else None


def mask_method(env: Any) -> Any:
    """sb3-contrib's way to give a mask, on the environment or on any of its wrappers; or None."""
    found = env.has_wrapper_attr("action_masks") and env.get_wrapper_attr("action_masks")
    return found if callable(found) else None


def vector_masks(env: Any) -> Any:
    """The result of `action_masks()` in a vector environment or its sub-environments, or None."""
    inner = env.unwrapped
    if callable(getattr(inner, "action_masks", None)):
        return inner.action_masks()
    if hasattr(inner, "call") and all(inner.call("has_wrapper_attr", "action_masks")):
        return inner.call("action_masks")
    return None


def find_players(env: Any, agents: str, policies: int) -> tuple[Kind, list[Player]]:
    if callable(getattr(env, "action_space", None)):
        return "parallel", _pettingzoo_players(env)
    whole = _whole(env)
    kind: Kind = "vector" if isinstance(env, VectorEnv) else "single"
    space, keys = whole.actions.space, part_keys(whole.actions.space)
    if agents == "each" and not keys:
        raise UserError(f"--agents each needs a Tuple or Dict of actions, not {space}")
    if not keys or agents == "one":
        return kind, [whole]
    said = agents == "each" or (policies == len(keys) and looks_like_team(whole))
    if said and kind == "vector":
        raise UserError(
            "a vector environment can't hold a team; name the plain one, or give --agents one if "
            "its actions are one agent's"
        )
    if kind == "vector" or not (said or _answers_each(env, whole)):
        advice = "If each part is an agent's, give --agents each"
        return kind, [replace(whole, other_reading=advice)]
    seen: Any = whole.observations
    split, advice = (
        split_by_agent(seen, space),
        "If one agent takes all the parts, give --agents one",
    )
    parts = [
        Player(key, seen[key] if split else seen, actions_in(space[key]), other_reading=advice)
        for key in keys
    ]
    return "joint", _sharing_actions(parts)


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
    if type(env).__module__.startswith("supersuit.vector"):
        raise UserError(
            "SuperSuit has turned its agents into separate environments, which hides the team; "
            "name a function that returns what you pass to `pettingzoo_env_to_vec_env_v1`"
        )
    if isinstance(env, VectorEnv):
        seen, actions = env.single_observation_space, actions_in(env.single_action_space)
        reset(env, 0)
        return Player("agent", seen, actions, vector_masks(env) is not None, alone=True)
    if not isinstance(env, gymnasium.Env):
        kind = f"{type(env).__module__}.{type(env).__name__}"
        advice = "; name a function that makes one of its environments" * hasattr(env, "num_envs")
        raise UserError(f"a {kind} isn't a Gymnasium or PettingZoo environment{advice}")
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


def looks_like_team(whole: Player) -> bool:
    """Whether the parts of its actions are all alike, or its observations have the same parts."""
    space = whole.actions.space
    keys = part_keys(space)
    alike = all(space[key] == space[keys[0]] for key in keys)
    return len(keys) > 1 and (alike or set(keys) == set(part_keys(whole.observations)))


def _answers_each(env: Any, whole: Player) -> bool:
    """Whether a step gives each part of the action a reward or an ending, as it does in a team."""
    (observation, info), actions = reset(env, 0), whole.actions
    mask, keys = find_mask(observation, info), part_keys(actions.space)
    if mask is None and split_by_agent(whole.observations, actions.space):
        mask = [find_mask(observation[key], None) for key in keys]
    allowed = actions.flags(mask)
    action = actions.random(default_rng(0), allowed[None] if allowed.any() else None, 1)
    _, reward, terminated, _, _ = step(env, actions.native(action)[0])
    return _is_for_each(reward, keys) or _is_for_each(terminated, keys)


def _is_for_each(values: Any, keys: Sequence[Any]) -> bool:
    if isinstance(values, Mapping):
        return any(key in values for key in keys)
    return np.shape(values)[:1] == (len(keys),)


@dataclass(frozen=True)
class Environment:
    maker: Maker
    kind: Kind
    players: Sequence[Player]
    time_limit: int | None  # as declared, though a wrapper may make episodes longer
    shard_size: int
    has_generators: bool  # its constructor makes random generators, which `reset` may not seed
    may_be_team: bool  # it is taken for one agent, but looks like a team

    @classmethod
    def inspect(cls, maker: Maker, agents: str, policies: int) -> Environment:
        """Find out from two instances what the environment is.

        `agents` and the number of `policies` say whether a Tuple or Dict of actions is a team's.
        """
        env = _converted(maker())
        vectorised = isinstance(env, VectorEnv)
        tiny = not vectorised and _is_tiny(env)
        has_generators = vectorised or bool(generators_among(reachable(env)))
        kind, players = find_players(env, agents, policies)
        size = env.num_envs if vectorised else _shard_size(players, tiny)
        may_be_team = players[0].alone and agents == "auto" and looks_like_team(players[0])
        found = cls(maker, kind, players, _time_limit(env), size, has_generators, may_be_team)
        try:
            other = found.make()
        except Exception:
            found.close([env])
            raise
        if found.lent or other.unwrapped is env.unwrapped:
            return found._lending(env)
        found.close([other, env])
        return found

    def with_one_instance(self) -> Environment:
        """This environment as a plain loop plays it: one instance, episode after episode."""
        with seeded(0):
            env = self.make(self.shard_size)
        single = self._lending(env)
        weakref.finalize(single.maker, self.close, [env])
        return single

    def _lending(self, env: Any) -> Environment:
        size = self.shard_size if self.kind == "vector" else 1
        return replace(self, maker=Lent(env), shard_size=size, has_generators=False)

    @property
    def lent(self) -> bool:
        """Whether one instance plays every episode, in place of a new one for each."""
        return isinstance(self.maker, Lent)

    @property
    def may_pass(self) -> bool:
        """Whether an agent with no legal action can be left out of a step."""
        return self.kind == "parallel"

    def make(self, episodes: int = 1) -> Any:
        """A new instance. A vector environment that takes `num_envs` is made for `episodes`."""
        if self.kind == "vector":
            resizable = "num_envs" in getattr(self.maker, "keywords", ())
            with _seeding_workers():
                return self.maker(num_envs=episodes) if resizable else self.maker()
        try:
            return _converted(self.maker())
        except Exception as error:
            error.add_note(
                "An earlier instance was made, so they may be limited. To play one episode at a "
                "time, name a function that always returns the same instance, as it does under "
                "@functools.cache"
            )
            raise

    def seed(self, env: Any, seed: int) -> None:
        if self.has_generators:
            reseed(env, seed)
        if self.kind == "parallel":
            keys = [player.key for player in self.players]
            declared = (declared_space(env, key) for key in keys)
            seed_spaces([*map(env.action_space, keys), *declared], seed)
        else:
            seed_spaces(spaces_of(env), seed)

    def close(self, envs: Sequence[Any]) -> None:
        # Many environments close by shutting pygame down, which all other instances still need.
        pygame = vars(sys.modules["pygame"]) if "pygame" in sys.modules else {}
        quit, pygame["quit"] = pygame.get("quit"), lambda: None
        try:
            for env in () if self.lent else envs:
                env.close()
        finally:
            pygame["quit"] = quit


@contextmanager
def _seeding_workers() -> Iterator[None]:
    """Each worker of an `AsyncVectorEnv` seeds its global streams before it makes its instance.

    Gymnasium has no hook for that, so this replaces the class that carries a constructor there.
    Use it inside `seeded`, which gives the seeds and lets only one thread in at a time.
    """
    thread = get_ident()

    def carry(make: Maker) -> Any:
        if get_ident() == thread:  # what a user's other threads make meanwhile isn't ours to seed
            make = partial(_make_seeded, make, random.getrandbits(31))
        return CloudpickleWrapper(make)

    vars(async_vector_env)["CloudpickleWrapper"] = carry
    try:
        yield
    finally:
        vars(async_vector_env)["CloudpickleWrapper"] = CloudpickleWrapper


def _make_seeded(make: Maker, seed: int) -> Any:
    seed_globals(seed)
    return make()


def _converted(env: Any) -> Any:
    """PettingZoo's own converters turn an AEC environment into a parallel one."""
    if not hasattr(env, "agent_iter"):
        return env
    from pettingzoo.utils.conversions import aec_to_parallel, turn_based_aec_to_parallel

    at_once = env.metadata.get("is_parallelizable")
    return (aec_to_parallel if at_once else turn_based_aec_to_parallel)(env)


def _time_limit(env: Any) -> int | None:
    """`make_vec` leaves the registered limit in its spec, whatever limit really applies."""
    declared = getattr(getattr(env, "spec", None), "max_episode_steps", None)
    if not isinstance(env, VectorEnv):
        return declared
    inner: Any = env.unwrapped
    if not hasattr(inner, "call"):
        given = inner.spec.kwargs.get("max_episode_steps", declared) if inner.spec else None
        return getattr(inner, "max_episode_steps", given)
    limited = all(inner.call("has_wrapper_attr", "_max_episode_steps"))
    return max(inner.call("_max_episode_steps")) if limited else None


def _is_tiny(env: Any) -> bool:
    try:
        return len(pickle.dumps(vars(env.unwrapped))) < TINY_BYTES
    except Exception:  # it holds a simulator in C, a file or a window
        return False


def _shard_size(players: Sequence[Player], tiny: bool) -> int:
    if players[0].alone and tiny:
        return TINY_SHARD
    numbers = sum(width(player.observations) or 0 for player in players)
    return min(SHARD_EPISODES, SHARD_AGENTS // len(players), SHARD_NUMBERS // (numbers + 1) + 1)
