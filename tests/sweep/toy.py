"""An outside environment that can misbehave. Tests copy it beside their sweep file."""

import os
import time
from pathlib import Path

import gymnasium

from match_tui.scenarios.fingerprint import PROBE_STEPS

GATE = Path(__file__).with_name("gate")


class Toy(gymnasium.Env):
    """Three steps, each worth the action and some noise. It waits only where no probe gets."""

    observation_space = gymnasium.spaces.Discrete(4)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, fault="none", bonus=0.0, cap=99.0):
        self.fault, self.bonus, self.cap = fault, bonus, cap
        self.steps = PROBE_STEPS + 1 if fault == "wait" else 3

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def step(self, action):
        if self.fault == "raise" or (self.fault == "flaky" and GATE.exists()):
            raise RuntimeError("the toy broke")
        if self.fault == "crash":
            os._exit(1)
        while self.time == PROBE_STEPS and GATE.exists():
            GATE.with_name(f"waiting-{os.getpid()}").touch()
            time.sleep(0.02)
        self.time += 1
        reward = float(action) + self.bonus + self.np_random.normal(scale=0.1)
        return self.time, min(reward, self.cap), self.time == self.steps, False, {}


def good(observation):
    return 1


def bad(observation):
    return 0
