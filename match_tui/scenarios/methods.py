"""The methods that a user can name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from match_tui.core.adaptive.constants import Constants
from match_tui.core.adaptive.evidence import StepEvidence
from match_tui.core.adaptive.listener import Listener
from match_tui.core.adaptive.plans import Planner
from match_tui.core.adaptive.replay import ReplayCritic
from match_tui.core.adaptive.returns import Practice
from match_tui.core.adaptive.speaker import Obedience
from match_tui.core.adaptive.teamwork import TeamPlanner
from match_tui.core.adaptive.trials import TrialPlanner
from match_tui.core.critic import UNCHECKED, ActionFeatures, Critic, QCritic, Situation, ValueCritic
from match_tui.core.evidence import Evidence, PlainReward, QAdvantage, ValueAdvantage
from match_tui.core.mind import Mind, following
from match_tui.core.samplers.dirichlet import Dirichlet
from match_tui.core.samplers.episodic import EpisodeReturn, EpisodicUCB
from match_tui.core.samplers.exp4 import Exp4, SharedAdvantage
from match_tui.core.samplers.fixed import ByPrior, Ranked, Uniform
from match_tui.core.samplers.means import EpsilonGreedy, UpperConfidence
from match_tui.scenarios.base import Strengths


@dataclass(frozen=True)
class Brief:
    """What a method is told about one agent. It holds nothing about any teammate."""

    seat: int
    seats: int
    critic: Critic | None
    strengths: Strengths  # the paper's Thompson constants for this world
    prior_strength: float | None = None  # the user's, if given
    experience_strength: float | None = None
    listens: bool = True  # False for an adviser, and for an agent that obeys nobody
    players: int = 1  # the seats that act, and don't only advise
    situation: Situation | None = None
    actions: ActionFeatures | None = None
    draws_at_random: bool = False  # each step can give the agent a random legal action
    practice: Callable[[], Practice | None] = lambda: None  # has the agent play alone, if it can

    def chosen_strengths(self, prior: float, experience: float) -> tuple[float, float]:
        """The user's p and e, or else these."""
        return (
            prior if self.prior_strength is None else self.prior_strength,
            experience if self.experience_strength is None else self.experience_strength,
        )


Method = Callable[[Brief], Mind]


def advantage(critic: Critic | None) -> Evidence[Any]:
    """The paper's evidence for this kind of critic."""
    match critic:
        case ValueCritic():
            return ValueAdvantage(critic)
        case QCritic():
            return QAdvantage(critic)
    return PlainReward()


def thompson(brief: Brief) -> Mind:
    usual = brief.strengths
    incoming = Dirichlet(*brief.chosen_strengths(usual.prior, usual.listener_experience))
    outgoing = Dirichlet(*brief.chosen_strengths(usual.prior, usual.speaker_experience))
    return Mind(brief.seat, incoming, outgoing, advantage(brief.critic))


def track_means(sampler: type[EpsilonGreedy | UpperConfidence], brief: Brief) -> Mind:
    strengths = brief.chosen_strengths(1.0, 1.0)
    outgoing = sampler(*strengths, silence=brief.seat)
    return Mind(brief.seat, sampler(*strengths), outgoing, advantage(brief.critic))


def adaptive(brief: Brief, constants: Constants = Constants()) -> Mind:  # noqa: B008
    """It has nothing to tune, so it ignores the strengths."""
    seat, speaker = brief.seat, Obedience(brief.seat, constants)
    if not brief.listens:
        return Mind(seat, Ranked.only(seat, brief.seats), speaker)
    critic = brief.critic
    reliability = critic.reliability if critic else UNCHECKED
    value = critic if isinstance(critic, ValueCritic) else None
    action_value = critic if isinstance(critic, QCritic) else None
    if practice := brief.practice() if reliability < 1 else None:
        value, action_value = practice.value, practice.action_value
    planner: Planner[Any] | None = None
    if practice and practice.shared_reward:
        planner = TeamPlanner(seat, practice, constants)
    elif reliability < 1:
        planner = TrialPlanner(seat, brief.players, reliability, practice, constants)
    replay = None if practice or action_value or reliability > UNCHECKED else _replay_critic(brief)
    tests_noise = isinstance(planner, TrialPlanner) and brief.draws_at_random
    has_value = bool(practice and practice.value)
    listener = Listener(
        seat, planner, action_value, replay, brief.situation, has_value, tests_noise, constants
    )
    evidence = StepEvidence(value, constants, tests_noise)
    # Self-play's score needs every teammate to follow, so a claim to it goes to all of them.
    return Mind(seat, listener, speaker, evidence, broadcast=isinstance(planner, TeamPlanner))


def _replay_critic(brief: Brief) -> ReplayCritic | None:
    """Beside other players, what follows an action would depend on whom they obey at the time."""
    if brief.players == 1 and brief.situation and brief.actions:
        return ReplayCritic(brief.situation, brief.actions)
    return None


def episodic(brief: Brief) -> Mind:
    return Mind(brief.seat, EpisodicUCB(brief.seat), Obedience(brief.seat), EpisodeReturn())


def exp4(brief: Brief) -> Mind:
    evidence = SharedAdvantage(advantage(brief.critic))
    return Mind(brief.seat, Exp4(), Obedience(brief.seat), evidence)


def silent(brief: Brief) -> Mind:
    return following(None, brief.seat, brief.seats)


METHODS: dict[str, Method] = {
    "adaptive": adaptive,
    "thompson": thompson,
    "egreedy": partial(track_means, EpsilonGreedy),
    "ucb": partial(track_means, UpperConfidence),
    "episodic": episodic,
    "exp4": exp4,
    "none": silent,
    "random": lambda brief: Mind(brief.seat, Uniform(), Uniform()),
    "prior": lambda brief: Mind(brief.seat, ByPrior(), ByPrior()),
    "obey": lambda brief: Mind(brief.seat, ByPrior(last=brief.seat), ByPrior()),
}
