"""The methods that a user can name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from match_tui.core.adaptive.evidence import EveryVoice
from match_tui.core.adaptive.practice import Practice
from match_tui.core.adaptive.speaker import Obedience
from match_tui.core.adaptive.worth import DOUBTED, Worth
from match_tui.core.critic import Critic, QCritic, ValueCritic
from match_tui.core.evidence import Evidence, PlainReward, QAdvantage, ValueAdvantage
from match_tui.core.mind import Mind
from match_tui.core.samplers.dirichlet import Dirichlet
from match_tui.core.samplers.episodic import EpisodeReturn, EpisodicUCB
from match_tui.core.samplers.exp4 import Exp4, SharedAdvantage
from match_tui.core.samplers.fixed import ByPrior, Ranked, Uniform
from match_tui.core.samplers.means import EpsilonGreedy, UpperConfidence
from match_tui.scenarios.base import Strengths


@dataclass(frozen=True)
class Brief:
    """All that a method is told: no skill, no scenario, nothing of any teammate."""

    seat: int
    seats: int
    critic: Critic | None
    strengths: Strengths  # the paper's Thompson constants for this world
    prior_strength: float | None = None  # the user's, if given
    experience_strength: float | None = None
    listens: bool = True  # False for an adviser, and for an agent that obeys nobody
    proven: bool = True  # its world vouches for the critic, if there is one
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


def adaptive(brief: Brief) -> Mind:
    """It has nothing to tune, so it ignores the strengths."""
    if not brief.listens:
        return Mind(brief.seat, Ranked.only(brief.seat, brief.seats), Obedience(brief.seat))
    practice = brief.practice()
    critic = practice.critic if practice else brief.critic
    credence = 0 if critic is None else 1 if brief.proven else DOUBTED
    incoming = Worth(brief.seat, credence, practice)
    evidence = EveryVoice(critic, credence == 1, practice.vote if practice else 0.0)
    return Mind(brief.seat, incoming, Obedience(brief.seat), evidence)


def episodic(brief: Brief) -> Mind:
    return Mind(brief.seat, EpisodicUCB(brief.seat), Obedience(brief.seat), EpisodeReturn())


def exp4(brief: Brief) -> Mind:
    evidence = SharedAdvantage(advantage(brief.critic))
    return Mind(brief.seat, Exp4(), Obedience(brief.seat), evidence)


def silent(brief: Brief) -> Mind:
    itself = Ranked.only(brief.seat, brief.seats)
    return Mind(brief.seat, itself, itself)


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
