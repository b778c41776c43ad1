"""How likely a mind is to choose each arm, found by letting copies of it choose.

This works for any sampler, so the screen's bars mean the same under all of them.
"""

import numpy as np
from numpy.random import default_rng

from match_tui.core.arrays import Bools, Floats, one_hot
from match_tui.core.mind import Beliefs, Mind

COPIES = 400  # gives a standard error of at most 2.5 points


def listening_chances(
    mind: Mind, copies: Beliefs, prior: Floats, arms: Bools
) -> tuple[Floats, Floats]:
    """The chance that each arm wins, and that it beats the mind's own arm. `arms` is [arms]."""
    # A fixed seed of its own: watching can't change a game, and a bar moves only with its belief.
    speaker, draws = mind.choose_speaker(copies, prior, _for_copies(arms), default_rng(0))
    return one_hot(speaker, len(arms)).mean(axis=1), (draws > draws[mind.own]).mean(axis=1)


def commanding_chances(mind: Mind, copies: Beliefs, prior: Floats, arms: Bools) -> Floats:
    """The chance that each teammate is commanded; on its own arm, that nobody is."""
    targets, _ = mind.choose_listeners(copies, prior, _for_copies(arms), default_rng(0))
    targets[mind.own] = ~targets.any(axis=0)
    chances: Floats = targets.mean(axis=1)
    return chances


def _for_copies(arms: Bools) -> Bools:
    return np.repeat(arms[:, None], COPIES, axis=1)
