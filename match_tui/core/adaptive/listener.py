"""The incoming sampler of `adaptive`: it follows its plan, and learns from steps and returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.adaptive.constants import Constants
from match_tui.core.adaptive.evidence import StepFeedback
from match_tui.core.adaptive.noise import NoiseTest
from match_tui.core.adaptive.returns import ARMS, CRITIC, MIX
from match_tui.core.adaptive.trials import Advisers, PlanBandit, Trials
from match_tui.core.adaptive.votes import SituationModel, Votes
from match_tui.core.arrays import Array, Bools, Floats, jitter, log_odds, one_hot
from match_tui.core.critic import QCritic, Situation
from match_tui.core.sampler import Explanation, Feedback, Posterior


@dataclass(slots=True)
class Belief:
    votes: Votes
    situations: SituationModel | None
    here: Floats  # [arms, episodes]: what the situation adds to each arm's mean vote
    gaps: Floats  # [arms, episodes]: Q of each command on offer, less Q of the agent's own action
    # A critic of reliability 1 always chooses, so its agent is spared the work of these.
    trials: Trials | None
    noise: NoiseTest | None


@dataclass(frozen=True)
class Listener(Posterior):
    own: int
    plans: PlanBandit
    action_value: QCritic | None
    situation: Situation | None
    tests_noise: bool
    constants: Constants

    def start(self, arms: int, episodes: int) -> Belief:
        checked, situation = self.plans.reliability < 1, self.situation
        return Belief(
            Votes.start(arms, episodes),
            SituationModel.start(arms, situation.size, episodes) if situation else None,
            here=np.zeros((arms, episodes), np.float32),
            gaps=np.zeros((arms, episodes)),
            trials=self.plans.start(arms, episodes) if checked else None,
            noise=NoiseTest.start(arms, episodes) if checked else None,
        )

    def speaks(self, belief: Belief) -> Bools | bool:
        return self.plans.speaks(belief.trials) if belief.trials else True

    def hear(
        self, belief: Belief, prior: Floats, offered: Bools, view: Any, options: Array | None
    ) -> None:
        if self.situation and (model := belief.situations):
            model.observe(self.situation(view))
            belief.here = model.predict(model.present, self.constants)
        if self.action_value and options is not None:
            values = self.action_value(view, options)
            belief.gaps = (values - values[self.own]) * offered
            belief.votes.add_gaps(belief.gaps)
        if not (trials := self._trials(belief)):
            return
        if not trials.reviewed.all():
            self.review(belief, ~trials.reviewed)
        if (trials.may_try & offered.any(axis=0)).any():
            favoured = log_odds(prior, self.own) > 0
            if self.tests_noise and belief.noise:
                offered = offered & (favoured | (belief.noise.chance < self.constants.noise_chance))
                offered[self.own] = True
            self.plans.consider(trials, Advisers(self._votes(belief, prior)[0], offered, favoured))

    def draw(self, belief: Belief, prior: Floats, available: Bools, rng: Generator) -> Floats:
        noise = jitter(available.shape, rng)
        if not (trials := self._trials(belief)):
            return self._by_critic(belief, prior, noise)
        plan = one_hot(trials.plan, len(trials.steps))
        scores = 2.0 * plan[ARMS]  # a teammate that is silent leaves the agent to itself
        scores[self.own] += 1
        if plan[MIX:].any():
            scores = np.where(plan[MIX], noise, scores)
            scores = np.where(plan[CRITIC], self._by_critic(belief, prior, noise), scores)
        return scores

    def learn(self, belief: Belief, feedback: Feedback) -> None:
        heard, constants, trials = StepFeedback.of(feedback), self.constants, self._trials(belief)
        votes, voters = heard.votes, heard.voters
        if self.action_value:
            votes, voters = belief.votes.from_gaps(belief.gaps), heard.credited * 1.0
        else:
            belief.votes.add_losses(heard.advantage, heard.followed, constants)
        if belief.situations:
            mean = belief.votes.total / (belief.votes.count + constants.prior_votes)
            belief.situations.learn(votes - voters * mean, voters, constants)
        # Votes rank teammates for whole episodes, unless they alone must notice a change.
        belief.votes.add(votes, voters, 0 if trials else constants.fading)
        if not (trials and belief.noise and (step := heard.step) and heard.time is not None):
            return
        if self.tests_noise:
            belief.noise.add(step, heard.previous, heard.time > 1, constants)
        self.plans.watch(trials, step, heard.advantage, heard.time)
        if step.ended.any():
            self.plans.end_episode(trials, step)
            self.review(belief, step.ended)

    def interrupt(self, belief: Belief, episodes: Bools) -> None:
        if trials := self._trials(belief):
            self.plans.interrupt(trials, episodes)

    def review(self, belief: Belief, which: Bools) -> None:
        """Choose the plan that the next episode begins with."""
        if belief.trials:
            even = np.ones((len(belief.gaps), 1))
            self.plans.review(belief.trials, self._votes(belief, even)[0], which)

    def estimate(self, belief: Belief, prior: Floats) -> tuple[Floats, Floats]:
        mean, variance = self._votes(belief, prior)
        if not (trials := self._trials(belief)):
            return mean, np.sqrt(variance)
        gains = self.plans.gains(trials, mean)
        return gains.mean[ARMS], gains.deviation[ARMS]

    def explain(self, belief: Belief, prior: Floats) -> Explanation:
        votes, variance = self._votes(belief, prior)
        effect = belief.here - belief.here[self.own] + self._now(belief)
        gaps = belief.gaps if self.action_value else None
        if not (trials := self._trials(belief)):
            plan = "It relies on its critic, which picks the best advice in each step."
            return Explanation({"critic": votes}, np.sqrt(variance), votes + effect, gaps, plan)
        gains = self.plans.gains(trials, votes)
        parts = {"critic": gains.from_prior[ARMS], "returns": gains.from_returns[ARMS]}
        here = gains.mean[ARMS] + self.constants.vote_weight * effect
        return Explanation(parts, gains.deviation[ARMS], here, gaps, self.plans.describe(trials))

    def preferred(self, belief: Belief, prior: Floats, situations: Floats) -> Floats | None:
        if not (model := belief.situations):
            return None
        effect = model.predict(model.standardised(situations), self.constants)
        return self._votes(belief, prior)[0] + effect

    def _by_critic(self, belief: Belief, prior: Floats, noise: Floats) -> Floats:
        mean, _ = self._votes(belief, prior)
        if belief.situations:
            mean += belief.here
        if self.action_value:
            mean += self._now(belief)
        return mean + noise

    def _now(self, belief: Belief) -> Floats | float:
        return belief.votes.from_gaps(belief.gaps) if self.action_value else 0.0

    def _votes(self, belief: Belief, prior: Floats) -> tuple[Floats, Floats]:
        return belief.votes.estimate(log_odds(prior, self.own), self.own, self.constants)

    def _trials(self, belief: Belief) -> Trials | None:
        """`Bandits` keeps its trials even while it is handed advantages that need no check."""
        return belief.trials if self.plans.reliability < 1 else None
