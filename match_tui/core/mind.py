"""One agent's side of MATCH: a bandit for whom to obey, and one for whom to command."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Bools, Floats, Ints, one_hot, winner
from match_tui.core.evidence import Evidence, Experience, Replies, Terms, obedience
from match_tui.core.sampler import Feedback, Posterior, Sampler
from match_tui.core.samplers.fixed import NEVER, Ranked

# Added to draws to rule arms out: on a ragged mask, a look-up is faster than `np.where`.
_PENALTY = np.array([-np.inf, 0.0])


@dataclass(slots=True)
class Beliefs:
    """What one agent has learned. It may outlast an episode."""

    incoming: Any
    outgoing: Any


@dataclass(frozen=True)
class Mind:
    """One agent's two bandits. It is handed only what that agent saw, and can reach no teammate.

    Masks, priors and draws are [arms, episodes], with one arm for each seat.
    """

    own: int
    incoming: Sampler[Any]
    outgoing: Sampler[Any]
    evidence: Evidence[Any] | None = None
    score_replies: Callable[[Replies], Feedback] = obedience
    broadcast: bool = False

    def start(self, arms: int, episodes: int) -> Beliefs:
        return Beliefs(self.incoming.start(arms, episodes), self.outgoing.start(arms, episodes))

    def choose_listeners(
        self, beliefs: Beliefs, prior: Floats, reachable: Bools, rng: Generator
    ) -> tuple[Bools, Floats]:
        """Whom to command, and the draws. A command to oneself counts as none (section 5.1)."""
        if isinstance(self.incoming, Posterior):
            reachable = reachable & self.incoming.speaks(beliefs.incoming)
        draws = _draw(self.outgoing, beliefs.outgoing, prior, reachable, rng)
        targets = (
            draws > -np.inf if self.broadcast else one_hot(winner(draws, self.own), len(draws))
        )
        targets[self.own] = False
        return targets, draws

    def hear(
        self, beliefs: Beliefs, prior: Floats, offered: Bools, view: Any, options: Array | None
    ) -> None:
        """Show the listener its situation and its options, before it chooses among them."""
        if isinstance(self.incoming, Posterior):
            self.incoming.hear(beliefs.incoming, prior, offered, view, options)

    def choose_speaker(
        self, beliefs: Beliefs, prior: Floats, offered: Bools, rng: Generator
    ) -> tuple[Ints, Floats]:
        """Whom to follow, oneself included, and the draws."""
        draws = _draw(self.incoming, beliefs.incoming, prior, offered, rng)
        return winner(draws, self.own), draws

    def learn_from_step(
        self, beliefs: Beliefs, memory: Any, step: Experience
    ) -> tuple[Feedback, Terms] | None:
        if self.evidence is None:
            return None
        feedback, terms = self.evidence.judge(memory, step)
        self.incoming.learn(beliefs.incoming, feedback)
        return feedback, terms

    def learn_from_replies(self, beliefs: Beliefs, replies: Replies) -> Feedback:
        feedback = self.score_replies(replies)
        self.outgoing.learn(beliefs.outgoing, feedback)
        return feedback


def following(leader: int | None, seat: int, seats: int) -> Mind:
    """The mind of a seat in a team that all follow `leader`. With None, nobody speaks."""
    if leader != seat:
        ranks = tuple(
            float(arm == leader) if arm in (seat, leader) else NEVER for arm in range(seats)
        )
        return Mind(seat, Ranked(ranks), Ranked.only(seat, seats))
    return Mind(seat, Ranked.only(seat, seats), Ranked((0.0,) * seats), broadcast=True)


def _draw(
    sampler: Sampler[Any], belief: Any, prior: Floats, available: Bools, rng: Generator
) -> Floats:
    draws: Floats = _PENALTY.take(available.view(np.uint8))
    draws += sampler.draw(belief, prior, available, rng)
    return draws
