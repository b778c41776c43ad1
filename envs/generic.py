"""The paper's smallest world: no task, only a table of what each command is worth."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats, Ints, one_hot
from match_tui.core.world import Mail, Transition, World

OWN_WAY, ADVICE = 0, 1
DEVIATION = 0.25


class Advantages(World[Ints]):
    """A state is the agent whose turn it is to speak, [episodes]. Nobody observes anything."""

    max_steps = 100

    def __init__(self, matrix: Floats) -> None:
        self.matrix, self.seats = matrix, len(matrix)  # [speakers, listeners]

    def reset(self, episodes: int, rng: Generator) -> Ints:
        return rng.integers(self.seats, size=episodes)

    def playing(self, speaker: Ints) -> Bools:
        return np.ones((self.seats, len(speaker)), bool)

    def speaking(self, speaker: Ints) -> Bools:
        return one_hot(speaker, self.seats)

    def observe(self, speaker: Ints) -> Sequence[Floats]:
        return [np.empty((0, len(speaker)))] * self.seats

    def step(self, speaker: Ints, actions: Ints, mail: Mail, rng: Generator) -> Transition[Ints]:
        advised = (actions == ADVICE) & mail.sent.any(axis=0)
        draw = self.matrix.T.take(speaker, axis=1) + rng.normal(0, DEVIATION, actions.shape)
        reward = np.where(advised, draw, self.matrix.diagonal()[:, None])
        return Transition(self.reset(len(speaker), rng), reward, np.zeros_like(advised))
