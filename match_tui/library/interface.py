"""A world in Gymnasium's terms: its spaces, and what each player is told after a step."""

import sys
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from match_tui.core.arrays import Array, Bools, Floats, map_arrays
from match_tui.core.errors import UserError
from match_tui.envs.grid import Grid
from match_tui.envs.grid_parallel import GridEnv
from match_tui.envs.kitchen import Kitchen
from match_tui.envs.kitchen_parallel import KitchenEnv
from match_tui.envs.parallel import WorldEnv
from match_tui.library.driver import Driver
from match_tui.outside.actions import actions_in
from match_tui.outside.batches import Listed, Stacked, Values, copied
from match_tui.outside.guard import blamed, seeded
from match_tui.outside.simulators import as_reward, own_flag, own_item
from match_tui.outside.world import OutsideWorld
from match_tui.records import Seat

# The worlds whose views need translating. Any other view is passed on as one vector.
ENVS: list[tuple[type, type[WorldEnv]]] = [(Grid, GridEnv), (Kitchen, KitchenEnv)]


class Answers(NamedTuple):
    """What one player is told in each episode."""

    observations: Values
    rewards: Floats
    terminated: Bools
    truncated: Bools
    infos: Sequence[dict[str, Any]] = ()


class Interface:
    """For a built-in world, or a user's own `World`."""

    instance: Any = None  # of the user's environment, if there is one

    def __init__(self, driver: Driver, render_mode: str | None) -> None:
        if render_mode not in (None, "ansi"):
            raise UserError(f"this world's only render mode is 'ansi', not {render_mode!r}")
        self.driver, self.render_mode = driver, render_mode
        self.metadata: Mapping[str, Any] = {"render_modes": ["ansi"]}
        world = driver.world
        self._env = next((env for kind, env in ENVS if isinstance(world, kind)), None)
        self.actions = [actions_in(_action_space(seat)) for seat in driver.scenario.stage.seats]
        self.observation_spaces = [
            self._env.make_spaces(world)[0]
            if self._env
            else Box(-np.inf, np.inf, _numbers(view, 1).shape[:1])
            for view in world.observe(world.reset(1, np.random.default_rng(0)))
        ]

    def reset(self, seed: int | None, options: dict[str, Any]) -> None:
        self.driver.reset(seed, options.get("keep_bandits", True))

    def answers(self, seat: int) -> Answers:
        driver, view = self.driver, self.driver.loop.views[seat]
        if self._env:
            seen = self._env.observations(driver.world, seat, view)
        else:
            seen = _numbers(view, driver.width)
        rewards, terminated, truncated = self._reward_and_endings(seat)
        return Answers(Stacked(np.moveaxis(seen, -1, 0).copy()), rewards, terminated, truncated)

    def own_dicts(self) -> Sequence[Mapping[Any, Any]]:
        """The five dicts of a PettingZoo environment's step, which may also hold other keys."""
        return [{}] * 5

    def to_loop(self, seat: int, actions: Sequence[Any]) -> Array:
        """Members of the seat's action space, checked, with the episode axis last."""
        return np.array(self.actions[seat].plain(actions).tolist()).T

    def render(self) -> Any:
        """The screen's panels, as text."""
        from match_tui.ui.still import draw_still

        canvas = draw_still(self.driver.last, self.driver.scenario.stage)
        return "\n".join(map(canvas.row, range(canvas.height)))

    def close(self) -> None:
        self.driver.close()

    def _reward_and_endings(self, seat: int) -> tuple[Any, ...]:
        if self.driver.outcome is None:
            return np.zeros(self.driver.width), *np.zeros((2, self.driver.width), bool)
        step = self.driver.outcome.steps[seat]
        return step.reward, step.ended & step.terminated, step.ended & ~step.terminated


class OutsideInterface(Interface):
    """For a user's environment. As in a plain loop, the same instances play every episode."""

    def __init__(self, driver: Driver, render_mode: str | None) -> None:
        assert isinstance(driver.world, OutsideWorld)
        self.driver, driver.world = driver, (world := copy(driver.world))
        environment = world.environment
        if environment.kind == "vector":
            raise UserError(
                "give the plain environment, and num_envs=N to gym_env for a vector one"
            )
        if render_mode and not environment.lent:
            maker = partial(environment.maker, render_mode=render_mode)
            world.environment = environment = replace(environment, maker=maker)
        world.max_steps = sys.maxsize  # only the environment or `max_steps=` ends an episode
        world.kept = self._simulator = world.simulator(driver.width)
        with blamed(driver.scenario.stage.scenario), seeded(0):
            self.instance = environment.make()
        self._simulator.envs.append(self.instance)
        self.render_mode = getattr(self.instance, "render_mode", None)
        self.metadata = {"render_modes": [], **getattr(self.instance, "metadata", {})}
        if render_mode not in (None, self.render_mode):
            raise UserError(f"make the environment itself with render_mode={render_mode!r}")
        self.actions = [world.seating.player(seat).actions for seat in range(world.seats)]
        self.observation_spaces = [player.observations for player in environment.players]

    def reset(self, seed: int | None, options: dict[str, Any]) -> None:
        self._simulator.options = {k: v for k, v in options.items() if k != "keep_bandits"}
        super().reset(seed, options)

    def answers(self, seat: int) -> Answers:
        """Rewards and truncations are the instances' own. The loop delays the reward of an agent
        that has just joined, and doesn't count a termination as a truncation too."""
        simulator, kind = self._simulator, self._simulator.environment.kind
        (rewards, terminated, truncated), infos = self._reward_and_endings(seat), []
        key, rewards = simulator.players[seat].key, rewards.copy()
        for episode, (_, *answers, info) in enumerate(simulator.results):
            if answers:
                reward, _, cut = answers
                if kind != "single":
                    reward, cut = own_item(reward, key, 0.0), own_flag(cut, key)
                rewards[episode] = as_reward(reward) * self.driver.settings.reward_scale
                truncated[episode] |= bool(cut)
            shared = kind == "single" or (kind == "joint" and key not in info)
            infos.append(info if shared else info.get(key, {}))
        return Answers(Listed(copied(simulator.seen[seat])), rewards, terminated, truncated, infos)

    def own_dicts(self) -> Sequence[Mapping[Any, Any]]:
        if self._simulator.environment.kind != "parallel":
            return super().own_dicts()
        seen, *answers, infos = self._simulator.results[0]
        return [seen, *(answers or [{}] * 3), infos]

    def to_loop(self, seat: int, actions: Sequence[Any]) -> Array:
        return self.actions[seat].plain(actions)

    def render(self) -> Any:
        return self.instance.render()

    def close(self) -> None:
        super().close()
        self._simulator.environment.close(self._simulator.envs)
        self._simulator.envs.clear()


def _action_space(seat: Seat) -> Space[Any]:
    if seat.bounds:
        return Box(*np.array(seat.bounds, np.float32))
    if not seat.moves or {move.action for move in seat.moves} != set(range(len(seat.moves))):
        raise UserError(
            f"the seat {seat.name} has no action space: give it `bounds`, or `moves` whose "
            "actions are 0, 1, 2 and so on"
        )
    return Discrete(len(seat.moves))


def _numbers(view: Any, episodes: int) -> Floats:
    """All the numbers of a view, [numbers, episodes]. A network needs at least one."""
    parts: list[Array] = []
    map_arrays(lambda array: parts.append(array.reshape(-1, episodes)) if array.size else 0, view)
    return np.concatenate(parts or [np.zeros((1, episodes))], dtype=np.float32)
