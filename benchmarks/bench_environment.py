"""A PPO in an environment that a user wrote, beside its own library's `evaluate_policy`."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from benchmarks.measure import Row, rate
from match_tui import evaluate

STEPS, EPISODES, EPISODES_FOR_TWO_JOBS = 200, 512, 8192
PUSHES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]], np.float32)


class Puck(gymnasium.Env[Any, Any]):
    """Push a sliding puck to the middle of a table. Each step costs its distance from there."""

    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Box(-1, 1, (4,))
        self.action_space = gymnasium.spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, 1, 2).astype(np.float32)
        self.speed, self.time = np.zeros(2, np.float32), 0
        return np.concatenate([self.place, self.speed]), {}

    def step(self, action: Any) -> Any:
        self.speed = 0.9 * self.speed + 0.01 * PUSHES[action]
        self.place = np.clip(self.place + self.speed, -1, 1)
        self.time += 1
        seen = np.concatenate([self.place, self.speed])
        return seen, -float(np.linalg.norm(self.place)), False, self.time == STEPS, {}


def peer(model: PPO, env: Any) -> int:
    """One episode in each environment, which were made before the clock started."""
    _, lengths = evaluate_policy(model, env, env.num_envs, return_episode_rewards=True)
    return int(np.sum(lengths))


def ours(file: Path, method: str, episodes: int = EPISODES, jobs: int = 1) -> int:
    """Everything counts: loading the file, the environments, the check, practice and workers."""
    return evaluate(Puck, file, method=method, episodes=episodes, jobs=jobs)[0].steps


def bare_loop(model: PPO) -> int:
    """What no evaluation can do without: the environments' steps, and `predict`."""
    envs = [Puck() for _ in range(EPISODES)]
    seen = [env.reset(seed=seed)[0] for seed, env in enumerate(envs)]
    for _ in range(STEPS):
        actions, _ = model.predict(np.array(seen), deterministic=True)
        seen = [env.step(action)[0] for env, action in zip(envs, actions, strict=True)]
    return STEPS * EPISODES


def by_the_clock(work: Callable[[], int]) -> float:
    start = time.perf_counter()
    return work() / (time.perf_counter() - start)


def rows() -> Iterator[Row]:
    model = PPO("MlpPolicy", Puck(), seed=0)
    theirs = max(rate(partial(peer, model, make_vec_env(Puck, n, seed=0)), 0.5) for n in (64, 256))
    row = partial(Row, unit="steps/s", peer="`evaluate_policy`", theirs=theirs)
    with tempfile.TemporaryDirectory() as folder:
        model.save(file := Path(folder, "ppo.zip"))
        yield row("A bare loop", rate(partial(bare_loop, model)))
        for method, goal in (("none", "1.1"), ("adaptive", "0.8")):
            yield row(f"One job, `{method}`", rate(partial(ours, file, method)), goal=goal)
        for method, goal in (("none", "2"), ("adaptive", "1.4")):
            speed = by_the_clock(partial(ours, file, method, EPISODES_FOR_TWO_JOBS, jobs=2))
            yield row(f"Two jobs, `{method}`, by the clock", speed, goal=goal)
