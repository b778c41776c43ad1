"""One player's observations and actions as the inputs of a critic that is fitted here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Floats
from match_tui.core.errors import UserError
from match_tui.outside.agents import is_action
from match_tui.outside.batches import Listed, Stacked
from match_tui.outside.observations import features, width
from match_tui.outside.views import Player, TeamView

MAX_INPUTS = 10_000  # every step of training is held in memory


@dataclass(frozen=True)
class Encoder:
    """Results are [features, episodes], and zero where there is nothing to encode."""

    seat: int
    player: Player

    @cached_property
    def _width(self) -> int:
        return _width(self.player.observations)

    def view(self, view: TeamView) -> Floats:
        step = view.steps[self.seat]
        episodes = step.has_future[view.rows].nonzero()[0]
        inputs = np.zeros((len(view.rows), self._width), np.float32)
        if len(episodes):
            space, seen = self.player.observations, step.take(view.rows[episodes]).values
            try:
                inputs[episodes] = features(space, seen).reshape(len(episodes), -1)
            except (IndexError, KeyError, TypeError, ValueError):
                raise UserError(f"seat {self.seat + 1}: an observation isn't in {space}") from None
        return inputs.T

    def action(self, actions: Array) -> Floats:
        space, taken = self.player.actions, is_action(actions)
        inputs = np.zeros((len(actions), _width(space.space)), np.float32)
        if taken.any():
            natives = space.native(actions[taken])
            values = Stacked(natives) if isinstance(natives, np.ndarray) else Listed(natives)
            inputs[taken] = features(space.space, values).reshape(len(values), -1)
        return inputs.T

    def random_action(self, episodes: int, rng: Generator) -> Array:
        return self.player.actions.random(rng, None, episodes)


def _width(space: Any) -> int:
    numbers = width(space)
    if numbers is None or numbers > MAX_INPUTS:
        raise UserError(
            f"a trained critic takes at most {MAX_INPUTS:,} numbers, which {space} doesn't fit; "
            "name a critic of your own, or use none"
        )
    return numbers
