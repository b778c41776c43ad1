"""An outside environment that can misbehave. Tests copy it beside their sweep file."""

import os
import time
from pathlib import Path

import gymnasium

GATE = Path(__file__).with_name("gate")


class Toy(gymnasium.Env):
    """Three steps, each worth the action and some noise."""

    observation_space = gymnasium.spaces.Discrete(4)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, fault="none", bonus=0.0, cap=99.0):
        self.fault, self.bonus, self.cap = fault, bonus, cap

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def step(self, action):
        if self.fault == "raise" or (self.fault == "flaky" and GATE.exists()):
            raise RuntimeError("the toy broke")
        if self.fault == "crash":
            os._exit(1)
        while self.fault == "wait" and GATE.exists():
            GATE.with_name(f"waiting-{os.getpid()}").touch()
            time.sleep(0.02)
        self.time += 1
        reward = float(action) + self.bonus + self.np_random.normal(scale=0.1)
        return self.time, min(reward, self.cap), self.time == 3, False, {}


def good(observation):
    return 1


def bad(observation):
    return 0
