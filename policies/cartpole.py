"""The four Cart Pole policies of the authors' code, from random to nearly perfect."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.agent import Policy
from match_tui.core.arrays import Bools, Floats, Ints


def coin(motion: Floats, wanted: Bools, rng: Generator) -> Ints:
    return rng.integers(2, size=wanted.shape, dtype=np.int8)


@dataclass(frozen=True)
class Balancer:
    """Pushes right when a weighted sum of the cart's motion is positive."""

    position: float = 0.0
    velocity: float = 0.0
    angle: float = 0.0
    spin: float = 0.0

    def __call__(self, motion: Floats, wanted: Bools, rng: Generator) -> Ints:
        lean = np.array([self.position, self.velocity, self.angle, self.spin]) @ motion
        return np.array([lean > 0] * len(wanted), np.int8)


POLICIES: dict[int, Policy] = {
    1: coin,
    2: Balancer(spin=1),
    3: Balancer(angle=1, spin=1),
    4: Balancer(position=0.05, velocity=0.05, angle=1, spin=1),
}
