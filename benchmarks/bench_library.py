"""One agent's bandits beside MABWiser's, and what MATCH adds to a user's loop."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium
import mpe2  # noqa: F401  (registers its environments)
import numpy as np
import pettingzoo
import torch
from mabwiser.mab import MAB, LearningPolicy
from stable_baselines3 import PPO

from benchmarks.bench_kitchen import bare_overcooked
from benchmarks.measure import Row, rate
from match_tui import Bandits, Team, evaluate, gym_env
from match_tui.envs.kitchen import HORIZON

ARMS = [0, 1, 2, 3]
REPEATS, ENVS = 200, 256
SPREAD = "mpe/simple_spread-v4"
PUSHES = np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]])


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
    env, steps = pettingzoo.make("parallel", SPREAD), 0
    rng = np.random.default_rng(0)
    env.reset(seed=0)
    while env.agents:
        env.step({agent: int(rng.random() * 5) for agent in env.agents})
        steps += 1
    return steps


def batched(env: str, policy: Any, method: str) -> int:
    return evaluate(env, policy, method=method, episodes=128)[0].steps


def stepped(team: Team) -> int:
    team.reset()
    return len(list(team))


def sound(observation: np.ndarray) -> int:
    """Head for the nearest landmark."""
    velocity, landmarks = observation[:2], observation[4:10].reshape(3, 2)
    nearest = landmarks[np.linalg.norm(landmarks, axis=1).argmin()]
    return int((PUSHES @ (nearest - 0.35 * velocity)).argmax())


class BesidePlainPartners(gymnasium.Env):
    """The glue that a user would write without MATCH: one seat of `simple_spread`."""

    def __init__(self, partner: Callable[[Any], Any]) -> None:
        self.env, self.partner = pettingzoo.make("parallel", SPREAD), partner
        self.observation_space = self.env.observation_space("agent_0")
        self.action_space = self.env.action_space("agent_0")

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        self.seen, infos = self.env.reset(seed=seed)
        return self.seen["agent_0"], infos["agent_0"]

    def step(self, action: int) -> tuple[Any, ...]:
        partners = {agent: self.partner(self.seen[agent]) for agent in ("agent_1", "agent_2")}
        results = self.env.step({"agent_0": action, **partners})
        self.seen = results[0]
        return tuple(each["agent_0"] for each in results)


def training(env: gymnasium.Env) -> Callable[[], int]:
    """One rollout and one update of a PPO with short rollouts."""
    model = PPO("MlpPolicy", env, n_steps=512, seed=0)

    def work() -> int:
        model.learn(model.n_steps, reset_num_timesteps=False)
        return model.n_steps

    return work


def vector_kitchen() -> Callable[[], int]:
    """A whole episode of every sub-environment, and the step that resets them."""
    envs = gym_env("kitchen", ["random", "passer"], num_envs=ENVS, method="adaptive")
    actions = np.random.default_rng(0).integers(6, size=(HORIZON + 1, ENVS))
    envs.reset(seed=0)

    def work() -> int:
        for each in actions:
            envs.step(each)
        return HORIZON * ENVS

    return work


def environment_rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    model = PPO("MlpPolicy", BesidePlainPartners(sound), seed=1)
    for kind, policy, partner in (
        ("functions", sound, sound),
        ("checkpoints", model, lambda seen: int(model.predict(seen, deterministic=True)[0])),
    ):
        env = gym_env(SPREAD, ["random", policy, policy], method="adaptive", practice_steps=1000)
        ours, plain = rate(training(env), 2), rate(training(BesidePlainPartners(partner)), 2)
        what = f"PPO beside MATCH partners that are {kind}"
        yield Row(what, ours, "steps/s", "plain partners", plain, "0.6")
    what, peer = f"`gym_env`, kitchen, adaptive, {ENVS} environments", "overcooked, observing"
    yield Row(what, rate(vector_kitchen()), "steps/s", peer, rate(bare_overcooked(True)), "5")


def rows() -> Iterator[Row]:
    yield from environment_rows()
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
        (SPREAD, "random", bare_spread),
    ):
        alone = 1e6 / rate(bare)
        works = {
            f"`evaluate`, {method}": partial(batched, env, policy, method)
            for method in ("thompson", "adaptive")
        }
        works["`Team.step`, adaptive"] = partial(stepped, Team(env, policy, method="adaptive"))
        for name, work in works.items():
            yield Row(f"{env}: {name}", 1e6 / rate(work), "µs a step", "bare loop", alone)
