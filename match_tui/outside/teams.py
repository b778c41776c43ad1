"""Simulators for environments with several agents."""

from abc import abstractmethod
from collections.abc import Container
from typing import Any

from gymnasium import spaces
from numpy.random import Generator

from match_tui.core.arrays import Array, Bools, Ints
from match_tui.core.errors import UserError
from match_tui.outside import conventions
from match_tui.outside.batches import copied
from match_tui.outside.conventions import find_mask, own_flag, own_item
from match_tui.outside.simulators import Instances, no_pass


class Teams(Instances):
    def step(self, episodes: Ints, actions: Array, acting: Bools) -> None:
        natives = [
            iter(player.actions.native(own[acts]))
            for player, own, acts in zip(self.players, actions, acting, strict=True)
        ]
        for episode, acts in zip(episodes.tolist(), acting.T.tolist(), strict=True):
            turns = zip(self.players, natives, acts, strict=True)
            given = {player.key: next(own) for player, own, act in turns if act}
            self._read(episode, *self._step(episode, given))

    @abstractmethod
    def _step(self, episode: int, actions: dict[Any, Any]) -> Any:
        """What the instance's own `step` returns."""

    @abstractmethod
    def _present(self, episode: int, observations: Any) -> Container[int]:
        """The seats that play on, unless the step has ended for them."""

    @abstractmethod
    def _share(self, episode: int, seat: int, observations: Any, infos: Any) -> tuple[Any, Any]:
        """One agent's observation and mask."""

    def _begin(self, episode: int, observation: Any, info: Any) -> None:
        self._read(episode, observation, {}, {}, {}, info)

    def _read(self, episode: int, *result: Any) -> None:
        observations, rewards, terminations, truncations, infos = result
        present = self._present(episode, observations)
        for seat, player in enumerate(self.players):
            key, at = player.key, (seat, episode)
            terminated = own_flag(terminations, key)
            playing = seat in present and not (terminated or own_flag(truncations, key))
            if playing or self.playing[at]:
                seen, mask = self._share(episode, seat, observations, infos)
                self.seen[seat][episode] = copied(seen)
                self._keep_mask(seat, episode, None if terminated else mask)
                self.reward[at] = conventions.as_reward(own_item(rewards, key, 0.0))
                self.terminated[at], self.playing[at], self.joined[at] = terminated, playing, True


class Parallel(Teams):
    """PettingZoo's `ParallelEnv`. An agent with no legal action is left out of the actions."""

    def _step(self, episode: int, actions: dict[Any, Any]) -> Any:
        try:
            return conventions.step(self.envs[episode], actions)
        except KeyError as error:
            for seat, player in enumerate(self.players):
                left_out = self.playing[seat, episode] and player.key not in actions
                if left_out and error.args == (player.key,):
                    raise no_pass(seat) from None
            raise

    def _present(self, episode: int, observations: Any) -> Container[int]:
        agents, keys = set(self.envs[episode].agents), [player.key for player in self.players]
        if strangers := agents.difference(keys):
            raise UserError(f"its agent {min(map(repr, strangers))} isn't in `possible_agents`")
        return {
            seat
            for seat, key in enumerate(keys)
            if key in agents and (key in observations or self.playing[seat, episode])
        }

    def _share(self, episode: int, seat: int, observations: Any, infos: Any) -> tuple[Any, Any]:
        key = self.players[seat].key
        seen = observations.get(key, self.seen[seat][episode])
        return seen, find_mask(seen, own_item(infos, key))


class Joint(Teams):
    """A Gymnasium environment whose tuple or dict of actions has a part for each agent."""

    def reset(self, rng: Generator) -> None:
        # There is no way to leave an agent out, so one that has finished repeats itself.
        self.last_actions: dict[int, dict[Any, Any]] = {}
        super().reset(rng)

    def _step(self, episode: int, actions: dict[Any, Any]) -> Any:
        env = self.envs[episode]
        self.last_actions[episode] = actions = self.last_actions.get(episode, {}) | actions
        named = isinstance(env.action_space, spaces.Dict)
        return conventions.step(env, copied(actions if named else tuple(actions.values())))

    def _present(self, episode: int, observations: Any) -> Container[int]:
        return (self.playing[:, episode] | ~self.joined[:, episode]).nonzero()[0].tolist()

    def _share(self, episode: int, seat: int, observations: Any, infos: Any) -> tuple[Any, Any]:
        env, key = self.envs[episode], self.players[seat].key
        split = conventions.split_by_agent(env.observation_space, env.action_space)
        seen, masks = observations[key] if split else observations, find_mask(observations, infos)
        return seen, find_mask(seen, own_item(infos, key)) if masks is None else masks[key]
