"""One way to talk to every kind of environment: actions by seat in, percepts by seat out."""

import sys
import weakref
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.random import Generator, default_rng

from match_tui.core.errors import UserError
from match_tui.outside.actions import Actions, actions_in
from match_tui.outside.observations import MASK, snapshot
from match_tui.outside.registry import Lent, Maker
from match_tui.records import Action

EVERYONE = "__all__"


@dataclass(frozen=True)
class Role:
    """One of an environment's agents."""

    key: Any  # what the environment calls it
    observations: spaces.Space[Any]
    actions: Actions

    def understands(self, other: "Role") -> bool:
        """Whether a policy made for this role can stand in the other's place."""
        mine, theirs = (self.observations, self.actions.space), other.observations
        return mine == (theirs, other.actions.space)


@dataclass(slots=True)
class Percept:
    """What one agent was last told. Nothing in it is shared with the environment."""

    observation: Any
    mask: Any
    stuck: bool  # its mask allows nothing
    reward: float
    terminated: bool
    playing: bool


# One for each role; None for an agent that has yet to join.
Percepts = Sequence[Percept | None]


class Adapter(ABC):
    """One instance of an environment, for one episode."""

    def __init__(self, env: Any, roles: Sequence[Role]) -> None:
        self.env, self.roles = env, roles

    def start(self, seed: int) -> Percepts:
        """`reset(seed)` alone would leave the spaces unseeded, and environments sample them."""
        for offset, space in enumerate(self.spaces(), 1):
            space.seed(seed + offset)
        return self.reset(seed)

    def spaces(self) -> list[Any]:
        return [self.env.action_space, self.env.observation_space]

    @abstractmethod
    def reset(self, seed: int) -> Percepts: ...

    @abstractmethod
    def step(self, actions: Sequence[Action], last: Percepts) -> Percepts:
        """An action is None for an agent that isn't playing, or is stuck."""


class Solo(Adapter):
    """A Gymnasium environment with one agent."""

    def reset(self, seed: int) -> Percepts:
        return [_perceive(self.roles[0], *self.env.reset(seed=seed))]

    def step(self, actions: Sequence[Action], last: Percepts) -> Percepts:
        (role,) = self.roles
        if actions[0] is None:
            raise _no_pass(0)
        result = self.env.step(role.actions.native(actions[0]))
        observation, reward, terminated, truncated, info = result
        playing = not (terminated or truncated)
        return [_perceive(role, observation, info, reward, bool(terminated), playing)]


class Parallel(Adapter):
    """A PettingZoo `ParallelEnv`. An agent with no legal action is left out of the actions."""

    def spaces(self) -> list[Any]:
        return [space(role.key) for space in super().spaces() for role in self.roles]

    def reset(self, seed: int) -> Percepts:
        observations, infos = self.env.reset(seed=seed)
        return self._percepts([None] * len(self.roles), observations, {}, {}, {}, infos)

    def step(self, actions: Sequence[Action], last: Percepts) -> Percepts:
        given = {
            role.key: role.actions.native(action)
            for role, action in zip(self.roles, actions, strict=False)
            if action is not None
        }
        try:
            return self._percepts(last, *self.env.step(given))
        except KeyError as error:
            for seat, (role, percept) in enumerate(zip(self.roles, last, strict=False)):
                if percept and percept.stuck and error.args == (role.key,):
                    raise _no_pass(seat) from None
            raise

    def _percepts(self, last: Percepts, *result: Any) -> Percepts:
        observations, rewards, terminations, truncations, infos = result
        percepts = []
        for role, percept in zip(self.roles, last, strict=False):
            key = role.key
            terminated = _flag(terminations, key)
            playing = key in self.env.agents and not (terminated or _flag(truncations, key))
            if (playing and key in observations) or (percept and percept.playing):
                seen = observations.get(key, percept and percept.observation)
                reward = rewards.get(key, 0.0)
                percept = _perceive(role, seen, infos.get(key), reward, terminated, playing)
            percepts.append(percept)
        return percepts


class Joint(Adapter):
    """A Gymnasium environment that takes a tuple or dict of actions and gives a reward for each."""

    def reset(self, seed: int) -> Percepts:
        observations, info = self.env.reset(seed=seed)
        # There is no way to leave an agent out, so one that has finished repeats itself.
        self._actions: dict[Any, Action] = {}
        return [_perceive(role, *self._share(role, observations, info)) for role in self.roles]

    def step(self, actions: Sequence[Action], last: Percepts) -> Percepts:
        for seat, (role, percept) in enumerate(zip(self.roles, last, strict=False)):
            if percept and percept.playing:
                if actions[seat] is None:
                    raise _no_pass(seat)
                self._actions[role.key] = actions[seat]
        given = {role.key: role.actions.native(self._actions[role.key]) for role in self.roles}
        named = isinstance(self.env.action_space, spaces.Dict)
        result = self.env.step(given if named else tuple(given.values()))
        observations, rewards, terminations, truncations, info = result

        percepts = list(last[: len(self.roles)])
        for seat, (role, percept) in enumerate(zip(self.roles, last, strict=False)):
            if percept and percept.playing:
                terminated = _flag(terminations, role.key)
                playing = not (terminated or _flag(truncations, role.key))
                seen, told = self._share(role, observations, info)
                percepts[seat] = _perceive(role, seen, told, rewards[role.key], terminated, playing)
        return percepts

    def _share(self, role: Role, observations: Any, info: Any) -> tuple[Any, Any]:
        """One agent's part of the observations and the info."""
        if _split_by_agent(self.env.observation_space, self.env.action_space):
            observations = observations[role.key]
        return observations, {MASK: info[MASK][role.key]} if MASK in info else info.get(role.key)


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
        raise UserError(f"a {type(env).__name__} isn't a Gymnasium or PettingZoo environment")
    seen: Any = env.observation_space
    whole = Role("agent", seen, actions_in(env.action_space))
    keys = _keys(env.action_space)
    if not keys or not _rewards_each(env, whole, default_rng(0)):
        return Solo, [whole]
    split, joint = _split_by_agent(seen, env.action_space), whole.actions.space
    return Joint, [Role(key, seen[key] if split else seen, actions_in(joint[key])) for key in keys]


def _rewards_each(env: Any, whole: Role, rng: Generator) -> bool:
    """Only a step can tell a team from one agent whose action has parts."""
    observation, info = env.reset(seed=0)
    mask = _mask(observation, info)
    if mask is None and isinstance(observation, tuple | list | dict):
        parts = observation.values() if isinstance(observation, dict) else observation
        masks = [_mask(part, None) for part in parts]
        mask = masks if len(masks) == len(whole.actions.space) else None
    reward = env.step(whole.actions.native(whole.actions.random(rng, mask)))[1]
    return isinstance(reward, Mapping) or np.shape(reward) == (len(whole.actions.space),)


def _keys(space: Any) -> list[Any]:
    if isinstance(space, spaces.Dict):
        return list(space.keys())
    return list(range(len(space))) if isinstance(space, spaces.Tuple) else []


def _split_by_agent(observations: Any, actions: Any) -> bool:
    return set(_keys(actions)) <= set(_keys(observations))


def _flag(flags: Any, key: Any) -> bool:
    """An agent's own flag, or the one that stands for all."""
    if isinstance(flags, dict):
        return bool(flags[key] if key in flags else flags.get(EVERYONE))
    return bool(flags[key] if np.ndim(flags) else flags)


def _mask(observation: Any, info: Any) -> Any:
    if isinstance(observation, dict) and MASK in observation:
        return observation[MASK]
    return info.get(MASK) if isinstance(info, dict) else None


def _perceive(
    role: Role,
    observation: Any,
    info: Any,
    reward: Any = 0.0,
    terminated: bool = False,
    playing: bool = True,
) -> Percept:
    mask = _mask(observation, info)
    reward = reward if isinstance(reward, float) else np.asarray(reward, float).item()
    if mask is None:
        return Percept(snapshot(observation), None, False, reward, terminated, playing)
    stuck = playing and not role.actions.any_allowed(mask)
    return Percept(snapshot(observation), snapshot(mask), stuck, reward, terminated, playing)


def _no_pass(seat: int) -> UserError:
    return UserError(
        f"seat {seat + 1} has no legal action, as its mask is all zero, yet it must be given one"
    )
