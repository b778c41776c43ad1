"""A listener and its advisers on a task. Every kind of policy is made from the task's own two."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from numpy.random import Generator, default_rng

from match_tui.core.arrays import Array, Ints
from match_tui.experiments.reproduce.adaptive.rivals import max_following
from match_tui.experiments.reproduce.adaptive.tasks import TASKS
from match_tui.outside.member import Member
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.outside import Outside

Policy = Callable[[Any, Any, Generator], Any]  # of the observation, the mask and a generator

FAMILIES = "useless", "random", "specialised", "middling", "intermittent", "treacherous"
MOST_ADVISERS = 15


class Team(Settings, frozen=True, kw_only=True, tag="team"):
    task: str
    kinds: tuple[str, ...]  # the listener's first: expert, weak, or one of `FAMILIES`
    turned: bool = False  # whether treacherous advisers have turned bad
    practice_steps: int | None = 20_000

    @property
    def runs_code(self) -> bool:
        return True

    def build(self) -> Scenario:
        members = tuple(Member(self._policy(seat), kind) for seat, kind in enumerate(self.kinds))
        scenario = Outside(env=TASKS[self.task].env, seats=members).build()
        assert scenario.recipe
        view, (observations, _, seen) = scenario.recipe.encodings[0].view, _survey(self.task)

        def cell(views: Any) -> Ints:
            if isinstance(observations, Discrete):
                return view(views).argmax(axis=0)
            return (seen.mean(axis=0) < view(views).T) @ 2 ** np.arange(seen.shape[1])

        cells = int(getattr(observations, "n", 2 ** seen[0].size))
        bonuses = {"mamba": 0.0, "maps": 1.0}
        rivals = {name: partial(max_following, cell, cells, b) for name, b in bonuses.items()}
        return replace(scenario, methods=rivals)

    def _policy(self, seat: int) -> Any:
        task, rng = TASKS[self.task], default_rng([self.seed, seat, len(self.kinds)])
        actions, kind = _survey(self.task)[1], self.kinds[seat]
        expert, wrong = partial(_plain, task.strong), partial(_contrary, task.strong, actions)
        weak: Policy = partial(_plain, task.weak)
        if isinstance(task.weak, float):
            weak = partial(_mixed, task.weak, partial(_random, actions), expert)
        sides = (wrong, expert) if self.kinds[:seat].count(kind) % 2 else (expert, wrong)
        return {
            "expert": expert,
            "weak": weak,
            "useless": _untrained(self.task, rng),
            "random": "random",
            "specialised": _specialised(self.task, *sides),
            "middling": partial(_mixed, rng.uniform(0.3, 0.7), weak, expert),
            "intermittent": partial(_Intermittent, expert, wrong),
            "treacherous": wrong if self.turned else expert,
        }[kind]


def generate(task: str, listener: str, family: str, rng: Generator) -> Team:
    """One adviser is of `family`, and so is about half of the rest; the others are useless or
    random. In a mixed team, each is of any family."""
    pool = FAMILIES if family == "mixed" else (family, family, "useless", "random")
    advisers = rng.choice(pool, rng.integers(1, MOST_ADVISERS + 1)).tolist()
    if family != "mixed":
        advisers[rng.integers(len(advisers))] = family
    return Team(task=task, kinds=(listener, *advisers))


@cache
def _survey(name: str) -> tuple[Any, Any, Array]:
    """A task's spaces, and what its strong policy observes in a thousand steps."""
    task, visited = TASKS[name], []
    with gymnasium.make(task.env) if isinstance(task.env, str) else task.env() as env:
        seen, _ = env.reset(seed=0)
        for _ in range(1000):
            visited.append(seen)
            seen, _, terminated, truncated, _ = env.step(task.strong(seen))
            seen = env.reset()[0] if terminated or truncated else seen
    return env.observation_space, env.action_space, np.array(visited)


def _plain(policy: Any, seen: Any, mask: Any, rng: Generator) -> Any:
    return policy(seen)


def _contrary(policy: Any, actions: Any, seen: Any, mask: Any, rng: Generator) -> Any:
    """The mirror image of the policy's action, or the next legal one in the list."""
    if not isinstance(actions, Discrete):
        return actions.low + actions.high - policy(seen)
    later = ((policy(seen) + step) % actions.n for step in range(1, actions.n + 1))
    return next(action for action in later if mask is None or mask[action])


def _random(actions: Any, seen: Any, mask: Any, rng: Generator) -> Any:
    if not isinstance(actions, Discrete):
        return rng.uniform(actions.low, actions.high)
    legal = range(actions.n) if mask is None else np.flatnonzero(mask)
    return int(legal[int(rng.random() * len(legal))])


def _mixed(share: float, one: Policy, other: Policy, seen: Any, mask: Any, rng: Generator) -> Any:
    return (one if rng.random() < share else other)(seen, mask, rng)


def _untrained(task: str, rng: Generator) -> Policy:
    """A linear network with random weights: of five, the one that is least like the expert."""
    observations, actions, visited = _survey(task)
    inputs, outputs = (gymnasium.spaces.flatdim(space) for space in (observations, actions))

    def act(weights: Array, seen: Any, mask: Any, rng: Generator | None = None) -> Any:
        scores = weights[seen] if visited.ndim == 1 else seen @ weights[1:] + weights[0] / 4
        if not isinstance(actions, Discrete):
            return scores.clip(actions.low, actions.high)
        return int((scores if mask is None else np.where(mask, scores, -np.inf)).argmax())

    def difference(weights: Array) -> float:
        gaps = [np.subtract(act(weights, s, None), TASKS[task].strong(s)) for s in visited[::31]]
        return float(np.abs(gaps).clip(max=1).mean())

    return partial(act, max(rng.normal(size=(5, inputs + 1, outputs)), key=difference))


def _specialised(task: str, above: Policy, below: Policy) -> Policy:
    """The border is the mean of the feature that divides the expert's states most evenly."""
    visited = _survey(task)[2].reshape(1000, -1)
    borders = visited.mean(axis=0)
    feature = (visited > borders).var(axis=0).argmax()

    def act(seen: Any, mask: Any, rng: Generator) -> Any:
        return (above if np.ravel(seen)[feature] > borders[feature] else below)(seen, mask, rng)

    return act


class _Intermittent:
    """It changes between two policies about once in twenty steps, and begins with either."""

    def __init__(self, *policies: Policy) -> None:
        self.policies, self.present, self.chance = policies, 0, 0.5

    def __call__(self, seen: Any, mask: Any, rng: Generator) -> Any:
        self.present, self.chance = self.present ^ (rng.random() < self.chance), 0.05
        return self.policies[self.present](seen, mask, rng)
