"""One Gaussian estimate of each voice's worth: the listener's sampler.

Worth is the gain from following a voice rather than oneself, in spans of the returns that the agent
knows of. Each source gives a mean and a precision, and the estimate is their weighted mean.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from match_tui.core.adaptive.evidence import Testimony
from match_tui.core.adaptive.noise import NoiseTest
from match_tui.core.adaptive.practice import Expectations, Practice
from match_tui.core.adaptive.returns import Returns
from match_tui.core.adaptive.steps import Steps
from match_tui.core.adaptive.tally import Source
from match_tui.core.arrays import Bools, Floats, jitter, log_odds
from match_tui.core.sampler import Feedback, Posterior

DOUBTED = 0.25  # the credence of a critic that isn't proven
CRITIC_ERROR = 0.11  # in spans, of such a critic, however much it has seen
JITTER = 0.05  # in standard deviations
TRIAL = 0.5  # the share of an episode that makes a trial
RETRIAL = 0.2  # in spans: how unlucky a trial may have been, where no practice tells
OWED = 100.0  # a bonus above any estimate


@dataclass(slots=True)
class Doubts:
    """What is kept only where the critic, if there is one, isn't proven."""

    returns: Returns
    noise: NoiseTest
    bonus: Floats  # [arms, episodes]: added to draws, for voices that returns say little of


@dataclass(slots=True)
class Belief:
    steps: Steps
    doubts: Doubts | None


@dataclass(frozen=True)
class Worth(Posterior):
    own: int
    credence: float  # in the critic: 1 if it is proven, DOUBTED if not, and 0 with none
    practice: Practice | None = None

    @cached_property
    def expects(self) -> Expectations:
        return Expectations.of(self.practice)

    def start(self, arms: int, episodes: int) -> Belief:
        shape, doubts = (arms, episodes), None
        if self.credence < 1:
            doubts = Doubts(Returns.start(*shape), NoiseTest.start(*shape), np.zeros(shape))
        return Belief(Steps.start(*shape), doubts)

    def learn(self, belief: Belief, feedback: Feedback) -> None:
        heard = Testimony.of(feedback)
        belief.steps.add(heard, self.own, self.credence, self.practice)
        if (doubts := belief.doubts) and heard.leans is not None:
            doubts.noise.add(heard.leans)
        if doubts and heard.ending is not None:
            doubts.returns.add(heard.ending, self.own, self.practice)
            np.copyto(doubts.bonus, self._bonus(doubts), where=heard.ending.ended)

    def draw(self, belief: Belief, prior: Floats, available: Bools, rng: Generator) -> Floats:
        mean, deviation = self.estimate(belief, prior)
        if doubts := self._doubts(belief):
            mean += doubts.bonus + deviation * self.expects.optimism * (1 - doubts.noise.chance)
            mean[self.own] += self.expects.caution * ~doubts.returns.held.any(axis=0)
        return mean + deviation * (JITTER * self.credence * jitter(available.shape, rng))

    def estimate(self, belief: Belief, prior: Floats) -> tuple[Floats, Floats]:
        return self._posterior(self._sources(belief, prior))

    def explain(self, belief: Belief, prior: Floats) -> tuple[Floats, Floats, dict[str, Floats]]:
        sources = self._sources(belief, prior)
        mean, deviation = self._posterior(sources)
        variance = deviation * deviation
        parts: dict[str, Floats] = {name: a * b * variance for name, (a, b) in sources.items()}
        if doubts := self._doubts(belief):
            parts["noise"] = doubts.noise.chance * (variance > 0)
            parts["owed"] = (doubts.bonus >= OWED) * 1.0
        return mean, deviation, parts

    def _doubts(self, belief: Belief) -> Doubts | None:
        """`Bandits` keeps them even while it is handed advantages that it needn't doubt."""
        return belief.doubts if self.credence < 1 else None

    def _bonus(self, doubts: Doubts) -> Floats:
        """A critic can't see that a cost will pay later, so each policy is owed a whole episode."""
        practice, held = self.practice, doubts.returns.held
        candidate = doubts.noise.chance <= 0.5
        candidate[self.own] = not (practice and practice.whole)
        if practice:
            tally = doubts.returns.tally
            means = np.where(held < TRIAL, practice.mean, tally.total / (tally.count + 1e-9))
            candidate &= ~practice.unbeatable(np.maximum(means.max(axis=0), practice.mean))
        # Trials go by seat, so that one voice is held for the whole episode.
        queue = OWED * np.arange(len(held), 0, -1)[:, None]
        retrial = 0 if practice else RETRIAL / np.sqrt(np.maximum(held, TRIAL))
        return np.where(held < TRIAL, queue, retrial) * candidate.astype(float)

    def _sources(self, belief: Belief, prior: Floats) -> dict[str, Source]:
        votes, advantages = belief.steps.sources(self.own, self.credence, self.practice)
        if not (doubts := self._doubts(belief)):
            return {"prior": self._prior(prior, np.zeros(1)), "votes": votes, "steps": advantages}
        # A critic's errors don't average out, so returns have the last word.
        kept = 1 / (1 + CRITIC_ERROR**2 * (votes[1] + advantages[1]))
        return {
            "prior": self._prior(prior, doubts.noise.chance),
            "votes": (votes[0], kept * votes[1]),
            "steps": (advantages[0], kept * advantages[1]),
            "returns": (doubts.returns.worth, doubts.returns.precision),
        }

    def _posterior(self, sources: dict[str, Source]) -> tuple[Floats, Floats]:
        (mean, precision), *others = sources.values()
        total = mean * precision
        for mean, more in others:
            total, precision = total + mean * more, precision + more
        variance = np.reciprocal(precision)
        variance[self.own] = 0
        return total * variance, np.sqrt(variance)

    def _prior(self, prior: Floats, noise: Floats) -> Source:
        """A voice is either noise or a stranger's policy. This has that mixture's moments."""
        expects = self.expects
        apart = expects.noise - expects.stranger
        variance = (1 - noise) * (expects.deviation**2 + noise * apart**2) + noise * 0.05**2
        tilt = np.sqrt(variance) * log_odds(prior, self.own)
        return expects.stranger + noise * apart + tilt, 1 / variance
