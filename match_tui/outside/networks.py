"""A network of any library as a policy and a critic.

A format only runs its network: (observations[, state]) to (actions[, value][, state]). What the
outputs mean is decided here, by the user's `Reading`. Where that leaves two meanings that give
different actions, the network is refused, and the message has the line to write.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Floats
from match_tui.core.errors import UserError
from match_tui.outside.actions import FAR, BoxActions, MultiBinaryActions
from match_tui.outside.guard import seeded
from match_tui.outside.member import Member, Reading
from match_tui.outside.observations import Observations, Player
from match_tui.outside.policies import Function

VALUE = re.compile(r"(state_)?(v|vf|values?|critic)(_preds?|_out(put)?)?", re.IGNORECASE)
LOG_STD = re.compile(r"log_?std", re.IGNORECASE)
UNITS = {
    "native": "if they are in the environment's units",
    "unit": "if they run from -1 to 1, as from SAC, TD3, RLlib and ML-Agents",
    "squash": "if they still need a tanh for that",
}
DECLARATIONS = (
    *UNITS,
    *("logits", "probabilities", "mean_log_std", "seat_id", "channels_first"),
    *("output=", "value=", "log_std="),
)
EXAMPLES = 16  # observations on which a network is tried, to learn what its outputs are

Outputs = dict[str, Array]


class Network(ABC):
    units = None
    remembers = False
    uses_globals = False

    def __init__(self, reading: Reading, player: Player) -> None:
        """Tries the network, to learn what its outputs are. `run` must already work."""
        self.reading, self.player = reading, player
        tries = []
        for seed in range(2):
            with seeded(seed):
                tries.append(self.run(player.examples(EXAMPLES), None)[0])
        self.tried = outputs = tries[0]
        self.drawn = {n for n in outputs if not np.array_equal(outputs[n], tries[1][n], True)}
        self.others = [name for name, out in outputs.items() if out.shape[:1] == (EXAMPLES,)]
        self.value = self.named("value") or next(filter(VALUE.fullmatch, outputs), None)
        self.log_std = self.named("log_std") or next(filter(LOG_STD.fullmatch, outputs), None)
        self.others = [name for name in self.others if name not in (self.value, self.log_std)]
        if not self.value and self._second_is_value():
            self.value = self.others.pop(1)

    @abstractmethod
    def run(self, seen: Observations, state: Any) -> tuple[Outputs, Any]:
        """Outputs by name and the next state, all with the batch axis first."""

    def _second_is_value(self) -> bool:
        """A second output of one number is the value, unless it looks just like the first.

        Before a third of the shape [batch], it is Stable-Baselines3's (actions, values, log_prob).
        """
        forms = [(self.tried[name].shape[1:], self.tried[name].dtype.kind) for name in self.others]
        if forms[1:2] != [((1,), "f")] or self.others[1] == self.named("output"):
            return False
        return forms[0] != forms[1] or forms[2:] == [((), "f")]

    def named(self, key: str) -> str | None:
        """The output that the user picked for `key`, by its name or its number."""
        if (name := self.reading.names.get(key)) is None:
            return None
        known = {str(n): each for n, each in enumerate(self.tried, 1)} | {n: n for n in self.tried}
        if name not in known:
            raise UserError(f"it has no output {name!r}; it has {self.describe()}")
        return known[name]

    def describe(self) -> str:
        return ", ".join(
            f"{name!r} {shape_text([None, *out.shape[1:]] if name in self.others else out.shape)}"
            for name, out in self.tried.items()
        )

    def prepared(self, inputs: Array, seen: Observations) -> Array:
        """A batch of observations, with the changes that the user declared."""
        if "channels_first" in self.reading.words and inputs.ndim > 2:
            inputs = np.moveaxis(inputs, -1, 1)
        if "seat_id" in self.reading.words:
            one_hots = np.eye(len(self.player.team), dtype=np.float32)
            seats = np.broadcast_to(seen.seats, len(seen))
            inputs = np.hstack([inputs.reshape(len(seen), -1), one_hots[seats]])
        return inputs

    def policy(self, member: Member) -> Function:
        return NetworkPolicy(self, member.sample)

    def critic(self, own: bool) -> Function | None:
        if own or self.value:
            return Output(self, self.value) if self.value else None
        if len(self.others) != 1:
            line = self.reading.line("value=NAME")
            raise UserError(f"say which of {self.describe()} is its value, as in {line}")
        return Output(self, self.others[0])


class Output(Function):
    """One output of a network, as it is."""

    def __init__(self, network: Network, name: str) -> None:
        self.network, self.name = network, name
        self.remembers, self.uses_globals = network.remembers, network.uses_globals

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Array, Any]:
        outputs, state = self.network.run(seen, state)
        return outputs[self.name], state

    def to_check(self) -> Function:
        return Output(self.network, self.name)


class NetworkPolicy(Output):
    """Turns an output into the best legal action, or with `sample` into a draw."""

    def __init__(self, network: Network, sample: bool) -> None:
        self.network, self.sample, self.actions = network, sample, network.player.actions
        self.words = set(network.reading.words)
        if not self.actions.outputs:
            raise UserError(f"a network can't act in {self.actions.space}; call it from a function")
        super().__init__(network, self._find_output())
        self.pure = not (sample or self.remembers or self.uses_globals)
        tried = network.tried[self.name]
        if tried.dtype.kind != "f":
            if sample:
                raise UserError("it can't be sampled: it returns actions, and not their scores")
        elif isinstance(self.actions, BoxActions):
            self._settle_units(self.actions)
        elif "logits" not in self.words:
            self._settle_scores(tried.reshape(EXAMPLES, -1))

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Array, Any]:
        outputs, state = self.network.run(seen, state)
        if np.isnan(outputs[self.name]).any():
            raise UserError("the network returned nan")
        return self._decode(outputs, self.name, seen.allowed, rng if self.sample else None), state

    def _decode(self, outputs: Outputs, name: str, allowed: Any, rng: Generator | None) -> Array:
        actions, words, scores = self.actions, self.words, outputs[name]
        if scores.dtype.kind != "f":
            return scores
        scores, binary = scores.reshape(len(scores), -1), isinstance(actions, MultiBinaryActions)
        if not isinstance(actions, BoxActions):
            if "probabilities" in words:
                chances = scores.astype(float).clip(1e-300, 1 - 1e-16)
                scores = np.log(chances / (1 - chances) if binary else chances)
            if rng:  # with this noise, the best score is a draw from the distribution
                scores = scores + (rng.logistic if binary else rng.gumbel)(size=scores.shape)
            return actions.best(scores, allowed)
        log_std: Any = outputs.get(str(self.network.log_std))
        if "mean_log_std" in words:
            scores, log_std = np.split(scores, 2, axis=1)
        if rng:
            spread = np.exp(log_std).reshape(-1, scores.shape[1])
            scores = scores + spread * rng.standard_normal(scores.shape)
        if words & {"unit", "squash"}:
            unit = np.tanh(scores) if "squash" in words else scores
            scores = actions.low + (unit + 1) / 2 * (actions.high - actions.low)
        return actions.best(scores, allowed)

    def _find_output(self) -> str:
        """The output that fits the action space. If several do, they must give the same actions."""
        network, actions, line = self.network, self.actions, self.network.reading.line
        tried, picked = network.tried, network.named("output")
        names = [picked] if picked else network.others
        wanted = actions.outputs * (2 if "mean_log_std" in self.words else 1)
        widths = {name: prod(tried[name].shape[1:]) for name in names}
        scores = [n for n in names if tried[n].dtype.kind == "f" and widths[n] == wanted]
        whole = [n for n in names if tried[n].dtype.kind != "f" and widths[n] == len(actions.ends)]
        if not (fitting := scores + whole):
            cause = f"it gives {network.describe()}, but {actions.space} needs [batch, {wanted}]"
            if isinstance(actions, BoxActions) and 2 * wanted in widths.values():
                cause += (
                    f". For means followed by log deviations, write {line('mean_log_std', 'unit')} "
                    "if they run from -1 to 1, as from RLlib; for other units, native or squash"
                )
            raise UserError(cause)
        # A log probability has no action axis, and a draw is no greedy action.
        fitting = [n for n in fitting if tried[n].ndim > 1 or n in whole] or fitting
        fitting = [n for n in fitting if n not in network.drawn] or fitting
        first, *rivals = (self._decode(tried, name, None, None).ravel() for name in fitting)
        if not all(np.allclose(first, rival) for rival in rivals):
            numbers = {name: number for number, name in enumerate(tried, 1)}
            lines = " or ".join(f"{line(f'output={numbers[n]}')} for {n!r}" for n in fitting)
            raise UserError(f"several of its outputs could be the action; write {lines}")
        return fitting[0]

    def _settle_units(self, actions: BoxActions) -> None:
        line, declared = self.network.reading.line, self.words & UNITS.keys()
        bounded = bool((np.abs([actions.low, actions.high]) < FAR).all())
        if len(declared) > 1 or (declared - {"native"} and not bounded):
            raise UserError(f"{' and '.join(sorted(declared))} can't hold for {actions.space}")
        if bounded and not declared and ((actions.low != -1) | (actions.high != 1)).any():
            lines = "".join(f"\n  {line(word)}  {meaning}" for word, meaning in UNITS.items())
            raise UserError(f"say what its outputs mean in {actions.space}. Write{lines}")
        if self.sample and not (self.network.log_std or "mean_log_std" in self.words):
            raise UserError(
                'it can\'t be sampled: it has no output called "log_std". If another output is the '
                f"log deviation, write {line('log_std=NAME')}"
            )

    def _settle_scores(self, scores: Floats) -> None:
        """Tell logits from probabilities, which differ when sampled or read as `MultiBinary`."""
        line, could_be = self.network.reading.line, bool(((scores >= 0) & (scores <= 1)).all())
        if "probabilities" in self.words:
            if not could_be:
                raise UserError("its outputs aren't probabilities: some lie outside 0 to 1")
        elif could_be and isinstance(self.actions, MultiBinaryActions):
            raise UserError(
                f"its outputs lie between 0 and 1, so say what they are: write "
                f"{line('probabilities')} if it ends in a sigmoid, or else {line('logits')}"
            )
        elif could_be and np.allclose(scores.sum(axis=1), len(self.actions.ends), atol=1e-4):
            self.words.add("probabilities")  # only a softmax sums to 1 for every observation


def hint_at_seat_id(takes: int | None, gets: int, reading: Reading, player: Player) -> str:
    if takes != gets + len(player.team):
        return ", so it was made for other observations"
    return f". If a one-hot of the seat follows the observation, write {reading.line('seat_id')}"


def shape_text(shape: Sequence[int | None]) -> str:
    return f"[{', '.join(str(length or 'batch') for length in shape)}]"
