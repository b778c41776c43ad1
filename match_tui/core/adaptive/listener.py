"""The incoming sampler of `adaptive`: it follows its plan, and learns from steps and returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.adaptive.constants import Constants
from match_tui.core.adaptive.evidence import StepFeedback
from match_tui.core.adaptive.noise import NoiseTest
from match_tui.core.adaptive.plans import ARMS, CRITIC, MIX, Advisers, Planner
from match_tui.core.adaptive.replay import Replay, ReplayCritic
from match_tui.core.adaptive.votes import SituationModel, Votes
from match_tui.core.arrays import Array, Bools, Floats, jitter, log_odds, one_hot
from match_tui.core.critic import QCritic, Situation
from match_tui.core.sampler import Explanation, Feedback, Posterior


@dataclass(slots=True)
class Belief:
    votes: Votes
    here: Floats  # [arms, episodes]: what the situation adds to each arm's mean vote
    gaps: Floats  # [arms, episodes]: Q of each command on offer, less Q of the agent's own action
    situations: SituationModel | None
    noise: NoiseTest | None
    replay: Replay | None
    plans: Any  # the planner's state


@dataclass(frozen=True)
class Listener(Posterior):
    own: int
    planner: Planner[Any] | None  # with none, the critic always chooses
    action_value: QCritic | None
    replay_critic: ReplayCritic | None
    situation: Situation | None
    has_value: bool  # the advantages are those of a V from practice
    tests_noise: bool
    constants: Constants

    def start(self, arms: int, episodes: int) -> Belief:
        situation = self.situation
        return Belief(
            Votes.start(arms, episodes),
            here=np.zeros((arms, episodes), np.float32),
            gaps=np.zeros((arms, episodes)),
            situations=SituationModel.start(arms, situation.size, episodes) if situation else None,
            noise=NoiseTest.start(arms, episodes) if self.tests_noise else None,
            replay=self.replay_critic.start(episodes) if self.replay_critic else None,
            plans=self.planner.start(arms, episodes) if self.planner else None,
        )

    def speaks(self, belief: Belief) -> Bools | bool:
        return self.planner.speaks(belief.plans) if self.planner else True

    def hear(
        self, belief: Belief, prior: Floats, offered: Bools, view: Any, options: Array | None
    ) -> None:
        values = None
        if self.situation and (model := belief.situations):
            model.observe(features := self.situation(view))
            belief.here = model.predict(model.present, self.constants)
            if self.replay_critic and belief.replay and options is not None:
                values = self.replay_critic.values(belief.replay, features, options, offered)
        if self.action_value and options is not None:
            values = self.action_value(view, options)
        if values is not None:
            belief.gaps = (values - values[self.own]) * offered
            belief.votes.add_gaps(belief.gaps)
        if self.planner and (self.planner.choosing(belief.plans) & offered[self.own]).any():
            favoured = log_odds(prior, self.own) > 0
            if belief.noise:
                heard = favoured | (belief.noise.chance < self.constants.noise_chance)
                heard[self.own] = True
                offered = offered & heard
            votes = self._votes(belief, prior)[0]
            self.planner.choose(belief.plans, Advisers(votes, offered, favoured))

    def draw(self, belief: Belief, prior: Floats, available: Bools, rng: Generator) -> Floats:
        noise = jitter(available.shape, rng)
        if not self.planner:
            return self._by_critic(belief, prior) + noise
        plan = one_hot(belief.plans.plan, len(available) + 2)
        scores = 2.0 * plan[ARMS]  # a teammate that is silent leaves the agent to itself
        scores[self.own] += 1
        if plan[MIX:].any():
            scores = np.where(plan[MIX], noise, scores)
            scores = np.where(plan[CRITIC], self._by_critic(belief, prior) + noise, scores)
        return scores

    def learn(self, belief: Belief, feedback: Feedback) -> None:
        heard, constants = StepFeedback.of(feedback), self.constants
        votes, voters = heard.votes, heard.voters
        if self.action_value:
            votes, voters = belief.votes.from_gaps(belief.gaps), heard.credited * 1.0
        elif not self._has_q:
            belief.votes.add_losses(heard.advantage, heard.followed, constants)
        if belief.situations:
            mean = belief.votes.total / (belief.votes.count + constants.prior_votes)
            belief.situations.learn(votes - voters * mean, voters, constants)
        # Votes rank teammates for whole episodes, unless they alone must notice a change.
        belief.votes.add(votes, voters, 0 if self.planner else constants.fading)
        if not (self.planner and (step := heard.step) and heard.time is not None):
            return
        if belief.noise:
            belief.noise.add(step, heard.previous, heard.time > 1, constants)
        advantage = heard.advantage * self.has_value
        if self.replay_critic and belief.replay:
            advantage = self.replay_critic.add(
                belief.replay, step, heard.time == 1, belief.plans.plan != self.own
            )
        self.planner.learn(belief.plans, step, advantage, heard.time)

    def interrupt(self, belief: Belief, episodes: Bools) -> None:
        if self.planner:
            self.planner.interrupt(belief.plans, episodes)

    def estimate(self, belief: Belief, prior: Floats) -> tuple[Floats, Floats]:
        votes, variance = self._votes(belief, prior)
        if not self.planner:
            return votes, np.sqrt(variance)
        gains, arms = self.planner.gains(belief.plans, votes), len(votes)
        return gains.mean[:arms], gains.deviation[:arms]

    def explain(self, belief: Belief, prior: Floats) -> Explanation:
        votes, variance = self._votes(belief, prior)
        effect = belief.here - belief.here[self.own] + self._now(belief)
        gaps = belief.gaps if self.action_value else None
        if not self.planner:
            plan = "Its critic is reliable, so it needs no budget: trust here decides each step."
            return Explanation({"critic": votes}, np.sqrt(variance), votes + effect, gaps, plan)
        gains = self.planner.gains(belief.plans, votes)
        from_prior, from_returns, deviation = (each[: len(votes)] for each in gains)
        parts = {"critic": from_prior, "returns": from_returns}
        here = from_prior + from_returns + self.constants.vote_weight * effect
        return Explanation(parts, deviation, here, gaps, self.planner.describe(belief.plans))

    def preferred(self, belief: Belief, prior: Floats, situations: Floats) -> Floats | None:
        if not (model := belief.situations):
            return None
        effect = model.predict(model.standardised(situations), self.constants)
        return self._votes(belief, prior)[0] + effect

    def _by_critic(self, belief: Belief, prior: Floats) -> Floats:
        if self.planner and self._has_q:
            return belief.votes.from_gaps(belief.gaps)
        return self._votes(belief, prior)[0] + belief.here + self._now(belief)

    def _now(self, belief: Belief) -> Floats | float:
        return belief.votes.from_gaps(belief.gaps) if self._has_q else 0.0

    @property
    def _has_q(self) -> bool:
        return bool(self.action_value or self.replay_critic)

    def _votes(self, belief: Belief, prior: Floats) -> tuple[Floats, Floats]:
        return belief.votes.estimate(log_odds(prior, self.own), self.own, self.constants)
