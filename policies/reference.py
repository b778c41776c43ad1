"""The hand-written agents of the reference world (paper, section 5.3)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats, one_hot, pick, winner
from match_tui.core.sampler import Sampler
from match_tui.core.samplers.fixed import NEVER, Ranked
from match_tui.envs.reference import AGENTS, LANDMARKS, TEAMMATES, View, capped, squared_length

BRAKE = 0.1
CLOSE_ENOUGH = 0.005  # a squared length


@dataclass(frozen=True)
class Guide:
    """Sends teammates to their goals. For itself, it can only guess among the landmarks."""

    seat: int
    noise: float
    malicious: bool = False

    def __call__(self, view: View, wanted: Bools, rng: Generator) -> Floats:
        shape = AGENTS, *view.velocity.shape
        forces: Floats = self.noise * rng.standard_normal(shape, np.float32)
        forces[TEAMMATES[self.seat]] += view.teammates_goals - view.teammates
        forces[self.seat] += _guess(view.landmarks, rng) - BRAKE * view.velocity
        forces = capped(forces) * (squared_length(forces) >= CLOSE_ENOUGH)[:, None]
        return -forces if self.malicious else forces

    def command_prior(self, view: View) -> Floats:
        """1/2 for the teammate furthest from its goal, 1/3 for the other, 1/6 for silence."""
        first, second = squared_length(view.teammates_goals - view.teammates)
        sixths = np.ones((AGENTS, len(first)))
        sixths[TEAMMATES[self.seat]] = 2 + np.array([first >= second, first < second])
        return sixths / 6

    def follow_prior(self, view: View) -> Floats:
        """Each command weighs three times as much as its own idea."""
        return np.where(np.arange(AGENTS)[:, None] == self.seat, 1 / 7, 3 / 7)


def _guess(landmarks: Floats, rng: Generator) -> Floats:
    """The nearest landmark or the middle of all three, by the toss of a coin."""
    nearest = pick(landmarks, one_hot(winner(-squared_length(landmarks), 0), LANDMARKS))
    middle = landmarks.mean(axis=0)
    return middle + (nearest - middle) * rng.integers(2, size=landmarks.shape[-1], dtype=bool)


def reference_oracle(good: int, seat: int) -> tuple[Sampler[Any], Sampler[Any]]:
    """The first `good` seats command each other in a cycle, and obey nobody else."""
    others = range(AGENTS)
    follow = [0.0 if other == seat else 1.0 if other < good else NEVER for other in others]
    command = [float(other == (seat + 1) % good) for other in others]
    return Ranked(tuple(follow)), Ranked(tuple(command))
