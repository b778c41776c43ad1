"""The paper's modified reference world (section 3.4): only teammates know where to go."""

from functools import partial
from math import ceil
from typing import Annotated

import numpy as np
from numpy.random import Generator

from match_tui.core.agent import Agent
from match_tui.core.arrays import Floats
from match_tui.core.critic import Situation
from match_tui.envs.reference import AGENTS, LANDMARK_NAMES, Field, Landmarks, View
from match_tui.moves import STAY_KEY
from match_tui.policies.reference import Guide, reference_oracle
from match_tui.records import Move, Rules, Seat, Stage
from match_tui.scenarios.base import Scenario, Settings, Strengths, option
from match_tui.scenarios.critics import Encoding, Recipe, shipped_critics
from match_tui.scenes import Plane, Point, Shape

MOVES = (
    Move("↑", (0.0, 1.0), "up"),
    Move("→", (1.0, 0.0), "right"),
    Move("↓", (0.0, -1.0), "down"),
    Move("←", (-1.0, 0.0), "left"),
    Move("coast", (0.0, 0.0), STAY_KEY),
)
BOUNDS = (-1.0, -1.0), (1.0, 1.0)


class Reference(Settings, frozen=True, kw_only=True, tag="reference"):
    summary = "Three agents seek landmarks that only their teammates know."

    noise: Annotated[
        float,
        option("Standard deviation of the noise in actions and commands.", "SIGMA", ge=0, le=1e6),
    ] = 0.1
    malicious: Annotated[
        bool, option("The third agent negates its actions and commands, and never obeys.", "")
    ] = False
    malicious_obeys: Annotated[
        bool, option("Like --malicious, except that the agent may obey.", "")
    ] = False

    def build(self) -> Scenario:
        good = AGENTS - (self.malicious or self.malicious_obeys)
        recipe = Recipe(
            self.name,
            [Encoding(View.flat, np.asarray, _random_force, Situation(View.flat, 20))] * AGENTS,
            discount=0.9,
            method="prior",
            episodes=5000,
            shared=True,
        )
        agents = []
        for seat, critic in enumerate(shipped_critics(self.critic, self.name, recipe)):
            guide = Guide(seat, self.noise, malicious=seat >= good)
            agents.append(
                Agent(
                    "malicious" if guide.malicious else "good",
                    guide,
                    critic,
                    guide.command_prior,
                    guide.follow_prior,
                    obeys=self.malicious_obeys or not guide.malicious,
                )
            )
        seats = tuple(Seat(agent.name, MOVES, BOUNDS) for agent in agents)
        rules = Rules(
            "Get to your landmark, which only your teammates know. You know theirs. A move is a "
            "push, and a command takes a step to arrive.",
            "A, B and C are landmarks, and numbers are agents. A line leads to an agent's goal.",
            f"Each of {self.max_steps or Landmarks.max_steps} steps costs your distance from your "
            "goal and the team's mean distance, in equal parts.",
        )
        return Scenario(
            Landmarks(),
            agents,
            Stage(self.name, seats, delayed=True, rules=rules),
            picture,
            strengths=Strengths(prior=5.0, listener_experience=2.0, speaker_experience=0.1),
            oracle=partial(reference_oracle, good),
            recipe=recipe,
        )


def picture(field: Field) -> Plane:
    """A line joins each agent to its goal. The frame grows when an agent strays from it."""
    agents, landmarks = _points(field.positions), _points(field.landmarks)
    goals = [
        Shape("line", (agents[seat], landmarks[goal]), seat=seat, hidden_from=seat)
        for seat, goal in enumerate(field.goal_landmarks.tolist())
    ]
    marks = [
        Shape("marker", (at,), name) for at, name in zip(landmarks, LANDMARK_NAMES, strict=True)
    ]
    team = [Shape("marker", (at,), str(seat + 1), seat) for seat, at in enumerate(agents)]
    reach = 1.25 * max(ceil(np.abs(field.positions).max() / 1.25), 1)
    return Plane(((-reach, -reach), (reach, reach)), (*goals, *marks, *team), "lines lead to goals")


def _points(places: Floats) -> list[Point]:
    return [(round(x, 3), round(y, 3)) for x, y in places.tolist()]


def _random_force(episodes: int, rng: Generator) -> Floats:
    return rng.uniform(-1, 1, (2, episodes))
