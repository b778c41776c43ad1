"""A world in Gymnasium's terms: its spaces, and what each player is told after a step."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from match_tui.core.arrays import Array, Bools, Floats, map_arrays
from match_tui.core.errors import UserError
from match_tui.core.loop import Loop, Outcome
from match_tui.envs.grid import Grid
from match_tui.envs.grid_parallel import GridEnv
from match_tui.envs.kitchen import Kitchen
from match_tui.envs.kitchen_parallel import KitchenEnv
from match_tui.library.driver import Driver
from match_tui.outside.actions import actions_in
from match_tui.outside.batches import Stacked, Values
from match_tui.records import Seat
from match_tui.scenarios.base import Scenario


class Answers(NamedTuple):
    """What one player is told in each episode."""

    observations: Values
    rewards: Sequence[Any] | Floats
    terminated: Bools
    truncated: Bools
    infos: Sequence[dict[str, Any]] = ()


class Interface:
    """For a built-in world, or a user's own `World`."""

    def __init__(self, scenario: Scenario) -> None:
        self.world = world = scenario.world
        faces = (Grid, GridEnv), (Kitchen, KitchenEnv)
        self._face = next((face for kind, face in faces if isinstance(world, kind)), None)
        self.actions = [actions_in(_action_space(seat)) for seat in scenario.stage.seats]
        views = world.observe(world.reset(1, np.random.default_rng(0)))[: world.players]
        self.observation_spaces = [
            self._face.make_spaces(world)[0]
            if self._face
            else Box(-np.inf, np.inf, _numbers(view, 1).shape[:1])
            for view in views
        ]

    def answers(self, loop: Loop, outcome: Outcome | None, seat: int) -> Answers:
        view, episodes = loop.views[seat], len(loop.batch.episodes)
        face = self._face
        seen = face.observations(self.world, seat, view) if face else _numbers(view, episodes)
        observations = Stacked(np.moveaxis(seen, -1, 0).copy())
        if outcome is None:
            return Answers(observations, np.zeros(episodes), *np.zeros((2, episodes), bool))
        step = outcome.steps[seat]
        terminated = step.ended & step.terminated
        return Answers(observations, step.reward, terminated, step.ended & ~terminated)

    def render(self, driver: Driver) -> Any:
        """The screen's panels, as text."""
        from match_tui.ui.still import draw_still

        canvas = draw_still(driver.last, driver.scenario.stage)
        return "\n".join(map(canvas.row, range(canvas.height)))

    def to_loop(self, seat: int, actions: Any) -> Array:
        """A batch of members of the seat's action space, checked, with the episode axis last."""
        return np.array(self.actions[seat].plain(actions).tolist()).T

    def from_loop(self, seat: int, actions: Array) -> Any:
        return self.actions[seat].native(actions.T)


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
