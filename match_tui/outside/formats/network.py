"""A network of any library as a policy and a critic. Its outputs are read in the same way."""

import re
from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Floats
from match_tui.core.errors import UserError
from match_tui.outside.actions import Actions, BoxActions
from match_tui.outside.batches import Listed, map_leaves
from match_tui.outside.compound_actions import MultiBinaryActions
from match_tui.outside.functions import Function
from match_tui.outside.guard import draw_seed, seeded
from match_tui.outside.member import Member
from match_tui.outside.observations import Observations, without_mask
from match_tui.outside.views import Player

VALUE = re.compile(r"(state_)?(v|vf|values?|critic)(_preds?|_out(put)?)?", re.IGNORECASE)
LOG_STD = re.compile(r"log_?std", re.IGNORECASE)

Outputs = dict[str, Array]


class Network(ABC):
    """Its first output is the scores or the actions. Its critic is the one named like "value", or
    else a second one of the shape [batch, 1]."""

    units = None
    remembers = False
    may_draw = False  # from the global streams

    def __init__(self, player: Player) -> None:
        self.player = player

    def __call__(self, seen: Observations, rng: Generator, state: Any) -> tuple[Outputs, Any]:
        with seeded(draw_seed(rng)):
            return self.run(seen, state)

    @abstractmethod
    def run(self, seen: Observations, state: Any) -> tuple[Outputs, Any]:
        """Outputs by name and the next state, all with the batch axis first."""

    def examples(self, count: int) -> Observations:
        space = deepcopy(without_mask(self.player.observations))
        space.seed(0)
        # A side that is bounded by the largest float would overflow the network.
        return Observations(Listed([map_leaves(_tame, space.sample()) for _ in range(count)]))

    def find_outputs(self) -> None:
        """Try it out, to learn what its outputs are, and that they depend on its inputs alone."""
        seen, tries = self.examples(8), []
        for _ in range(2):
            with seeded(0):
                tries.append(self.run(seen, None)[0])
        outputs, again = tries
        for name, output in outputs.items():
            if output.shape[:1] != (len(seen),):
                shown = f"{name!r} " * (len(outputs) > 1)
                raise UserError(
                    f"its output {shown}has the shape {output.shape} for 8 observations"
                )
            if not np.allclose(output, again[name], rtol=1e-3, atol=1e-6, equal_nan=True):
                raise UserError(
                    "it gives other outputs for the same observations. If it draws its actions, "
                    "let it return their scores, and give --sample; if it remembers, let it take "
                    "and return its state"
                )
        self.value = next(filter(VALUE.fullmatch, outputs), None)
        self.log_std = next(filter(LOG_STD.fullmatch, outputs), None)
        rest = [name for name in outputs if name not in (self.value, self.log_std)]
        self.action = next(iter(rest), None)
        if len(rest) > 1:
            first, second = outputs[rest[0]], outputs[rest[1]]
            if len(rest) == 2 and first.shape == second.shape and first.dtype.kind == "f":
                raise UserError(
                    f"either of its two outputs of the shape {first.shape[1:]} could be the "
                    'action; return the action alone, or name the other "value" or "log_std"'
                )
            if self.value is None and second.shape[1:] == (1,):
                self.value = rest[1]

    def policy(self, member: Member) -> Function:
        if self.action is None:
            raise UserError("its only output is a value")
        return NetworkPolicy(self, member.sample)

    def critic(self, own: bool) -> Function | None:
        output = self.value or (None if own else self.action)
        return None if output is None else NetworkCritic(self, output)


class NetworkCritic(Function):
    def __init__(self, network: Network, output: str) -> None:
        self.network, self.output, self.remembers = network, output, network.remembers

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Floats, Any]:
        outputs, state = self.network(seen, rng, state)
        return outputs[self.output], state


class NetworkPolicy(Function):
    """Takes the legal action of highest score, or the outputs clipped to a continuous space."""

    def __init__(self, network: Network, sample: bool) -> None:
        self.network, self.sample, self.remembers = network, sample, network.remembers
        self.pure = not (sample or network.remembers or network.may_draw)

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Array, Any]:
        network, actions = self.network, self.network.player.actions
        outputs, state = network(seen, rng, state)
        scores = outputs[str(network.action)]
        if scores.dtype.kind != "f":
            if self.sample:
                raise UserError("it can't be sampled: it returns actions, and not their scores")
            return scores, state
        if np.isnan(scores).any():
            raise UserError("the network returned nan")
        scores = scores.reshape(len(seen), -1)
        if self.sample:
            scores = sampled(scores, actions, rng, outputs.get(str(network.log_std)))
        return actions.best(scores, seen.allowed), state


def sampled(scores: Floats, actions: Actions, rng: Generator, log_std: Any = None) -> Floats:
    """Scores with noise, such that the best of them is a draw from the network's distribution."""
    if isinstance(actions, BoxActions):
        if log_std is None:
            raise UserError('it can\'t be sampled: it has no output called "log_std"')
        return scores + np.exp(log_std.reshape(len(scores), -1)) * rng.standard_normal(scores.shape)
    if isinstance(actions, MultiBinaryActions):
        return scores + rng.logistic(size=scores.shape)
    parts = len(getattr(actions, "parts", [actions]))
    if (scores >= 0).all() and np.allclose(scores.sum(axis=1), parts, atol=1e-4):  # a softmax
        with np.errstate(divide="ignore"):
            scores = np.log(scores)
    return scores + rng.gumbel(size=scores.shape)


def _tame(value: Any) -> Any:
    floats = isinstance(value, np.ndarray) and value.dtype.kind == "f"
    return value.clip(-10, 10) if floats else value
