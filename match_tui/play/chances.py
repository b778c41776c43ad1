"""How likely a mind is to choose each arm, and how far it trusts each voice.

Chances are found by letting copies of the mind choose, which works for any sampler.
"""

from math import erf, sqrt
from typing import Any

import numpy as np
from numpy.random import SeedSequence, default_rng

from match_tui.core.arrays import TINY, Bools, Floats, map_arrays, take
from match_tui.core.mind import Beliefs, Mind
from match_tui.core.sampler import Posterior

COPIES = 400  # gives a standard error of at most 2.5 points
# A fixed seed of its own: watching can't change a game, and a bar moves only with its belief.
_SEED = SeedSequence(0)
_erf: Any = np.frompyfunc(erf, 1, 1)


def chance_of_gain(mean: Floats, deviation: Floats) -> Floats:
    """That a Gaussian is above 0. One that is surely 0, as an agent's own worth is, isn't."""
    return (1 + _erf(mean / (sqrt(2) * deviation + TINY)).astype(float)) / 2 * (deviation > 0)


def trust(mind: Mind, beliefs: Beliefs, prior: Floats) -> Floats:
    """The chance that each teammate's advice beats the agent's own actions, [arms, episodes].

    Under a method with no posterior, it is the chance that the teammate would be followed rather.
    """
    if isinstance(mind.incoming, Posterior):
        return chance_of_gain(*mind.incoming.estimate(beliefs.incoming, prior))
    arms, episodes = mind.incoming.estimate(beliefs.incoming, prior)[0].shape
    prior, everyone = np.broadcast_to(prior, (arms, episodes)), np.ones(arms, bool)
    each = ((take(beliefs, np.array([n])), prior[:, [n]]) for n in range(episodes))
    return np.array([listening_chances(mind, *one, everyone)[1] for one in each]).T


def listening_chances(
    mind: Mind, beliefs: Beliefs, prior: Floats, arms: Bools
) -> tuple[Floats, Floats]:
    """The chance that each arm wins, and that it beats the mind's own arm. `arms` is [arms]."""
    if _alone(mind, arms):
        return arms * 1.0, np.zeros(len(arms))
    copies = Beliefs(_copies(mind.incoming, beliefs.incoming), None)
    speaker, draws = mind.choose_speaker(copies, prior, _for_copies(arms), default_rng(_SEED))
    wins = np.bincount(speaker, minlength=len(arms))
    return wins / COPIES, (draws > draws[mind.own]).sum(axis=1) / COPIES


def commanding_chances(mind: Mind, beliefs: Beliefs, prior: Floats, arms: Bools) -> Floats:
    """The chance that each teammate is commanded; on its own arm, that nobody is."""
    if _alone(mind, arms):
        return arms * 1.0
    copies = Beliefs(beliefs.incoming, _copies(mind.outgoing, beliefs.outgoing))
    targets, _ = mind.choose_listeners(copies, prior, _for_copies(arms), default_rng(_SEED))
    targets[mind.own] = ~targets.any(axis=0)
    chances: Floats = targets.sum(axis=1) / COPIES
    return chances


def _copies(sampler: Any, belief: Any) -> Any:
    """Of one episode's belief. A posterior is large, and can draw many times from the one."""
    if isinstance(sampler, Posterior):
        return belief
    return map_arrays(lambda array: array.repeat(COPIES, axis=-1), belief)


def _alone(mind: Mind, arms: Bools) -> bool:
    """Whether its own arm is the only one, so that there is nothing to draw."""
    return bool(arms[mind.own]) and np.count_nonzero(arms) == 1


def _for_copies(arms: Bools) -> Bools:
    return np.repeat(arms[:, None], COPIES, axis=1)
