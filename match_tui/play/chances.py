"""How likely a mind is to choose each arm, found by letting copies of it choose.

This works for any sampler, so the screen's bars mean the same under all of them.
"""

import numpy as np
from numpy.random import SeedSequence, default_rng

from match_tui.core.arrays import Bools, Floats, map_arrays
from match_tui.core.mind import Beliefs, Mind

COPIES = 400  # gives a standard error of at most 2.5 points
_SEED = SeedSequence(0)


def copies_of(beliefs: Beliefs) -> Beliefs:
    """From one episode's beliefs."""
    return map_arrays(lambda array: array.repeat(COPIES, axis=-1), beliefs)


def listening_chances(
    mind: Mind, copies: Beliefs, prior: Floats, arms: Bools
) -> tuple[Floats, Floats]:
    """The chance that each arm wins, and that it beats the mind's own arm. `arms` is [arms]."""
    if _alone(mind, arms):
        return arms * 1.0, np.zeros(len(arms))
    # A fixed seed of its own: watching can't change a game, and a bar moves only with its belief.
    speaker, draws = mind.choose_speaker(copies, prior, _for_copies(arms), default_rng(_SEED))
    wins = np.bincount(speaker, minlength=len(arms))
    return wins / COPIES, (draws > draws[mind.own]).sum(axis=1) / COPIES


def commanding_chances(mind: Mind, copies: Beliefs, prior: Floats, arms: Bools) -> Floats:
    """The chance that each teammate is commanded; on its own arm, that nobody is."""
    if _alone(mind, arms):
        return arms * 1.0
    targets, _ = mind.choose_listeners(copies, prior, _for_copies(arms), default_rng(_SEED))
    targets[mind.own] = ~targets.any(axis=0)
    chances: Floats = targets.sum(axis=1) / COPIES
    return chances


def _alone(mind: Mind, arms: Bools) -> bool:
    """Whether its own arm is the only one, so that there is nothing to draw."""
    return bool(arms[mind.own]) and np.count_nonzero(arms) == 1


def _for_copies(arms: Bools) -> Bools:
    return np.repeat(arms[:, None], COPIES, axis=1)
