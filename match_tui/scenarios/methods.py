"""The methods that a user can name, and the minds that they give each seat."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from typing import Any

from match_tui.core.critic import Critic, QCritic, ValueCritic
from match_tui.core.errors import UserError
from match_tui.core.evidence import Evidence, PlainReward, QAdvantage, ValueAdvantage
from match_tui.core.mind import Mind
from match_tui.core.samplers.dirichlet import Dirichlet
from match_tui.core.samplers.fixed import ByPrior, Ranked, Uniform
from match_tui.core.samplers.means import EpsilonGreedy, UpperConfidence
from match_tui.core.samplers.votes import Votes
from match_tui.core.voices import EveryCommand, EveryVoice, influence
from match_tui.naming import import_named
from match_tui.outside.guard import blamed
from match_tui.scenarios.base import Scenario, Settings, Strengths
from match_tui.scenarios.checks import checked_mind, with_checks
from match_tui.scenarios.critics import load_critics


@dataclass(frozen=True)
class Brief:
    """All that a method is told: no skill, no scenario, nothing of any teammate."""

    seat: int
    seats: int
    critic: Critic | None
    strengths: Strengths  # the paper's Thompson constants for this world
    prior_strength: float | None = None  # the user's, if given
    experience_strength: float | None = None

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
    seat, critic = brief.seat, brief.critic
    # A speaker's prior only tilts its draws: speakers who all heeded it would crowd one listener.
    outgoing = Votes(seat, speaks=True, prior_votes=Votes.exploration)
    if isinstance(critic, QCritic):
        return Mind(seat, Votes(seat, signs=False), outgoing, EveryCommand(critic), influence)
    return Mind(seat, Votes(seat), outgoing, EveryVoice(advantage(critic), bool(critic)), influence)


def silent(brief: Brief) -> Mind:
    itself = Ranked.only(brief.seat, brief.seats)
    return Mind(brief.seat, itself, itself)


METHODS: dict[str, Method] = {
    "adaptive": adaptive,
    "thompson": thompson,
    "egreedy": partial(track_means, EpsilonGreedy),
    "ucb": partial(track_means, UpperConfidence),
    "none": silent,
    "random": lambda brief: Mind(brief.seat, Uniform(), Uniform()),
    "prior": lambda brief: Mind(brief.seat, ByPrior(), ByPrior()),
    "obey": lambda brief: Mind(brief.seat, ByPrior(last=brief.seat), ByPrior()),
}
ORACLE = "oracle"  # not a `Method`: it is the one that may know the team


def method_names(scenario: Scenario, settings: Settings | None = None) -> list[str]:
    own = _own_methods(scenario, settings) if settings else scenario.methods
    return [*{**METHODS, **own}, *([ORACLE] if scenario.oracle else [])]


def make_minds(scenario: Scenario, settings: Settings) -> list[Mind]:
    """A mind for each seat. `settings.method` names one method, or one a seat, split by `/`."""
    scenario = with_checks(scenario)
    seats = scenario.world.seats
    names = [name.strip().lower() for name in settings.method.split("/")]
    if len(names) not in (1, seats):
        raise UserError(f"{settings.method!r} names {len(names)} methods for {seats} seats")
    methods = {**METHODS, **_own_methods(scenario, settings)}
    critics, minds = choose_critics(scenario, settings.critic), []
    for seat, name in zip(range(seats), cycle(names)):
        if name in methods:
            with blamed(f"the method {name}"):
                mind = methods[name](_brief(seat, critics[seat], scenario, settings))
            if not isinstance(mind, Mind):
                raise UserError(f"the method {name} must take a Brief and return a Mind")
        elif name == ORACLE and scenario.oracle:
            mind = Mind(seat, *scenario.oracle(seat))
        else:
            known = ", ".join(method_names(scenario, settings))
            raise UserError(f"unknown method {name!r} for {settings.name}; choose from {known}")
        if not scenario.agents[seat].obeys:
            mind = replace(mind, incoming=Ranked.only(seat, seats), evidence=None)
        minds.append(checked_mind(replace(mind, broadcast=settings.broadcast), scenario.world))
    return minds


def _own_methods(scenario: Scenario, settings: Settings) -> dict[str, Method]:
    added = {spec.rpartition(":")[2]: import_named(spec) for spec in settings.add_method}
    return {name.lower(): method for name, method in {**scenario.methods, **added}.items()}


def choose_critics(scenario: Scenario, choice: str) -> list[Critic | None]:
    """Each seat's critic under `--critic`."""
    if choice == scenario.critic:
        return [agent.critic for agent in scenario.agents]
    if choice == "none":
        return [None] * scenario.world.seats
    if scenario.recipe is None:
        name = scenario.stage.scenario
        raise UserError(f"unknown critic {choice!r} for {name}; give default or none")
    return [*load_critics(choice, scenario.recipe), *[None] * scenario.world.advisers]


def _brief(seat: int, critic: Critic | None, scenario: Scenario, settings: Settings) -> Brief:
    if critic is not None:
        critic = replace(critic, reward_scale=critic.reward_scale / settings.reward_scale)
    return Brief(
        seat,
        scenario.world.seats,
        critic,
        scenario.strengths,
        settings.prior_strength,
        settings.experience_strength,
    )
