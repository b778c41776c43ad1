"""The reference world as a PettingZoo `ParallelEnv`."""

from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box, Space

from match_tui.core.arrays import Floats
from match_tui.core.world import Mail
from match_tui.envs.parallel import WorldEnv
from match_tui.envs.reference import AGENTS, LANDMARK_NAMES, SEATS, TEAMMATES, Landmarks, View


class ReferenceEnv(WorldEnv):
    """An agent observes the 20 numbers of its `View`.

    An action is three vectors: its own force, and a command for each teammate, starting with the
    next agent. A command of zeros is silence. Commands show in the next observation, and it is
    up to the listener to follow one.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "match_reference_v0", "render_modes": ["ansi"]}

    def __init__(self, max_steps: int | None = None, render_mode: str | None = None) -> None:
        super().__init__(Landmarks(), max_steps, render_mode)

    @staticmethod
    def make_spaces(world: Landmarks) -> tuple[Space[Any], Space[Any]]:
        return Box(-np.inf, np.inf, (20,)), Box(-1, 1, (AGENTS, 2))

    @staticmethod
    def observations(world: Landmarks, seat: int, view: View) -> Floats:
        return view.flat()

    def inputs(self, actions: list[Any]) -> tuple[Floats, Mail]:
        for action in actions:
            if np.shape(action) != (AGENTS, 2) or not np.isfinite(action).all():
                raise ValueError(f"an action must be {AGENTS} by 2 finite numbers, not {action!r}")
        vectors = np.array(actions, np.float32)[..., None]
        commands = np.zeros_like(vectors)
        commands[SEATS, TEAMMATES] = vectors[:, 1:]
        return vectors[:, 0], Mail(np.any(commands, axis=2), commands)

    def render(self) -> str:
        """Where each agent and its goal are."""
        field = self._state
        return "\n".join(
            f"{name} at ({x:+.2f}, {y:+.2f}), goal {LANDMARK_NAMES[goal]} at ({u:+.2f}, {v:+.2f})"
            for name, (x, y), goal, (u, v) in zip(
                self.possible_agents,
                field.positions[..., 0],
                field.goal_landmarks[:, 0],
                field.goals[..., 0],
                strict=True,
            )
        )
