"""From settings to a mind in each seat, and a running loop. Games and experiments start here."""

from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

from msgspec import structs
from numpy.random import SeedSequence

from match_tui.core.adaptive.returns import Practice
from match_tui.core.critic import Critic
from match_tui.core.errors import UserError
from match_tui.core.loop import Loop
from match_tui.core.mind import Beliefs, Mind
from match_tui.core.samplers.fixed import Ranked
from match_tui.naming import import_named
from match_tui.outside.guard import blamed
from match_tui.progress import Progress, no_progress
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.checks import checked_mind, checked_seats, checked_world
from match_tui.scenarios.critics import load_critics
from match_tui.scenarios.methods import METHODS, Brief, Method, silent
from match_tui.scenarios.practice import (
    SECONDS,
    can_practise,
    describe_practice,
    follow_the_best,
    practice_of,
    practice_steps,
    with_steps_stated,
)

Practise = Callable[[int, Critic | None], Practice | None]  # from a seat and its critic


def start_loop(
    scenario: Scenario,
    settings: Settings,
    episodes: int = 1,
    shard: int = 0,
    shot: int = 0,
    beliefs: list[Beliefs] | None = None,
    minds: list[Mind] | None = None,
) -> Loop:
    """The seed depends on the shard and the shot alone, so any episode can be had again."""
    return Loop(
        *checked_world(scenario),
        minds or make_minds(scenario, settings),
        episodes,
        SeedSequence(settings.seed, spawn_key=(shard, shot)),
        beliefs,
        settings.max_steps,
        settings.reward_scale,
        settings.no_commands,
    )


def start_shots(
    scenario: Scenario, settings: Settings, shots: int, episodes: int, shard: int = 0
) -> Iterator[Loop]:
    """A loop for each shot, with the bandits of the one before. Run each before taking the next."""
    beliefs = None
    for shot in range(shots):
        loop = start_loop(scenario, settings, episodes, shard, shot, beliefs)
        yield loop
        beliefs = loop.beliefs


def methods_of(scenario: Scenario, settings: Settings) -> dict[str, Method]:
    """Every method that can be named. The oracle is the one that may know the team."""
    methods, oracle = dict(METHODS), scenario.oracle
    if oracle:
        methods["oracle"] = lambda brief: Mind(brief.seat, *oracle(brief.seat))
    elif can_practise(scenario):
        methods["oracle"] = lambda brief: follow_the_best(scenario, settings, brief.seat)
    added = {spec.rpartition(":")[2]: import_named(spec) for spec in settings.add_method}
    return methods | {name.lower(): each for name, each in {**scenario.methods, **added}.items()}


def make_minds(
    scenario: Scenario,
    settings: Settings,
    progress: Progress = no_progress,
    driven: Container[int] = (),
) -> list[Mind]:
    """A mind for each seat. `settings.method` names one method, or one a seat, split by `/`.

    The first call may take seconds, while agents practise. A seat that is `driven` by a user's
    own loop doesn't, since its policy never plays.
    """

    def practice(seat: int, critic: Critic | None) -> Practice | None:
        return None if seat in driven else practice_of(scenario, settings, seat, critic, progress)

    return _make_minds(scenario, settings, practice)


def _make_minds(scenario: Scenario, settings: Settings, practice: Practise) -> list[Mind]:
    seats = checked_seats(scenario)
    names = [name.strip().lower() for name in settings.method.split("/")]
    if len(names) not in (1, seats):
        raise UserError(f"{settings.method!r} names {len(names)} methods for {seats} seats")
    methods = methods_of(scenario, settings)
    critics, minds = choose_critics(scenario, settings.critic), []
    for seat, name in zip(range(seats), cycle(names)):
        if name not in methods:
            known = ", ".join(methods)
            raise UserError(f"unknown method {name!r} for {settings.name}; choose from {known}")
        with nullcontext() if methods[name] is METHODS.get(name) else blamed(f"the method {name}"):
            mind = methods[name](_brief(seat, critics[seat], scenario, settings, practice))
        if not isinstance(mind, Mind):
            raise UserError(f"the method {name} must take a Brief and return a Mind")
        if not scenario.agents[seat].obeys:
            mind = replace(mind, incoming=Ranked.only(seat, seats), evidence=None)
        mind = replace(mind, broadcast=mind.broadcast or settings.broadcast)
        minds.append(checked_mind(mind, scenario.world))
    return minds


def check_methods(scenario: Scenario, settings: Settings) -> bool:
    """Refuse a bad method without playing, and tell whether any agent would like to practise."""
    asked: list[int] = []
    if "oracle" in methods_of(scenario, settings):
        scenario = replace(scenario, methods={**scenario.methods, "oracle": silent})
    _make_minds(scenario, settings, lambda seat, critic: asked.append(seat))
    return bool(asked)


def fix_practice(scenario: Scenario, settings: Settings, seconds: float = SECONDS) -> Settings:
    """Settings that give the same practice, and so the same run, on a machine of any speed."""
    practises = check_methods(scenario, settings)
    return with_steps_stated(scenario, settings, seconds) if practises else settings


def keep_practice(settings: Settings, stored: Mapping[str, Any]) -> Settings:
    """Settings that give no steps of practice take those that `fix_practice` once `stored`."""
    if settings.practice_steps is not None or (steps := stored.get("practice_steps")) is None:
        return settings
    if type(steps) is not int or steps < 0:
        raise UserError(f"the stored practice_steps, {steps!r}, is damaged")
    return structs.replace(settings, practice_steps=steps)


def will_practise(scenario: Scenario, settings: Settings) -> bool:
    return check_methods(scenario, settings) and practice_steps(scenario, settings) > 0


def practice_note(scenario: Scenario, settings: Settings) -> str:
    return describe_practice(scenario, settings) if check_methods(scenario, settings) else ""


def unpractised(settings: Settings) -> Settings:
    """For minds that are only checked or shown, and so mustn't keep anyone waiting."""
    return structs.replace(settings, no_practice=True)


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


def _brief(
    seat: int, critic: Critic | None, scenario: Scenario, settings: Settings, practice: Practise
) -> Brief:
    if critic is not None:
        critic = replace(critic, reward_scale=critic.reward_scale / settings.reward_scale)
    world, agent, recipe = scenario.world, scenario.agents[seat], scenario.recipe
    encoding = recipe.encodings[seat] if recipe and seat < world.players else None
    return Brief(
        seat,
        world.seats,
        critic,
        scenario.strengths,
        settings.prior_strength,
        settings.experience_strength,
        listens=seat < world.players and agent.obeys,
        players=world.players,
        situation=encoding.situation if encoding else None,
        actions=encoding.action_features() if encoding and settings.critic != "none" else None,
        draws_at_random=agent.random_policy is not None,
        practice=partial(practice, seat, critic),
    )
