"""One Gaussian estimate of each voice's worth: the listener's sampler.

Worth is the gain from following a voice rather than oneself, in spans of the returns that the agent
knows of. Each source gives a mean and a precision, and the estimate is their weighted mean.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.adaptive.evidence import Testimony
from match_tui.core.adaptive.noise import NoiseTest
from match_tui.core.adaptive.practice import Expectations, Practice
from match_tui.core.adaptive.returns import Returns
from match_tui.core.adaptive.steps import Steps
from match_tui.core.adaptive.tally import Source
from match_tui.core.arrays import Bools, Floats, log_odds
from match_tui.core.sampler import Feedback, Posterior

DOUBTED = 0.25  # the credence of a critic that isn't proven
CRITIC_ERROR = 0.11  # in spans, of such a critic, however much it has seen
JITTER = 0.05  # in standard deviations
TRIAL = 0.5  # the share of an episode that makes a trial
OWED = 100.0  # a draw above any estimate


@dataclass(slots=True)
class Belief:
    steps: Steps
    returns: Returns
    noise: NoiseTest
    owed: Bools  # [arms, episodes]: a whole episode's trial


@dataclass(frozen=True)
class Worth(Posterior):
    own: int
    credence: float  # in the critic: 1 if it is proven, DOUBTED if not, and 0 with none
    practice: Practice | None
    expects: Expectations

    def start(self, arms: int, episodes: int) -> Belief:
        parts = Steps.start(arms, episodes), Returns.start(arms, episodes)
        return Belief(*parts, NoiseTest.start(arms, episodes), np.zeros((arms, episodes), bool))

    def learn(self, belief: Belief, feedback: Feedback) -> None:
        heard = Testimony.of(feedback)
        belief.steps.add(heard, self.credence, self.practice)
        if heard.leans is not None:
            belief.noise.add(heard.leans)
        if heard.ending is not None:
            belief.returns.add(heard.ending, self.own, self.practice)
            np.copyto(belief.owed, self.owed_a_trial(belief), where=heard.ending.ended)

    def draw(self, belief: Belief, prior: Floats, available: Bools, rng: Generator) -> Floats:
        mean, deviation = self.estimate(belief, prior)
        jitter = JITTER * self.credence * rng.standard_normal(available.shape, np.float32)
        if self.credence == 1:
            return mean + deviation * jitter
        draws = mean + deviation * (jitter + self.expects.optimism * (1 - belief.noise.chance))
        # Trials go by seat, so that one voice is held for the whole episode.
        return np.where(belief.owed, OWED + np.arange(len(mean), 0, -1)[:, None], draws)

    def estimate(self, belief: Belief, prior: Floats) -> tuple[Floats, Floats]:
        return self._posterior(self._sources(belief, prior))

    def explain(self, belief: Belief, prior: Floats) -> tuple[Floats, Floats, dict[str, Floats]]:
        sources = self._sources(belief, prior)
        mean, deviation = self._posterior(sources)
        variance = deviation * deviation
        parts: dict[str, Floats] = {name: a * b * variance for name, (a, b) in sources.items()}
        if self.credence < 1:
            parts |= {"noise": belief.noise.chance * (variance > 0), "owed": belief.owed * 1.0}
        return mean, deviation, parts

    def owed_a_trial(self, belief: Belief) -> Bools:
        """A critic can't see that a cost will pay later. So each policy gets a whole episode."""
        practice, untried = self.practice, belief.returns.held < TRIAL
        owed = untried & (belief.noise.chance <= 0.5)
        owed[self.own] = untried[self.own] & (not (practice and practice.whole))
        return owed & (not (practice and practice.unbeatable))

    def _sources(self, belief: Belief, prior: Floats) -> dict[str, Source]:
        votes, advantages = belief.steps.sources(self.own, self.credence, self.practice)
        if self.credence == 1:
            return {"prior": self._prior(prior, np.zeros(1)), "votes": votes, "steps": advantages}
        # A critic's errors don't average out, so returns have the last word.
        kept = 1 / (1 + CRITIC_ERROR**2 * (votes[1] + advantages[1]))
        return {
            "prior": self._prior(prior, belief.noise.chance),
            "votes": (votes[0], kept * votes[1]),
            "steps": (advantages[0], kept * advantages[1]),
            "returns": (belief.returns.worth, belief.returns.precision),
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
