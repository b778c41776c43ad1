"""One agent's bandits beside MABWiser's, and what MATCH adds to a step of real environments."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium
import mpe2  # noqa: F401  (registers its environments)
import numpy as np
import pettingzoo
from mabwiser.mab import MAB, LearningPolicy

from benchmarks.measure import Row, rate
from match_tui import Bandits, Team, evaluate

ARMS = [0, 1, 2, 3]
REPEATS, ENVS = 200, 256


def mabwiser() -> Callable[[], int]:
    bandit = MAB(ARMS, LearningPolicy.ThompsonSampling())
    bandit.fit(ARMS, [1, 0, 1, 0])

    def work() -> int:
        for turn in range(REPEATS):
            bandit.partial_fit([bandit.predict()], [turn % 2])
        return REPEATS

    return work


def ours(method: str) -> Callable[[], int]:
    bandits, speakers = Bandits(0, len(ARMS), method), ARMS[1:]

    def work() -> int:
        for turn in range(REPEATS):
            bandits.choose_speaker(speakers)
            bandits.learn(turn % 2 - 0.5)
        return REPEATS

    return work


def batch(critic: bool) -> Callable[[], int]:
    """One episode in fifty ends at each step."""
    bandits, rng = Bandits(0, len(ARMS), envs=ENVS), np.random.default_rng(0)
    numbers, done = rng.normal(size=(REPEATS, 3, ENVS)), rng.random((REPEATS, ENVS)) < 0.02
    actions = rng.integers(2, size=(ENVS, len(ARMS)))

    def work() -> int:
        for (reward, *values), ended in zip(numbers, done, strict=True):
            bandits.choose_speaker()
            bandits.observe(reward, actions, done=ended, values=tuple(values) if critic else None)
        return REPEATS * ENVS

    return work


def practised() -> int:
    Team("CartPole-v1", balance).step()
    return 1


def balance(observation: Any) -> int:
    return int(observation[2] + observation[3] > 0)


def bare_cartpole() -> int:
    env, steps, done = gymnasium.make("CartPole-v1"), 0, False
    observation, _ = env.reset(seed=0)
    while not done:
        observation, _, terminated, truncated, _ = env.step(balance(observation))
        steps, done = steps + 1, terminated or truncated
    return steps


def bare_spread() -> int:
    env, steps = pettingzoo.make("parallel", "mpe/simple_spread-v4"), 0
    rng = np.random.default_rng(0)
    env.reset(seed=0)
    while env.agents:
        env.step({agent: int(rng.random() * 5) for agent in env.agents})
        steps += 1
    return steps


def batched(env: str, policy: Any, method: str) -> int:
    return evaluate(env, policy, method=method, episodes=128)[0].steps


def stepped(team: Team) -> int:
    return team.play()[0].step


def rows() -> Iterator[Row]:
    theirs = rate(mabwiser())
    for method in ("thompson", "adaptive"):
        what = f"`Bandits`, {method}: choose and `learn`, 4 arms"
        yield Row(what, rate(ours(method)), "a second", "MABWiser", theirs)
    for critic in (False, True):
        what = f"`Bandits`, adaptive, {ENVS} environments, {'with' if critic else 'no'} values"
        yield Row(what, rate(batch(critic)), "a second", "MABWiser", theirs, "50")
    yield Row("Practice on CartPole-v1", 1 / rate(practised), "s", goal="at most 2")

    for env, policy, bare in (
        ("CartPole-v1", balance, bare_cartpole),
        ("mpe/simple_spread-v4", "random", bare_spread),
    ):
        alone = 1e6 / rate(bare)
        works = {
            f"`evaluate`, {method}": partial(batched, env, policy, method)
            for method in ("thompson", "adaptive")
        }
        works["`Team.step`, adaptive"] = partial(stepped, Team(env, policy, method="adaptive"))
        for name, work in works.items():
            yield Row(f"{env}: {name}", 1e6 / rate(work), "µs a step", "bare loop", alone)
