"""Gymnasium tasks, each with a strong policy and a weak one. None comes with a critic.

Beside Gymnasium's own are tasks whose rewards are sparse, constant, delayed, rounded or deceptive.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.random import Generator

from match_tui.core.arrays import Floats, Ints

Outcome = tuple[list[float], float, bool]  # the next state, the reward, and whether it is the end


@dataclass(frozen=True)
class Task:
    env: str | Callable[[], gymnasium.Env[Any, Any]]
    strong: Callable[[Any], Any]
    weak: Callable[[Any], Any] | float  # or the share of the strong one's actions that are random


@dataclass(eq=False)
class Small(gymnasium.Env[Any, Any]):
    """A world whose state is a few numbers, all observed."""

    move: Callable[..., Outcome]  # of a generator, the action and the state's numbers
    action_space: gymnasium.Space[Any]
    steps: int
    start: Callable[[Generator], list[float]] = lambda rng: [0.0]

    def __post_init__(self) -> None:
        self.observation_space = Box(-np.inf, np.inf, (len(self.reset()[0]),), np.float64)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, Any]:
        super().reset(seed=seed)
        self.state, self.time = self.start(self.np_random), 0
        return np.array(self.state), {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        self.state, reward, ended = self.move(self.np_random, action, *self.state)
        self.time += 1
        return np.array(self.state), reward, ended, self.time >= self.steps, {}


def treasure(rng: Generator, action: int, place: float) -> Outcome:
    """A coin lies 3 steps to the left. Treasure lies 25 to the right, and each of those costs."""
    place += 2 * int(action) - 1
    reward = 1.0 if place == -3 else 10.0 if place == 25 else -0.1 * (place > 0)
    return [place], reward, place in (-3, 25)


def signal(rng: Generator, action: int, *numbers: float) -> Outcome:
    """Name the largest of three numbers. The pay is that number, with noise, rounded."""
    return rng.random(3).tolist(), round(2 * numbers[action] + rng.normal(0, 0.5)), False


def orchard(rng: Generator, action: int, growth: float) -> Outcome:
    """Pick berries, water the tree, or harvest it: a tree pays only once it is fully grown."""
    if action == 0:
        return [growth], rng.uniform(0, 0.4), False
    if action == 1:
        return [growth + rng.uniform(0, 0.1)], -0.2, False
    return [0.0], 20.0 * (growth >= 1), False


def docking(rng: Generator, action: Floats, x: float, y: float, *speeds: float) -> Outcome:
    """Push a drifting mass to the origin. The cost is its distance, rounded to a whole number."""
    across, up = (0.98 * v + 0.1 * float(a) for v, a in zip(speeds, action, strict=True))
    return [x + across, y + up, across, up], -round(np.hypot(x, y)), False


def vault(rng: Generator, action: int, x: float, y: float, key: float) -> Outcome:
    """Fetch the key from one corner of a 7×7 room, and open the vault in the next. It pays 1."""
    across, up = ((0, 1), (1, 0), (0, -1), (-1, 0))[action]
    x, y = 3 + clip(x + across - 3, 3), 3 + clip(y + up - 3, 3)
    opened = bool(key) and (x, y) == (6, 0)
    return [x, y, float(key or (x, y) == (0, 0))], float(opened), opened


def fishery(rng: Generator, action: Floats, stock: float) -> Outcome:
    """Catch a share of a stock that grows logistically. A large catch pays at once, but once."""
    stock -= (catch := 0.3 * float(action[0]) * stock)
    return [stock + rng.uniform(0.05, 0.15) * stock * (1 - stock)], catch, False


def ridge(rng: Generator, action: int, along: float, aside: float) -> Outcome:
    """Walk 40 steps along a ridge in gusts. Getting there pays 1, and a fall nothing."""
    along, aside = along + 1, aside + int(action) - 1 + rng.normal(0, 0.65)
    fell = abs(aside) > 2
    return [along, aside], float(along == 40 and not fell), fell or along == 40


def shop(rng: Generator, action: int, stock: float, on_the_way: float) -> Outcome:
    """Order up to 4 goods at 1 each. They come a step later, sell at 3, and cost 0.2 to keep."""
    sold = min(stock, rng.poisson(2))
    return [stock - sold + on_the_way, float(action)], 3 * sold - action - 0.2 * stock, False


def heater(rng: Generator, action: Floats, room: float, radiator: float, outside: float) -> Outcome:
    """Keep a room at 20 degrees, through a radiator that is slow to warm and to cool."""
    radiator += 0.2 * (60 * float(action[0]) - radiator)
    room += 0.05 * (radiator + outside - room)
    return [room, radiator, outside + rng.normal(0, 0.5)], -abs(room - 20), False


def catch(rng: Generator, action: int, paddle: float, ball: float, height: float) -> Outcome:
    """Move a paddle under one falling ball after another. Only a catch pays."""
    paddle = clip(paddle + int(action) - 1, 3)
    if height > 0:
        return [paddle, ball, height - 1], 0.0, False
    return [paddle, float(rng.integers(-3, 4)), 6.0], float(paddle == ball), False


def machine(rng: Generator, action: int, wear: float) -> Outcome:
    """Run a machine for 1 a step, or service it for 3. A worn one may break for good."""
    if action:
        return [0.0], -3.0, False
    return [wear + rng.uniform(0, 0.1)], 1.0, rng.random() < max(wear - 0.6, 0)


def crossing(rng: Generator, action: int, green: float, *queues: float) -> Outcome:
    """Give one of two roads the green light. Each waiting car costs, and a change stops all."""
    cars = np.add(queues, rng.random(2) < (0.6, 0.3))
    cars[action] -= min(cars[action], 2 * (action == green))
    return [float(action), *cars], -cars.sum(), False


def chase(rng: Generator, action: Floats, *offset: float) -> Outcome:
    """Stay within 1 of a target that wanders. Only that pays."""
    x, y = np.subtract(offset, action / 2) + rng.normal(0, 0.25, 2)
    return [x, y], float(np.hypot(x, y) < 1), False


class PaidLate(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Pays what is owed every so many steps, and at the end."""

    def __init__(self, env: str, every: int) -> None:
        super().__init__(gymnasium.make(env))
        self.every = every

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        self.owed: list[float] = []
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        seen, reward, terminated, truncated, info = super().step(action)
        self.owed.append(float(reward))
        paid = 0.0
        if terminated or truncated or len(self.owed) == self.every:
            paid, self.owed = sum(self.owed), []
        return seen, paid, terminated, truncated, info


def balance(seen: Any) -> int:
    position, velocity, angle, spin = seen.tolist()
    return int(0.02 * position + 0.1 * velocity + angle + 0.5 * spin > 0)


def swing_up(seen: Any) -> list[float]:
    """Pumps or sheds energy until the pendulum is near the top, and then holds it there."""
    height, side, spin = seen.tolist()
    if height > 0.85:
        return [clip(-10 * side - 2 * spin, 2)]
    surplus = spin**2 / 2 - 15 * (1 - height)
    return [-2.0 if surplus * spin > 0 else 2.0]


def land(seen: Any) -> int:
    """A proportional controller, with the gains of Gymnasium's heuristic for this task."""
    x, y, drift, climb, tilt, spin, *legs = seen.tolist()
    if any(legs):
        return 2 if climb < -0.1 else 0
    thrust = (0.55 * abs(x) - y - climb) / 2
    torque = (clip(x / 2 + drift, 0.4) - tilt) / 2 - spin
    if max(thrust, abs(torque)) <= 0.05:
        return 0
    return 2 if thrust > abs(torque) else 1 if torque > 0 else 3


def clip(value: float, bound: float) -> float:
    return max(-bound, min(bound, value))


def dock(damping: float, seen: Any) -> list[float]:
    x, y, across, up = seen.tolist()
    return [clip(-x - damping * across, 1), clip(-y - damping * up, 1)]


def unlock(seen: Any) -> int:
    _, y, key = seen.tolist()
    return 2 if y else 1 if key else 3


def clear_each_queue(seen: Any) -> int:
    green, *queues = seen.tolist()
    return int(green) if queues[int(green)] else int(np.argmax(queues))


def optimal(env: str) -> Callable[[int], int]:
    """The best policy of a toy-text environment, by value iteration on its own table."""
    return lambda state: int(_solve(env)[state])


@cache
def _solve(env: str, discount: float = 0.99, sweeps: int = 400) -> Ints:
    table = gymnasium.make(env).get_wrapper_attr("P")
    rows = [(s, a, *outcome) for s in table for a in table[s] for outcome in table[s][a]]
    state, action, chance, after, reward, ended = map(np.array, zip(*rows, strict=True))
    values = np.zeros((len(table), len(table[0])))
    for _ in range(sweeps):
        backup = chance * (reward + discount * values.max(axis=1)[after] * ~ended)
        values[:] = 0
        np.add.at(values, (state, action), backup)
    return values.argmax(axis=1)


CLIFF = "CliffWalkingSlippery-v1"
Treasure = partial(Small, treasure, Discrete(2), 60)
Signal = partial(Small, signal, Discrete(3), 50, lambda rng: rng.random(3).tolist())
Orchard = partial(Small, orchard, Discrete(3), 150)
Docking = partial(Small, docking, Box(-1, 1, (2,)), 80, lambda rng: [*rng.uniform(-6, 6, 2), 0, 0])
Vault = partial(Small, vault, Discrete(4), 40, lambda rng: [*rng.integers(2, 6, 2).tolist(), 0.0])
Fishery = partial(Small, fishery, Box(0, 1, (1,)), 100, lambda rng: [rng.uniform(0.2, 0.4)])
Ridge = partial(Small, ridge, Discrete(3), 40, lambda rng: [0.0, 0.0])
Shop = partial(Small, shop, Discrete(5), 60, lambda rng: [3.0, 0.0])
Heater = partial(Small, heater, Box(0, 1, (1,)), 100, lambda rng: [15, 0, rng.uniform(-5, 10)])
Catch = partial(Small, catch, Discrete(3), 70, lambda rng: [0, float(rng.integers(-3, 4)), 6])
Machine = partial(Small, machine, Discrete(2), 100)
Crossing = partial(Small, crossing, Discrete(2), 80, lambda rng: [0.0, 0.0, 0.0])
Chase = partial(Small, chase, Box(-1, 1, (2,)), 60, lambda rng: rng.uniform(-4, 4, 2).tolist())

GYMNASIUM = {
    "pole": Task("CartPole-v1", balance, lambda seen: int(seen[2] > 0)),
    "car": Task("MountainCar-v0", lambda seen: 2 * int(seen[1] > 0), lambda seen: 2),
    "lake": Task("FrozenLake8x8-v1", optimal("FrozenLake8x8-v1"), 0.5),
    "taxi": Task("Taxi-v4", optimal("Taxi-v4"), 0.8),
    "pendulum": Task("Pendulum-v1", swing_up, lambda seen: [clip(-float(seen[2]), 2)]),
} | ({"lander": Task("LunarLander-v3", land, 0.7)} if find_spec("Box2D") else {})
TUNING = {
    "acrobot": Task("Acrobot-v1", lambda seen: 2 * int(seen[5] > 0), 0.7),
    "hill": Task("MountainCarContinuous-v0", lambda s: [2.0 * (s[1] >= 0) - 1], lambda s: [0.0]),
    "treasure": Task(Treasure, lambda seen: 1, lambda seen: 0),
    "late pendulum": Task(partial(PaidLate, "Pendulum-v1", 200), swing_up, lambda seen: [1.0]),
    "cliff": Task(partial(gymnasium.make, CLIFF, max_episode_steps=150), optimal(CLIFF), 0.4),
    "signal": Task(Signal, lambda seen: int(seen.argmax()), lambda seen: int(seen[1] > 0.5)),
    "pond": Task("FrozenLake-v1", optimal("FrozenLake-v1"), lambda s: 1 + (s > 12 or s % 4 < 2)),
    "ridge": Task(Ridge, lambda seen: 1 - int(clip(round(seen[1]), 1)), lambda seen: 1),
    "orchard": Task(Orchard, lambda seen: 2 if seen[0] >= 1 else 1, lambda seen: 0),
    "late pole": Task(partial(PaidLate, "CartPole-v1", 50), balance, lambda s: int(s[3] > 0)),
    "docking": Task(Docking, partial(dock, 5.0), partial(dock, 0.5)),
    "vault": Task(Vault, unlock, 0.75),
    "fishery": Task(Fishery, lambda seen: [0.3 * (seen[0] > 0.5)], lambda seen: [0.6]),
}
HELD_OUT = {
    "shop": Task(Shop, lambda seen: 2 + int(clip(5 - seen.sum(), 2)), lambda seen: 1),
    "heater": Task(Heater, lambda s: [0.5 + clip(5.8 - 0.3 * s[0] - s[1] / 100, 0.5)], 0.8),
    "catch": Task(Catch, lambda seen: 1 + int(np.sign(seen[1] - seen[0])), 0.8),
    "machine": Task(Machine, lambda seen: int(seen[0] > 0.6), lambda seen: 0),
    "crossing": Task(Crossing, clear_each_queue, lambda seen: int(seen[2] > seen[1])),
    "chase": Task(Chase, lambda seen: (2 * seen).clip(-1, 1), lambda seen: seen.clip(-1, 1) / 8),
}
TASKS = GYMNASIUM | TUNING | HELD_OUT
