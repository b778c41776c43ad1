"""Small environments, each with one of the habits that real ones have."""

import ctypes
import io
import os
import random
import threading
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Counter(gymnasium.Env):
    """Observes the time, pays the action, and ends after `length` steps in the way given."""

    observation_space = spaces.Box(0, np.inf, (1,))
    action_space = spaces.Discrete(3)

    def __init__(self, length=3, terminates=True, truncates=False):
        self.length, self.ending = length, (terminates, truncates)
        self.taken, self.resets, self.closed = [], 0, False

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.resets = 0, self.resets + 1
        return self.observe(), self.info()

    def step(self, action):
        self.time += 1
        self.taken.append(action)
        ending = self.ending if self.time == self.length else (False, False)
        return self.observe(), self.pay(action), *ending, self.info()

    def observe(self):
        return np.array([self.time], np.float32)

    def pay(self, action):
        return float(action)

    def info(self):
        return {}

    def close(self):
        self.closed = True

    def __deepcopy__(self, memo):
        raise AssertionError("environments must never be copied")


class OneBuffer(Counter):
    def __init__(self):
        super().__init__()
        self.buffer = np.zeros(1, np.float32)

    def observe(self):
        self.buffer[0] = self.time
        return self.buffer


class Masked(Counter):
    def __init__(self, mask):
        super().__init__()
        self.mask = np.array(mask, np.int8)

    def info(self):
        return {"action_mask": self.mask}


class Sloppy(Counter):
    """Draws from the global streams, and pays more each time that it is reused."""

    def pay(self, action):
        return np.random.rand() + random.random() + 100 * (self.resets - 1)  # noqa: NPY002


class Unseedable(Counter):
    def observe(self):
        return np.frombuffer(os.urandom(4), np.uint8).astype(np.float32)


class PaysNan(Counter):
    def pay(self, action):
        return float("nan") if self.time == 2 else 0.0


class Crashes(Counter):
    def pay(self, action):
        return 1 / (2 - self.time)


class Noisy(Counter):
    def pay(self, action):
        print("from Python")
        os.write(1, b"from the descriptor\n")
        ctypes.CDLL(None).printf(b"from C\n")
        return 1.0


class Stalls(Counter):
    """Its fourth step, the first that the check at the start doesn't play, outlasts any test."""

    def __init__(self):
        super().__init__(length=9)

    def pay(self, action):
        if self.time == 4:
            threading.Event().wait(600)
        return 0.0


class Drawn(Counter):
    metadata: ClassVar = {"render_modes": ["ansi"]}

    def __init__(self, picture):
        super().__init__()
        self.picture = picture

    def render(self):
        return io.StringIO("in a\nbuffer") if self.picture == "buffer" else self.picture


class Spaces(Counter):
    """Any spaces. It checks each action against its own."""

    def __init__(self, observations, actions):
        super().__init__()
        self.observation_space, self.action_space = observations, actions

    def observe(self):
        return self.observation_space.sample()

    def pay(self, action):
        assert action in self.action_space
        return np.ones(1)


class Torque(gymnasium.Env):
    """Lasts one step, and pays its action, which lies between 0 and 4."""

    observation_space, action_space = spaces.Box(-1, 1, (3,)), spaces.Box(0, 4, (1,))

    def reset(self, seed=None, options=None):
        return np.ones(3, np.float32), {}

    def step(self, action):
        return np.ones(3, np.float32), float(action[0]), True, False, {}


class Relay(ParallelEnv):
    """`early` is terminated in step 2, `late` joins after step 3, and step 5 ends it for all."""

    metadata: ClassVar = {}
    possible_agents = ("steady", "early", "late")

    def __init__(self, masks=None, needs_all=False):
        self.masks, self.needs_all, self.taken = masks or {}, needs_all, []

    def observation_space(self, agent):
        return spaces.Discrete(9)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.time, self.agents = 0, ["steady", "early"]
        return self._observe(self.agents), {"common": {}}

    def step(self, actions):
        self.taken.append({a: actions[a] for a in self.agents} if self.needs_all else actions)
        self.time += 1
        present = self.agents + ["late"] * (self.time == 3)
        terminated = {agent: agent == "early" and self.time == 2 for agent in present}
        self.agents = [agent for agent in present if not terminated[agent]]
        rewards = dict.fromkeys([*self.possible_agents, "common"], 1.0)
        return self._observe(present), rewards, terminated, {"__all__": self.time == 5}, {}

    def _observe(self, agents):
        seen = {a: {"time": self.time, "action_mask": self.masks.get(a, [1, 1, 1])} for a in agents}
        return seen | {"common": "not an agent"}


class Pair(gymnasium.Env):
    """A team in one environment, by name. `b` is done after one step, and `a` after two."""

    observation_space = spaces.Dict(a=spaces.Discrete(9), b=spaces.Discrete(9))
    action_space = spaces.Dict(a=spaces.Discrete(3), b=spaces.Discrete(3))

    def reset(self, seed=None, options=None):
        self.time = 0
        return {"a": 1, "b": 2}, {}

    def step(self, actions):
        self.time += 1
        return {"a": 1, "b": 2}, actions, {"b": True, "__all__": self.time == 2}, False, {}
