"""One way to talk to every kind of environment: actions by seat in, percepts by seat out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from match_tui.core.errors import UserError
from match_tui.outside.observations import MASK, snapshot
from match_tui.outside.roles import Percept, Percepts, Role
from match_tui.records import Action

EVERYONE = "__all__"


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
        if split_by_agent(self.env.observation_space, self.env.action_space):
            observations = observations[role.key]
        return observations, {MASK: info[MASK][role.key]} if MASK in info else info.get(role.key)


def part_keys(space: Any) -> list[Any]:
    if isinstance(space, spaces.Dict):
        return list(space.keys())
    return list(range(len(space))) if isinstance(space, spaces.Tuple) else []


def split_by_agent(observations: Any, actions: Any) -> bool:
    return set(part_keys(actions)) <= set(part_keys(observations))


def _flag(flags: Any, key: Any) -> bool:
    """An agent's own flag, or the one that stands for all."""
    if isinstance(flags, dict):
        return bool(flags.get(key) or flags.get(EVERYONE))
    return bool(flags[key] if np.ndim(flags) else flags)


def find_mask(observation: Any, info: Any) -> Any:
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
    mask = find_mask(observation, info)
    reward = reward if isinstance(reward, float) else np.asarray(reward, float).item()
    if mask is None:
        return Percept(snapshot(observation), None, False, reward, terminated, playing)
    stuck = playing and not role.actions.any_allowed(mask)
    return Percept(snapshot(observation), snapshot(mask), stuck, reward, terminated, playing)


def _no_pass(seat: int) -> UserError:
    return UserError(
        f"seat {seat + 1} has no legal action, as its mask is all zero, yet it must be given one"
    )
