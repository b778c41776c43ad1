"""The paper's Cart Pole listener (section 3.2): one agent drives, and another advises."""

from math import cos, degrees, sin
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator

from match_tui.core.agent import Agent
from match_tui.core.arrays import Ints
from match_tui.core.critic import Situation
from match_tui.core.sampler import Sampler
from match_tui.core.samplers.fixed import Ranked
from match_tui.envs.cartpole import LEFT, LISTENER, MAX_POSITION, RIGHT, Cart, CartAndPole
from match_tui.policies.cartpole import POLICIES
from match_tui.records import Move, Rules, Seat, Stage
from match_tui.scenarios.base import Scenario, Settings, option
from match_tui.scenarios.critics import Encoding, Recipe, shipped_critics
from match_tui.scenes import Plane, Shape

MOVES = (Move("←", LEFT, "left"), Move("→", RIGHT, "right"))
DRAWN_POLE = 2.0  # twice its true length, so that a lean of a few degrees shows


class Cartpole(Settings, frozen=True, kw_only=True, tag="cartpole"):
    summary = "One agent balances a pole, and another advises."

    listener: Annotated[
        int, option("The listener's policy, from 1 (random) to 4 (best).", "1..4", ge=1, le=4)
    ] = 1
    speaker: Annotated[int, option("The speaker's policy.", "1..4", ge=1, le=4)] = 4

    def build(self) -> Scenario:
        recipe = Recipe(
            f"cartpole, listener P{self.listener}",
            [Encoding(np.asarray, _direction, _random_push, Situation(np.asarray, 4))],
            kind="q",
            episodes=2000,
        )
        (critic,) = shipped_critics(self.critic, f"cartpole-p{self.listener}", recipe)
        listener = Agent(f"P{self.listener} listener", POLICIES[self.listener], critic)
        speaker = Agent(f"P{self.speaker} speaker", POLICIES[self.speaker])
        seats = Seat(listener.name, MOVES), Seat(speaker.name, MOVES, adviser=True)
        world = CartAndPole()
        rules = Rules(
            "Keep the pole within 12 degrees of upright, and the cart on the track. Each step "
            "pushes the cart left or right.",
            "The block is the cart. Agent 1 drives it, and agent 2 gives advice.",
            f"Each step pays {self.reward_scale:g} until the pole falls, for at most "
            f"{self.max_steps or world.max_steps} steps.",
        )
        return Scenario(
            world,
            [listener, speaker],
            Stage(self.name, seats, rules=rules),
            picture,
            oracle=self._oracle,
            recipe=recipe,
            shard_size=4096,
        )

    def _oracle(self, seat: int) -> tuple[Sampler[Any], Sampler[Any]]:
        """Always follow the better policy; of two equals, one's own."""
        return Ranked((self.listener + 0.5, self.speaker)), Ranked.only(LISTENER, 2)


def picture(cart: Cart) -> Plane:
    x, _, angle, _ = cart.motion.tolist()
    x, edge = round(x, 3), MAX_POSITION
    tip = round(x + DRAWN_POLE * sin(angle), 3), round(0.3 + DRAWN_POLE * cos(angle), 3)
    shapes = (
        Shape("line", ((-edge, 0.3), (-edge, 0.0), (edge, 0.0), (edge, 0.3))),
        Shape("line", ((x, 0.3), tip), seat=LISTENER),
        Shape("box", ((round(x - 0.3, 3), 0.0), (round(x + 0.3, 3), 0.3)), seat=LISTENER),
    )
    caption = f"pole {degrees(angle):+.1f} of 12 degrees, cart {x:+.2f}"
    return Plane(((-2.8, -0.1), (2.8, 2.4)), shapes, caption)


def _direction(pushes: Ints) -> Ints:
    return 2 * pushes[None] - 1


def _random_push(episodes: int, rng: Generator) -> Ints:
    return rng.integers(2, size=episodes)
