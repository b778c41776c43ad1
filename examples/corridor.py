"""A world of your own: four walkers, some with a poor sense of direction, look for a door.

match-tui watch examples/corridor.py:Corridor --length 8 --human 1
"""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import numpy as np
from numpy.random import Generator

from match_tui import (
    Agent,
    Array,
    Bools,
    Encoding,
    Floats,
    Mail,
    Move,
    Plane,
    Recipe,
    Scenario,
    Seat,
    Settings,
    Shape,
    Stage,
    Transition,
    ValueCritic,
    World,
    option,
)

SENSES = {"Lost": 0.3, "Dizzy": 0.5, "Fair": 0.7, "Guide": 0.95}  # the chance of pointing doorwards
LEFT, RIGHT = 0, 1


class Hall(World[Array]):
    """The state is each walker's place, [seats, episodes]. The door is at 0."""

    seats = len(SENSES)

    def __init__(self, length: int) -> None:
        self.length = length
        self.max_steps = 5 * length

    def reset(self, episodes: int, rng: Generator) -> Array:
        return rng.choice([-self.length, self.length], (self.seats, episodes))

    def playing(self, state: Array) -> Bools:
        return state != 0

    def observe(self, state: Array) -> Sequence[Array]:
        return [state] * self.seats  # an agent must see a teammate to advise it

    def step(self, state: Array, actions: Array, mail: Mail, rng: Generator) -> Transition[Array]:
        # Finished walkers are stepped with the rest, and must stay where they are.
        moves = np.where(actions == RIGHT, 1, -1) * self.playing(state)
        places = np.clip(state + moves, -self.length, self.length)
        return Transition(places, np.full(state.shape, -1.0), places == 0)

    def picture(self, places: Array) -> Plane:
        end, top = self.length + 1, 2
        walls = [Shape("line", ((-end, y), (end, y))) for y in (0, top)]
        door = Shape("line", ((0, 0), (0, top)))
        walkers = [
            Shape("marker", ((place, 1),), str(seat + 1), seat) for seat, place in enumerate(places)
        ]
        return Plane(((-end, 0), (end, top)), (*walls, door, *walkers), "Reach the middle line")


def point(sense: float, places: Array, wanted: Bools, rng: Generator) -> Array:
    """A way for every walker: the agent's own move, and its commands."""
    doorwards = rng.random(places.shape) < sense
    return np.where(doorwards == (places < 0), RIGHT, LEFT)


def value(seat: int, places: Array) -> Floats:
    """Two steps a cell, a middling walker's pace, so that a step doorwards is good news."""
    return -2.0 * np.abs(places[seat])


def features(seat: int, places: Array) -> Array:
    return np.abs(places[[seat]])


class Corridor(Settings, frozen=True, kw_only=True, tag="corridor"):
    length: Annotated[int, option("Cells from each end to the door.", "N", ge=1, le=100)] = 12

    def build(self) -> Scenario:
        hall = Hall(self.length)
        encodings = [Encoding(partial(features, seat)) for seat in range(hall.seats)]
        recipe = Recipe(f"corridor of {self.length}", encodings, discount=0.95, method="prior")
        agents = [
            Agent(name, partial(point, sense), ValueCritic(partial(value, seat), discount=1.0))
            for seat, (name, sense) in enumerate(SENSES.items())
        ]
        moves = (Move("left", LEFT, "left"), Move("right", RIGHT, "right"))
        stage = Stage("corridor", tuple(Seat(name, moves) for name in SENSES))
        return Scenario(hall, agents, stage, hall.picture, recipe=recipe)
