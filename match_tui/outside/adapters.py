"""One way to talk to an instance with a team in it: actions by player in, percepts out."""

import reprlib
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from match_tui.core.errors import UserError
from match_tui.outside.batches import snapshot
from match_tui.outside.observations import MASK, part_keys
from match_tui.outside.views import Player

EVERYONE = "__all__"
OLD_STEP = (
    "`step` must return (observation, reward, terminated, truncated, info), as it does since "
    "Gym 0.26"
)


class Percept(NamedTuple):
    """What one player was last told. Nothing in it is shared with the environment."""

    observation: Any = None
    mask: Any = None
    reward: float = 0.0
    terminated: bool = False
    playing: bool = False


ABSENT = Percept()  # of a player that has yet to join


class Adapter(ABC):
    """One instance of an environment, for one episode."""

    def __init__(self, env: Any, players: Sequence[Player]) -> None:
        self.env, self.players = env, players
        self.percepts: Sequence[Percept] = [ABSENT] * len(players)

    @abstractmethod
    def reset(self, seed: int) -> None: ...

    @abstractmethod
    def step(self, actions: Sequence[Any]) -> None:
        """An action is None for a player that isn't playing, or has no legal one."""


class Parallel(Adapter):
    """A PettingZoo `ParallelEnv`. An agent with no legal action is left out of the actions."""

    def reset(self, seed: int) -> None:
        observations, infos = reset(self.env, seed)
        self._read(observations, {}, {}, {}, infos)

    def step(self, actions: Sequence[Any]) -> None:
        pairs = list(zip(self.players, actions, strict=True))
        given = {player.key: action for player, action in pairs if action is not None}
        try:
            self._read(*step(self.env, given))
        except KeyError as error:
            for seat, (player, action) in enumerate(pairs):
                if action is None and self.percepts[seat].playing and error.args == (player.key,):
                    raise no_pass(seat) from None
            raise

    def _read(self, *result: Any) -> None:
        observations, rewards, terminations, truncations, infos = result
        present, percepts = set(self.env.agents), []
        if strangers := present.difference(player.key for player in self.players):
            raise UserError(f"its agent {min(map(repr, strangers))} isn't in `possible_agents`")
        for player, percept in zip(self.players, self.percepts, strict=True):
            key = player.key
            terminated = _flag(terminations, key)
            playing = key in present and not (terminated or _flag(truncations, key))
            if (playing and key in observations) or percept.playing:
                seen = observations.get(key, percept.observation)
                mask = None if terminated else find_mask(seen, _own(infos, key))
                percept = _perceive(seen, mask, _own(rewards, key, 0.0), terminated, playing)
            percepts.append(percept)
        self.percepts = percepts


class Joint(Adapter):
    """A Gymnasium environment whose tuple or dict of actions has a part for each agent."""

    def reset(self, seed: int) -> None:
        observations, info = reset(self.env, seed)
        # There is no way to leave an agent out, so one that has finished repeats itself.
        self._actions: dict[Any, Any] = {}
        self.percepts = [_perceive(*self._share(each, observations, info)) for each in self.players]

    def step(self, actions: Sequence[Any]) -> None:
        seats = [seat for seat, percept in enumerate(self.percepts) if percept.playing]
        for seat in seats:
            if actions[seat] is None:
                raise no_pass(seat)
            self._actions[self.players[seat].key] = actions[seat]
        named = isinstance(self.env.action_space, spaces.Dict)
        given = snapshot(self._actions if named else tuple(self._actions.values()))
        observations, rewards, terminations, truncations, info = step(self.env, given)

        self.percepts = percepts = list(self.percepts)
        for seat in seats:
            player = self.players[seat]
            terminated = _flag(terminations, player.key)
            playing = not (terminated or _flag(truncations, player.key))
            seen, mask = self._share(player, observations, info)
            reward = _own(rewards, player.key, 0.0)
            mask = None if terminated else mask
            percepts[seat] = _perceive(seen, mask, reward, terminated, playing)

    def _share(self, player: Player, observations: Any, info: Any) -> tuple[Any, Any]:
        """One agent's observation and mask."""
        split = split_by_agent(self.env.observation_space, self.env.action_space)
        seen = observations[player.key] if split else observations
        masks = find_mask(observations, info)
        return seen, find_mask(seen, _own(info, player.key)) if masks is None else masks[player.key]


def reset(env: Any, seed: int) -> tuple[Any, Any]:
    result = env.reset(seed=seed)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise UserError("`reset` must return (observation, info), as it does since Gym 0.26")
    return result[0], result[1]


def step(env: Any, action: Any) -> Sequence[Any]:
    result: Sequence[Any] = env.step(action)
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


def seed_spaces(env: Any, players: Sequence[Player], seed: int) -> None:
    """`reset(seed)` alone would leave the spaces unseeded, and environments sample them."""
    if callable(env.action_space):
        keys = [player.key for player in players]
        found = [*map(env.action_space, keys), *(declared_space(env, key) for key in keys)]
    else:
        found = [env.action_space, getattr(env, "observation_space", None)]
    for offset, space in enumerate(found, 1):
        if space is not None:
            space.seed(seed + offset)


def split_by_agent(observations: Any, actions: Any) -> bool:
    return set(part_keys(actions)) <= set(part_keys(observations))


def is_for_each(values: Any, keys: Sequence[Any]) -> bool:
    if isinstance(values, Mapping):
        return any(key in values for key in keys)
    return np.shape(values)[:1] == (len(keys),)


def mask_method(env: Any) -> Callable[[], Any] | None:
    """sb3-contrib's way to give a mask, on the environment or on any of its wrappers."""
    found = env.has_wrapper_attr("action_masks") and env.get_wrapper_attr("action_masks")
    return found if callable(found) else None


def vector_masks(env: Any) -> Any:
    """The same for a vector environment: its own, or its sub-environments'; else None."""
    inner = env.unwrapped
    if callable(getattr(inner, "action_masks", None)):
        return inner.action_masks()
    if hasattr(inner, "call") and all(inner.call("has_wrapper_attr", "action_masks")):
        return inner.call("action_masks")
    return None


def find_mask(observation: Any, info: Any) -> Any:
    if isinstance(observation, dict) and MASK in observation:
        return observation[MASK]
    return info.get(MASK) if isinstance(info, dict) else None


def no_pass(seat: int) -> UserError:
    return UserError(
        f"seat {seat + 1} has no legal action, as its mask is all zero, yet it must be given one"
    )


def _own(values: Any, key: Any, missing: Any = None) -> Any:
    """An agent's own item, or the one value that stands for all."""
    if isinstance(values, Mapping):
        return values.get(key, missing)
    return values[key] if isinstance(values, tuple | list) or np.ndim(values) else values


def _flag(flags: Any, key: Any) -> bool:
    return bool(_own(flags, key) or (isinstance(flags, Mapping) and flags.get(EVERYONE)))


def _perceive(
    seen: Any, mask: Any, reward: Any = 0.0, terminated: bool = False, playing: bool = True
) -> Percept:
    return Percept(snapshot(seen), snapshot(mask), as_reward(reward), terminated, playing)


def as_reward(reward: Any) -> float:
    if isinstance(reward, float | int):
        return reward
    numbers = np.asarray(reward.tolist() if hasattr(reward, "tolist") else reward)
    if numbers.size != 1 or numbers.dtype.kind not in "biuf":
        hint = "; a team in one Gymnasium environment needs a Tuple or Dict of actions"
        shown = reprlib.repr(numbers.tolist())
        raise UserError(f"the reward {shown} isn't one number{hint * (numbers.size > 1)}")
    return float(numbers.item())
