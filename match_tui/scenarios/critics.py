"""Learned critics: how a scenario's are made, and how one from a file joins its agents."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Floats
from match_tui.core.critic import ActionFeatures, Critic, QCritic, Situation, ValueCritic
from match_tui.core.errors import UserError
from match_tui.critics.file import CriticFile, Kind, read_critic_file
from match_tui.critics.network import Network

MOST_ACTION_FEATURES = 64
SHIPPED = Path(__file__).parent.parent / "critics" / "weights"


@dataclass(frozen=True)
class Encoding:
    """One player's views and actions as a network's inputs, each [features, episodes]."""

    view: Callable[[Any], Array]
    action: Callable[[Array], Array] | None = None
    random_action: Callable[[int, Generator], Array] | None = None  # for so many episodes
    situation: Situation | None = None

    def features(self, view: Any, action: Array | None = None) -> Floats:
        """The inputs of V, or of Q if there is an action."""
        parts = [self.view(view)]
        if action is not None and self.action is not None:
            parts.append(self.action(action))
        return np.concatenate(parts, dtype=np.float32)

    def action_features(self) -> ActionFeatures | None:
        """None where actions have no encoding, or too large a one to fit a Q to."""
        if self.action is None or self.random_action is None:
            return None
        try:
            size = len(self.action(self.random_action(1, np.random.default_rng(0))))
        except UserError:
            return None
        return ActionFeatures(self.action, size) if size <= MOST_ACTION_FEATURES else None


@dataclass(frozen=True)
class Recipe:
    """What `train` needs to know of a scenario, and what it does unless told otherwise."""

    subject: str  # what the critics are for; a file that was made for another is refused
    encodings: Sequence[Encoding]  # one for each player
    kind: Kind = "v"
    discount: float = 0.99
    method: str = "none"  # how the team plays while it is watched
    episodes: int = 100
    shared: bool = False  # the players are alike, so one network serves them all
    reliability: float = 1.0  # of the critics that it gives


def shipped_critics(choice: str, name: str, recipe: Recipe) -> Sequence[Critic | None]:
    """Each player's default critic. Under another `--critic` the file isn't read, so that
    `train` can make it."""
    if choice != "default":
        return [None] * len(recipe.encodings)
    return load_critics(SHIPPED / f"{name}.npz", recipe)


def load_critics(path: str | Path, recipe: Recipe) -> list[Critic]:
    """Each player's critic, from a file that `train` wrote."""
    path, players = Path(path).expanduser(), len(recipe.encodings)
    file = read_critic_file(path)
    made_for = f"the critic {str(path)!r} was trained for"
    if file.subject != recipe.subject:
        raise UserError(f"{made_for} {file.subject!r}, not {recipe.subject!r}")
    if len(file.networks) != (1 if recipe.shared else players):
        raise UserError(f"{made_for} {len(file.networks)} players, not {players}")
    networks = file.networks * players if recipe.shared else file.networks
    return [
        _critic(file, _Estimator(network, encoding, made_for), recipe.reliability)
        for network, encoding in zip(networks, recipe.encodings, strict=True)
    ]


@dataclass(frozen=True)
class _Estimator:
    network: Network
    encoding: Encoding
    made_for: str

    def __call__(self, view: Any, action: Array | None = None) -> Floats:
        features = self.encoding.features(view, action)
        if len(features) != self.network.inputs:
            raise UserError(f"{self.made_for} {self.network.inputs} inputs, not {len(features)}")
        return self.network(features)


def _each_action(estimate: _Estimator, view: Any, actions: Array) -> Floats:
    return np.array([estimate(view, action) for action in actions])


def _critic(file: CriticFile, estimate: _Estimator, reliability: float) -> Critic:
    units = file.discount, file.reward_scale, reliability
    if file.kind == "q":
        return QCritic(partial(_each_action, estimate), *units)
    return ValueCritic(estimate, *units)
