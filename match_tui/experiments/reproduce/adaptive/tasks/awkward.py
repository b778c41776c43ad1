"""Tasks whose rewards are sparse, constant, delayed, rounded or deceptive."""

from functools import partial
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.wrappers import TimeLimit

from match_tui.core.arrays import Floats
from match_tui.experiments.reproduce.adaptive.tasks.classic import balance, clip, swing_up
from match_tui.experiments.reproduce.adaptive.tasks.task import Optimal, Sloppy, Task

Outcome = tuple[list[float], float, bool]  # the next state, the reward, and whether it is the end


class Small(gymnasium.Env[Any, Any]):
    """A world whose state is a few numbers, all observed."""

    steps: int

    def __init__(self) -> None:
        self.observation_space = Box(-np.inf, np.inf, (len(self.start()),), np.float64)

    def start(self) -> list[float]:
        raise NotImplementedError

    def move(self, action: Any, *state: float) -> Outcome:
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, Any]:
        super().reset(seed=seed)
        self.state, self.time = self.start(), 0
        return np.array(self.state), {}

    def step(self, action: Any) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        self.state, reward, ended = self.move(action, *self.state)
        self.time += 1
        return np.array(self.state), reward, ended, self.time >= self.steps, {}


class Treasure(Small):
    """A coin lies 3 steps to the left. Treasure lies 25 to the right, and each of those costs."""

    action_space, steps = Discrete(2), 60

    def start(self) -> list[float]:
        return [0.0]

    def move(self, action: Any, *state: float) -> Outcome:
        place = state[0] + 2 * int(action) - 1
        reward = 1.0 if place == -3 else 10.0 if place == 25 else -0.1 * (place > 0)
        return [place], reward, place in (-3, 25)


class Signal(Small):
    """Name the largest of three numbers. The pay is that number, with noise, rounded."""

    action_space, steps = Discrete(3), 50

    def start(self) -> list[float]:
        return self.np_random.random(3).tolist()

    def move(self, action: Any, *state: float) -> Outcome:
        return self.start(), round(2 * state[action] + self.np_random.normal(0, 0.5)), False


class Orchard(Small):
    """Pick berries, water the tree, or harvest it: a tree pays only once it is fully grown."""

    action_space, steps = Discrete(3), 150

    def start(self) -> list[float]:
        return [0.0]

    def move(self, action: Any, *state: float) -> Outcome:
        (growth,) = state
        if action == 0:
            return [growth], self.np_random.uniform(0, 0.4), False
        if action == 1:
            return [growth + self.np_random.uniform(0, 0.1)], -0.2, False
        return [0.0], 20.0 * (growth >= 1), False


class Docking(Small):
    """Push a drifting mass to the origin. The cost is its distance, rounded to a whole number."""

    action_space, steps = Box(-1, 1, (2,)), 80

    def start(self) -> list[float]:
        return [*self.np_random.uniform(-6, 6, 2).tolist(), 0.0, 0.0]

    def move(self, action: Any, *state: float) -> Outcome:
        x, y, across, up = state
        across, up = (0.98 * v + 0.1 * float(a) for v, a in zip((across, up), action, strict=True))
        return [x + across, y + up, across, up], -round(np.hypot(x, y)), False


class Vault(Small):
    """Fetch the key from one corner of a 7×7 room, and open the vault in the next. It pays 1."""

    action_space, steps = Discrete(4), 40

    def start(self) -> list[float]:
        return [*self.np_random.integers(2, 6, 2).tolist(), 0.0]

    def move(self, action: Any, *state: float) -> Outcome:
        x, y, key = state
        across, up = ((0, 1), (1, 0), (0, -1), (-1, 0))[action]
        x, y = 3 + clip(x + across - 3, 3), 3 + clip(y + up - 3, 3)
        opened = bool(key) and (x, y) == (6, 0)
        return [x, y, float(key or (x, y) == (0, 0))], float(opened), opened


class Fishery(Small):
    """Catch a share of a stock that grows logistically. A large catch pays at once, but once."""

    action_space, steps = Box(0, 1, (1,)), 100

    def start(self) -> list[float]:
        return [self.np_random.uniform(0.2, 0.4)]

    def move(self, action: Any, *state: float) -> Outcome:
        catch = 0.3 * float(action[0]) * state[0]
        stock = state[0] - catch
        return [stock + self.np_random.uniform(0.05, 0.15) * stock * (1 - stock)], catch, False


class Ridge(Small):
    """Walk 40 steps along a ridge in gusts. Getting there pays 1, and a fall nothing."""

    action_space, steps = Discrete(3), 40

    def start(self) -> list[float]:
        return [0.0, 0.0]

    def move(self, action: Any, *state: float) -> Outcome:
        along, aside = state[0] + 1, state[1] + int(action) - 1 + self.np_random.normal(0, 0.65)
        fell = abs(aside) > 2
        return [along, aside], float(along == self.steps and not fell), fell or along == self.steps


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


def cliff() -> gymnasium.Env[Any, Any]:
    return TimeLimit(gymnasium.make("CliffWalkingSlippery-v1"), 150)


def swing(seen: Any) -> int:
    return 2 * int(seen[5] > 0)


def tend(seen: Any) -> int:
    return 2 if seen[0] >= 1 else 1


def dock(damping: float, seen: Any) -> list[float]:
    x, y, across, up = seen.tolist()
    return [clip(-x - damping * across, 1), clip(-y - damping * up, 1)]


def unlock(seen: Any) -> int:
    _, y, key = seen.tolist()
    return 2 if y else 1 if key else 3


_cliff, _pond = Optimal("CliffWalkingSlippery-v1"), Optimal("FrozenLake-v1")

TUNING = (
    Task("acrobot", "Acrobot-v1", swing, Sloppy(swing, 0.7, 3)),
    Task(
        "hill",
        "MountainCarContinuous-v0",
        lambda seen: [1.0 if seen[1] >= 0 else -1.0],
        lambda seen: [0.0],
    ),
    Task("treasure", Treasure, lambda seen: 1, lambda seen: 0),
    Task("late pendulum", partial(PaidLate, "Pendulum-v1", 200), swing_up, lambda seen: [1.0]),
    Task("cliff", cliff, _cliff, Sloppy(_cliff, 0.4, 4)),
    Task("signal", Signal, lambda seen: int(seen.argmax()), lambda seen: int(seen[1] > 0.5)),
    Task("pond", _pond.env, _pond, lambda state: 2 if state > 12 or state % 4 < 2 else 1),
)
HELD_OUT = (
    Task("ridge", Ridge, lambda seen: 1 - int(clip(round(seen[1]), 1)), lambda seen: 1),
    Task("orchard", Orchard, tend, lambda seen: 0),
    Task("late pole", partial(PaidLate, "CartPole-v1", 50), balance, lambda s: int(s[3] > 0)),
    Task("docking", Docking, partial(dock, 5.0), partial(dock, 0.5)),
    Task("vault", Vault, unlock, Sloppy(unlock, 0.75, 4)),
    Task("fishery", Fishery, lambda seen: [0.3 * (seen[0] > 0.5)], lambda seen: [0.6]),
)
