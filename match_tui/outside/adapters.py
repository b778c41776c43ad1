"""One way to talk to every kind of environment: actions by seat in, percepts by seat out."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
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
        observation, info = reset(self.env, seed)
        return [_perceive(self.roles[0], observation, find_mask(observation, info))]

    def step(self, actions: Sequence[Action], last: Percepts) -> Percepts:
        (role,) = self.roles
        if actions[0] is None:
            raise _no_pass(0)
        seen, reward, terminated, truncated, info = step(self.env, role.actions.native(actions[0]))
        playing = not (terminated or truncated)
        return [_perceive(role, seen, find_mask(seen, info), reward, bool(terminated), playing)]


class Parallel(Adapter):
    """A PettingZoo `ParallelEnv`. An agent with no legal action is left out of the actions."""

    def spaces(self) -> list[Any]:
        return [space(role.key) for space in super().spaces() for role in self.roles]

    def reset(self, seed: int) -> Percepts:
        observations, infos = reset(self.env, seed)
        return self._percepts([None] * len(self.roles), observations, {}, {}, {}, infos)

    def step(self, actions: Sequence[Action], last: Percepts) -> Percepts:
        given = {
            role.key: role.actions.native(action)
            for role, action in zip(self.roles, actions, strict=False)
            if action is not None
        }
        try:
            return self._percepts(last, *step(self.env, given))
        except KeyError as error:
            for seat, (role, percept) in enumerate(zip(self.roles, last, strict=False)):
                if percept and percept.stuck and error.args == (role.key,):
                    raise _no_pass(seat) from None
            raise

    def _percepts(self, last: Percepts, *result: Any) -> Percepts:
        observations, rewards, terminations, truncations, infos = result
        present, percepts = set(self.env.agents), []
        if strangers := present.difference(role.key for role in self.roles):
            raise UserError(f"its agent {min(map(repr, strangers))} isn't in `possible_agents`")
        for role, percept in zip(self.roles, last, strict=False):
            key = role.key
            terminated = _flag(terminations, key)
            playing = key in present and not (terminated or _flag(truncations, key))
            if (playing and key in observations) or (percept and percept.playing):
                seen = observations.get(key, percept and percept.observation)
                mask, reward = find_mask(seen, _own(infos, key)), _own(rewards, key, 0.0)
                percept = _perceive(role, seen, mask, reward, terminated, playing)
            percepts.append(percept)
        return percepts


class Joint(Adapter):
    """A Gymnasium environment that takes a tuple or dict of actions and answers each on its own."""

    def reset(self, seed: int) -> Percepts:
        observations, info = reset(self.env, seed)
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
        result = step(self.env, given if named else tuple(given.values()))
        observations, rewards, terminations, truncations, info = result

        percepts = list(last[: len(self.roles)])
        for seat, (role, percept) in enumerate(zip(self.roles, last, strict=False)):
            if percept and percept.playing:
                terminated = _flag(terminations, role.key)
                playing = not (terminated or _flag(truncations, role.key))
                seen, mask = self._share(role, observations, info)
                reward = _own(rewards, role.key, 0.0)
                percepts[seat] = _perceive(role, seen, mask, reward, terminated, playing)
        return percepts

    def _share(self, role: Role, observations: Any, info: Any) -> tuple[Any, Any]:
        """One agent's observation and mask."""
        split = split_by_agent(self.env.observation_space, self.env.action_space)
        seen = observations[role.key] if split else observations
        masks = find_mask(observations, info)
        return seen, find_mask(seen, _own(info, role.key)) if masks is None else masks[role.key]


def reset(env: Any, seed: int) -> tuple[Any, Any]:
    result = env.reset(seed=seed)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise UserError("`reset` must return (observation, info), as it does since Gym 0.26")
    return result[0], result[1]


def step(env: Any, action: Any) -> Sequence[Any]:
    result: Sequence[Any] = env.step(action)
    if not isinstance(result, tuple | list) or len(result) != 5:
        raise UserError(
            "`step` must return (observation, reward, terminated, truncated, info), as it does "
            "since Gym 0.26"
        )
    return result


def part_keys(space: Any) -> list[Any]:
    if isinstance(space, spaces.Dict):
        return list(space.keys())
    return list(range(len(space))) if isinstance(space, spaces.Tuple) else []


def split_by_agent(observations: Any, actions: Any) -> bool:
    return set(part_keys(actions)) <= set(part_keys(observations))


def is_for_each(values: Any, keys: Sequence[Any]) -> bool:
    if isinstance(values, Mapping):
        return any(key in values for key in keys)
    return np.shape(values)[:1] == (len(keys),)


def _own(values: Any, key: Any, missing: Any = None) -> Any:
    """An agent's own item, or the one value that stands for all."""
    if isinstance(values, Mapping):
        return values.get(key, missing)
    return values[key] if isinstance(values, tuple | list) or np.ndim(values) else values


def _flag(flags: Any, key: Any) -> bool:
    return bool(_own(flags, key) or (isinstance(flags, Mapping) and flags.get(EVERYONE)))


def find_mask(observation: Any, info: Any) -> Any:
    if isinstance(observation, dict) and MASK in observation:
        return observation[MASK]
    return info.get(MASK) if isinstance(info, dict) else None


def _perceive(
    role: Role,
    observation: Any,
    mask: Any,
    reward: Any = 0.0,
    terminated: bool = False,
    playing: bool = True,
) -> Percept:
    reward = reward if isinstance(reward, float) else _number(reward)
    if mask is None:
        return Percept(snapshot(observation), None, False, reward, terminated, playing)
    stuck = playing and not role.actions.any_allowed(mask)
    return Percept(snapshot(observation), snapshot(mask), stuck, reward, terminated, playing)


def _number(reward: Any) -> float:
    numbers = np.asarray(reward.tolist() if hasattr(reward, "tolist") else reward)
    if numbers.size != 1 or numbers.dtype.kind not in "biuf":
        hint = "; a team in one Gymnasium environment needs a Tuple or Dict of actions"
        shown = reprlib.repr(numbers.tolist())
        raise UserError(f"the reward {shown} isn't one number{hint * (numbers.size > 1)}")
    return float(numbers.item())


def _no_pass(seat: int) -> UserError:
    return UserError(
        f"seat {seat + 1} has no legal action, as its mask is all zero, yet it must be given one"
    )
