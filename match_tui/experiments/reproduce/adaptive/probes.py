"""Advisers that are hard to judge, each alone with one listener, and the calibration of trust."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.agent import Agent
from match_tui.core.arrays import Bools, Floats, Ints
from match_tui.core.critic import ValueCritic
from match_tui.core.world import Mail, Transition, World
from match_tui.experiments.report.tables import Table, Value
from match_tui.experiments.reproduce.adaptive.worlds import generated_grid
from match_tui.experiments.reproduce.lab import Lab
from match_tui.play.chances import chance_of_gain
from match_tui.records import Seat, Stage
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.team import start_loop
from match_tui.scenes import Text

STEPS, TURN, TRIALS = 400, 100, 1000
BIAS = 2.0  # of every advantage, under the biased critic
SHOWN = 0.2, 0.5, 0.8

# What following the adviser adds to the reward, from the time and a uniform draw.
ADVICE: dict[str, Callable[[Floats, Floats], Floats]] = {
    "ruinous": lambda time, luck: np.where(luck < 0.02, -20, 0.2),
    "turns bad": lambda time, luck: np.where(time < TURN, 0.25, -0.25),
    "turns good": lambda time, luck: np.where(time < TURN, -0.25, 0.25),
    "biased critic": lambda time, luck: np.full(len(time), 0.25),
}


class Advised(World[Floats]):
    """Action 0 is the listener's own, and 1 the adviser's.

    The state is [time and savings, episodes]. Gains are paid out as rewards, or else `saved`
    where only the critic sees them.
    """

    seats, advisers, max_steps = 2, 1, STEPS

    def __init__(self, advice: str) -> None:
        self.advice, self.saved = advice, advice == "biased critic"

    def reset(self, episodes: int, rng: Generator) -> Floats:
        return np.zeros((2, episodes))

    def playing(self, state: Floats) -> Bools:
        return np.repeat([[True], [False]], state.shape[-1], axis=1)

    def observe(self, state: Floats) -> Sequence[Floats]:
        return state[1], state[1]

    def links(self, state: Floats) -> Bools:
        return np.array([[True, False], [True, False]])[..., None]

    def step(self, state: Floats, actions: Ints, mail: Mail, rng: Generator) -> Transition[Floats]:
        time, savings = state
        gain = actions[0] * ADVICE[self.advice](time, rng.random(len(time)))
        gain += rng.normal(0, 0.25, len(time))
        reward = gain
        if self.saved:
            # All is paid at the end, but for a wage that the critic knows nothing of.
            savings = savings + gain
            reward = BIAS + savings * (time == STEPS - 1)
        nobody = np.zeros(actions.shape, bool)
        return Transition(np.array([time + 1, savings]), np.array([reward, reward]), nobody)


class Probe(Settings, frozen=True, kw_only=True, tag="probe"):
    advice: str

    def build(self) -> Scenario:
        critic = ValueCritic(lambda savings: savings, discount=1)
        agents = [Agent("listener", _always(0), critic), Agent("adviser", _always(1))]
        stage = Stage(self.name, (Seat("listener"), Seat("adviser", adviser=True)))
        return Scenario(Advised(self.advice), agents, stage, lambda state: Text(()))


def following(settings: Settings) -> Floats:
    """The share of listeners that follow the adviser, at each step."""
    loop = start_loop(settings.build(), settings, TRIALS)
    return np.array([loop.resolve(loop.propose()).steps[0].action.mean() for _ in range(STEPS)])


def steps_to_notice(shares: Floats, good: bool) -> int | None:
    """After the turn, until most listeners treat the adviser as `good` or not."""
    noticed = np.flatnonzero((shares[TURN:] > 0.5) == good)
    return int(noticed[0]) if len(noticed) else None


def probe_table(lab: Lab) -> Table:
    rows: list[list[Value]] = []
    for advice in ADVICE:
        runs = [Probe(advice=advice, method=method) for method in ("thompson", "adaptive")]
        curves = lab.each(following, runs)
        shares = [float(curve[-50:].mean()) for curve in curves]
        rows.append([f"{advice}: share following at the end", *shares])
        if advice.startswith("turns"):
            steps = [steps_to_notice(curve, advice == "turns good") for curve in curves]
            rows.append([f"{advice}: steps to notice", *steps])
    return Table("Probes", ("", "thompson", "adaptive"), rows)


def calibration(lab: Lab, seeds: range = range(1000, 1100)) -> Table:
    teams = [Gridworld(seed=seed, skills=generated_grid(seed).skills) for seed in seeds]
    cases, better = np.sum(lab.each(_trusted, teams), axis=0)
    rows = [(f"{s:.0%}", f"{b / n:.0%}") for s, b, n in zip(SHOWN, better, cases, strict=True)]
    return Table("Trust in generated grid teams", ("shown", "truly more skilled"), rows)


def _trusted(settings: Gridworld) -> Floats:
    """How often trust stood near each of `SHOWN`, and how often the teammate was then better."""
    loop, skills = start_loop(settings.build(), settings, 16), np.array(settings.skills)
    counts, even = np.zeros((2, len(SHOWN))), np.ones((len(skills), 1))
    while not loop.done and loop.time < 100:
        loop.resolve(loop.propose())
        for mind, beliefs in zip(loop.minds, loop.batch.beliefs, strict=True):
            trust = chance_of_gain(*mind.incoming.estimate(beliefs.incoming, even))
            near = (np.abs(trust[..., None] - SHOWN) < 0.05)[:, loop.batch.playing[mind.own]]
            counts += near.sum(axis=(0, 1)), near[skills > skills[mind.own]].sum(axis=(0, 1))
    return counts


def _always(action: int) -> Callable[[Any, Bools, Generator], Ints]:
    return lambda view, wanted, rng: np.full(wanted.shape, action)
