"""Critics: what an agent expects to earn. Each carries the units that it was made in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from match_tui.core.arrays import Array, Floats, finite

UNCHECKED = 0.5  # the reliability of a critic that nobody vouches for


@dataclass(frozen=True)
class ValueCritic:
    """V(view), [episodes]. `function` was fitted to rewards times `reward_scale`.

    `reliability` is the chance that choosing among commands by this critic beats ignoring them.
    A critic of reliability 1 is taken at its word. Any other is checked against returns.
    """

    function: Callable[[Any], Floats]
    discount: float
    reward_scale: float = 1.0
    reliability: float = 1.0

    def __call__(self, view: Any) -> Floats:
        return self.function(view) / self.reward_scale


@dataclass(frozen=True)
class QCritic:
    """Q(view, action) for several actions at once: [k, ..., episodes] in, [k, episodes] out."""

    function: Callable[[Any, Array], Floats]
    discount: float
    reward_scale: float = 1.0
    reliability: float = 1.0

    def __call__(self, view: Any, actions: Array) -> Floats:
        return self.function(view, actions) / self.reward_scale


Critic = ValueCritic | QCritic


@dataclass(frozen=True)
class Situation:
    """A few numbers from an agent's view, on which its trust in a teammate may depend."""

    function: Callable[[Any], Array]  # gives [size, episodes]
    size: int

    def __call__(self, view: Any) -> Floats:
        return finite(self.function(view).astype(np.float32, copy=False))


@dataclass(frozen=True)
class ActionFeatures:
    """The numbers by which a fitted Q tells one action from another."""

    function: Callable[[Array], Array]  # gives [size, episodes]
    size: int

    def __call__(self, options: Array) -> Floats:
        """[options, ..., episodes] in, [episodes, options, size] out."""
        encoded = self.function(np.concatenate(options, axis=-1)).astype(np.float32, copy=False)
        return encoded.reshape(self.size, len(options), -1).T
