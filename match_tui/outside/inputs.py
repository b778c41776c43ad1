"""One agent's observations and actions as the inputs of a critic that `train` fits."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces
from numpy.random import Generator

from match_tui.core.arrays import Array, Floats
from match_tui.core.errors import UserError
from match_tui.outside.actions import objects
from match_tui.outside.observations import features, width
from match_tui.outside.roles import Role
from match_tui.outside.world import View

MAX_INPUTS = 10_000  # every step of training is held in memory


@dataclass(frozen=True)
class Inputs:
    """Results are [features, episodes], and zero where there is nothing to encode."""

    seat: int
    role: Role

    def view(self, view: View) -> Floats:
        space, asked = self.role.observations, view.has_future[self.seat]
        inputs = np.zeros((_width(space), len(asked)), np.float32)
        if asked.any():
            seen = [percept.observation for percept in view.percepts[self.seat, asked]]
            inputs[:, asked] = features(space, seen).reshape(len(seen), -1).T
        if not np.isfinite(inputs).all():
            raise UserError(f"seat {self.seat + 1}, step {view.time}: an observation isn't finite")
        return inputs

    def action(self, actions: Array) -> Floats:
        space, native = self.role.actions.space, self.role.actions.native
        inputs = np.zeros((_width(space), len(actions)), np.float32)
        for episode, action in enumerate(actions):
            if action is not None:
                inputs[:, episode] = np.asarray(spaces.flatten(space, native(action)))
        return inputs

    def random_action(self, episodes: int, rng: Generator) -> Array:
        return objects([self.role.actions.random(rng, None) for _ in range(episodes)])


def _width(space: spaces.Space[object]) -> int:
    numbers = width(space)
    if numbers is None or numbers > MAX_INPUTS:
        raise UserError(
            f"a trained critic takes at most {MAX_INPUTS:,} numbers, which {space} doesn't fit; "
            "name a critic of your own, or use none"
        )
    return numbers
