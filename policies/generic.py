"""The generic world's agents, who have nothing to decide but whom to command and to obey."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats, Ints
from match_tui.core.sampler import Sampler
from match_tui.core.samplers.fixed import NEVER, Ranked
from match_tui.envs.generic import ADVICE, OWN_WAY


@dataclass(frozen=True)
class Adviser:
    """Goes its own way, and advises everyone else."""

    seat: int

    def __call__(self, view: Floats, wanted: Bools, rng: Generator) -> Ints:
        actions = np.full(wanted.shape, ADVICE, np.int8)
        actions[self.seat] = OWN_WAY
        return actions


def expect_nothing(view: Floats) -> Floats:
    """The exact critic of a world whose rewards are advantages already."""
    return np.zeros(view.shape[-1])


def generic_oracle(matrix: Floats, seat: int) -> tuple[Sampler[Any], Sampler[Any]]:
    """Follow whoever helps, and command the listener with the most to gain."""
    gains = matrix - matrix.diagonal()
    helpful = np.where((gains > 0) | np.eye(len(gains), dtype=bool), gains, NEVER)
    return Ranked(tuple(helpful[:, seat].tolist())), Ranked(tuple(helpful[seat].tolist()))
