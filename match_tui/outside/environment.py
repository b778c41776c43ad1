"""What is known of an environment, and how its instances are made, seeded and closed."""

import pickle
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import gymnasium
from gymnasium.wrappers import TimeLimit

from match_tui.core.errors import UserError
from match_tui.outside import conventions
from match_tui.outside.guard import generators_in, reseed, seeded
from match_tui.outside.observations import width
from match_tui.outside.players import Kind, find_players, looks_like_team
from match_tui.outside.registry import Lent, Maker
from match_tui.outside.views import Player

# Each episode of a shard has an instance of its own, and those with many agents or with images are
# large. These bound a shard's episodes, its agents, and the numbers that they observe.
SHARD_EPISODES, SHARD_AGENTS, SHARD_NUMBERS = 64, 128, 10_000_000
# A tiny instance steps faster than the loop does, so more of them share each of the loop's steps.
TINY_BYTES, TINY_SHARD = 10_000, 512
# These draw only from `reset`'s seed, and change no array in place.
STOCK = "gymnasium.envs.classic_control.", "gymnasium.envs.toy_text."
ONE_AT_A_TIME = (
    "To play one episode at a time, name a function that always returns the same instance, as it "
    "does under @functools.cache"
)


@dataclass(frozen=True)
class Environment:
    maker: Maker
    kind: Kind
    players: Sequence[Player]
    time_limit: int | None
    shard_size: int
    has_generators: bool  # that its constructor made
    may_be_team: bool  # it is taken for one agent, but looks like a team
    stock: bool = False  # a copy is as good as a new instance, and only `reset` needs a seed

    @classmethod
    def inspect(cls, maker: Maker, agents: str, policies: int) -> "Environment":
        """`agents` and the number of `policies` settle what a shared reward leaves open."""
        env = _converted(maker())
        vectorised = isinstance(env, gymnasium.vector.VectorEnv)
        fresh = None if vectorised else _pickled(env)
        has_generators = vectorised or bool(generators_in(env))
        kind, players = find_players(env, agents, policies)
        limit = getattr(getattr(env, "spec", None), "max_episode_steps", None)
        size = env.num_envs if vectorised else _shard_size(players, fresh)
        may_be_team = players[0].alone and agents == "auto" and looks_like_team(players[0])
        found = cls(maker, kind, players, limit, size, has_generators, may_be_team)
        try:
            other = found.make()
        except Exception:
            found.close([env])
            raise
        if found.lent or other.unwrapped is env.unwrapped:
            size = size if vectorised else 1
            return replace(found, maker=Lent(env), shard_size=size, has_generators=False)
        # Two new instances differ where a lake's map is random.
        if _is_stock(maker, other) and fresh and _pickled(other) == fresh:
            return replace(found, maker=partial(copy, _stripped(other)), stock=True)
        found.close([other, env])
        return found

    @property
    def lent(self) -> bool:
        return isinstance(self.maker, Lent)

    @property
    def may_pass(self) -> bool:
        """Whether an agent with no legal action can be left out of a step."""
        return self.kind == "parallel"

    def make(self, episodes: int = 1) -> Any:
        """A vector environment that takes `num_envs` is made no wider than it has to be."""
        if self.kind == "vector" and "num_envs" in getattr(self.maker, "keywords", ()):
            return self.maker(num_envs=episodes)
        try:
            return _converted(self.maker())
        except Exception as error:
            error.add_note(f"An earlier instance was made, so they may be limited. {ONE_AT_A_TIME}")
            raise

    def reset(self, env: Any, seed: int) -> Sequence[Any]:
        if not self.stock:
            self.seed(env, seed)
        return conventions.reset(env, seed)

    def seed(self, env: Any, seed: int) -> None:
        """`reset(seed)` alone would leave the spaces unseeded, and environments sample them."""
        if self.has_generators:
            reseed(env, seed)
        if self.kind == "parallel":
            keys = [player.key for player in self.players]
            declared = (conventions.declared_space(env, key) for key in keys)
            spaces = [*map(env.action_space, keys), *declared]
        else:
            spaces = [env.action_space, getattr(env, "observation_space", None)]
        for offset, space in enumerate(spaces, 1):
            if space is not None:
                space.seed(seed + offset)

    def seeded(self, seed: int) -> AbstractContextManager[None]:
        return nullcontext() if self.stock else seeded(seed)

    def close(self, envs: Sequence[Any]) -> None:
        # Many environments close by shutting pygame down, which all other instances still need.
        pygame = vars(sys.modules["pygame"]) if "pygame" in sys.modules else {}
        quit, pygame["quit"] = pygame.get("quit"), lambda: None
        try:
            for env in () if self.lent else envs:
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


def _is_stock(maker: Maker, env: Any) -> bool:
    bare = env.env if type(env) is TimeLimit else env
    by_id = getattr(maker, "func", None) is gymnasium.make
    return by_id and type(bare).__module__.startswith(STOCK)


def _stripped(env: Any) -> Any:
    """Without two things that are done here for a whole batch, and take a third of its step: the
    time limit, and the check of each action.

    Its copies share Taxi's tables, which take as long to build as a thousand of its steps.
    """
    env = env.unwrapped
    env.action_space = copy(env.action_space)
    env.action_space.contains = lambda action: True
    return env


def _pickled(env: Any) -> bytes | None:
    try:
        return pickle.dumps(vars(getattr(env, "unwrapped", env)))
    except Exception:  # it holds a simulator in C, a file or a window
        return None


def _shard_size(players: Sequence[Player], pickled: bytes | None) -> int:
    if players[0].alone and pickled and len(pickled) < TINY_BYTES:
        return TINY_SHARD
    numbers = sum(width(player.observations) or 0 for player in players)
    return min(SHARD_EPISODES, SHARD_AGENTS // len(players), SHARD_NUMBERS // (numbers + 1) + 1)
