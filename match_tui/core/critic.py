"""Critics: what an agent expects to earn. Each carries the units that it was made in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from match_tui.core.arrays import Array, Floats


@dataclass(frozen=True)
class ValueCritic:
    """V(view), [episodes]. `function` was fitted to rewards times `reward_scale`."""

    function: Callable[[Any], Floats]
    discount: float
    reward_scale: float = 1.0

    def __call__(self, view: Any) -> Floats:
        return self.function(view) / self.reward_scale


@dataclass(frozen=True)
class QCritic:
    """Q(view, action) for several actions at once: [k, ..., episodes] in, [k, episodes] out."""

    function: Callable[[Any, Array], Floats]
    discount: float
    reward_scale: float = 1.0

    def __call__(self, view: Any, actions: Array) -> Floats:
        return self.function(view, actions) / self.reward_scale


Critic = ValueCritic | QCritic
