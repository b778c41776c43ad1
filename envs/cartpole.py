"""Cart Pole (Barto, Sutton and Anderson, 1983) with Gymnasium's constants, and an adviser."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats, Ints
from match_tui.core.world import Mail, Transition, World

LISTENER, SPEAKER = 0, 1
LEFT, RIGHT = 0, 1

GRAVITY, FORCE, TIME_STEP = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_POLE = 0.1, 1.1, 0.5
MAX_POSITION, MAX_ANGLE = 2.4, np.radians(12)


@dataclass(slots=True)
class Cart:
    motion: Floats  # [4, episodes]: position, velocity, angle, angular velocity
    upright: Bools  # [episodes]


class CartAndPole(World[Cart]):
    """The listener drives. The speaker sees the same, and commands at every step."""

    seats = 2
    advisers = 1
    max_steps = 500

    def reset(self, episodes: int, rng: Generator) -> Cart:
        return Cart(rng.uniform(-0.05, 0.05, (4, episodes)), np.ones(episodes, bool))

    def playing(self, cart: Cart) -> Bools:
        return np.array([cart.upright, np.zeros_like(cart.upright)])

    def observe(self, cart: Cart) -> Sequence[Floats]:
        return [cart.motion] * self.seats

    def links(self, cart: Cart) -> Bools:
        # The speaker has no link to itself, so it can't stay silent.
        return np.array([[True, False], [True, False]])[..., None]

    def step(
        self, cart: Cart, actions: Ints, mail: Mail | None, rng: Generator
    ) -> Transition[Cart]:
        motion = cart.motion + TIME_STEP * rates(cart.motion, FORCE * (2 * actions[LISTENER] - 1))
        position, _, angle, _ = motion
        upright = cart.upright & (np.abs(position) <= MAX_POSITION) & (np.abs(angle) <= MAX_ANGLE)
        return Transition(Cart(motion, upright), np.ones(actions.shape), np.array([~upright] * 2))


def rates(motion: Floats, force: Floats) -> Floats:
    """How fast each part of `motion` changes under a force on the cart."""
    _, velocity, angle, spin = motion
    sine, cosine = np.sin(angle), np.cos(angle)
    lever = POLE_MASS * HALF_POLE / TOTAL_MASS
    push = force / TOTAL_MASS + lever * spin**2 * sine
    turning = (GRAVITY * sine - cosine * push) / (4 / 3 * HALF_POLE - lever * cosine**2)
    return np.array([velocity, push - lever * turning * cosine, spin, turning])
