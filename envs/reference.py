"""The paper's version of MPE's simple reference: each agent knows every goal but its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats, Ints
from match_tui.core.world import Mail, Transition, World

AGENTS = LANDMARKS = 3
LANDMARK_NAMES = "ABC"
TIME_STEP, KEPT_VELOCITY, ACCELERATION = 0.1, 0.75, 5.0

# Each seat's two teammates, starting with the next one, so that all seats' views are alike.
SEATS = np.arange(AGENTS)[:, None]
TEAMMATES = (SEATS + np.array([1, 2])) % AGENTS


@dataclass(slots=True)
class Field:
    """Points and vectors are [which, x and y, episodes]."""

    positions: Floats
    velocities: Floats
    landmarks: Floats
    goal_landmarks: Ints  # [agents, episodes]
    goals: Floats  # where those landmarks are
    inboxes: Floats  # [listeners, teammates, x and y, episodes]; zero where nothing came


@dataclass(slots=True)
class View:
    """What one agent sees. Places are relative to its own, and teammates as in `TEAMMATES`."""

    vectors: Floats  # [10, x and y, episodes]

    @property
    def velocity(self) -> Floats:
        return self.vectors[0]

    @property
    def landmarks(self) -> Floats:
        return self.vectors[1:4]

    @property
    def teammates(self) -> Floats:
        return self.vectors[4:6]

    @property
    def teammates_goals(self) -> Floats:
        return self.vectors[6:8]

    @property
    def inbox(self) -> Floats:
        return self.vectors[8:10]

    def flat(self) -> Floats:
        """[20, episodes]."""
        return self.vectors.reshape(2 * len(self.vectors), -1)


class Landmarks(World[Field]):
    """An action is a force, [x and y]; one longer than 1 is cut to that length."""

    seats = AGENTS
    max_steps = 25
    delayed = True

    def reset(self, episodes: int, rng: Generator) -> Field:
        positions, landmarks = 2 * rng.random((2, AGENTS, 2, episodes), np.float32) - 1
        chosen = rng.integers(LANDMARKS, size=(AGENTS, episodes))
        goals = np.take_along_axis(landmarks, chosen[:, None], axis=0)
        inboxes = np.zeros((*TEAMMATES.shape, 2, episodes), np.float32)
        return Field(positions, np.zeros_like(positions), landmarks, chosen, goals, inboxes)

    def playing(self, field: Field) -> Bools:
        return np.ones(field.goal_landmarks.shape, bool)

    def observe(self, field: Field) -> Sequence[View]:
        places = [field.positions[TEAMMATES], field.goals[TEAMMATES]]
        landmarks = np.broadcast_to(field.landmarks, (AGENTS, *field.landmarks.shape))
        vectors = np.concatenate([field.velocities[:, None], landmarks, *places, field.inboxes], 1)
        vectors[:, 1:8] -= field.positions[:, None]
        return [View(seen) for seen in vectors]

    def step(self, field: Field, actions: Floats, mail: Mail, rng: Generator) -> Transition[Field]:
        # As in MPE, the old velocity moves the agent: a force first shows one step later.
        positions = field.positions + TIME_STEP * field.velocities
        velocities = KEPT_VELOCITY * field.velocities + TIME_STEP * ACCELERATION * capped(actions)
        inboxes = mail.commands[TEAMMATES, SEATS] * mail.sent[TEAMMATES, SEATS][:, :, None]
        distances = np.sqrt(squared_length(positions - field.goals))
        reward = -0.5 * (distances + distances.mean(axis=0))
        field = Field(
            positions, velocities, field.landmarks, field.goal_landmarks, field.goals, inboxes
        )
        return Transition(field, reward.astype(float), np.zeros(reward.shape, bool))


def squared_length(vectors: Floats) -> Floats:
    """[which, x and y, episodes] in, [which, episodes] out."""
    return vectors[:, 0] ** 2 + vectors[:, 1] ** 2


def capped(vectors: Floats) -> Floats:
    return vectors / np.sqrt(np.maximum(squared_length(vectors), 1))[:, None]
