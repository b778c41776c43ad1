"""Checks on a user's own worlds and methods. NumPy would broadcast many mistakes in silence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.random import Generator

from match_tui.core.agent import Agent, Policy
from match_tui.core.arrays import Array, Bools, Floats, map_arrays
from match_tui.core.errors import UserError
from match_tui.core.evidence import Evidence, Experience, Terms
from match_tui.core.mind import Mind
from match_tui.core.sampler import Feedback, Sampler
from match_tui.core.world import Mail, Transition, World
from match_tui.outside.guard import blamed
from match_tui.scenarios.base import Scenario
from match_tui.scenes import Scene


def checked_seats(scenario: Scenario) -> int:
    with blamed("the world"):
        counts = scenario.world.seats, len(scenario.agents), len(scenario.stage.seats)
    if len(set(counts)) > 1:
        raise UserError("the world has {} seats, with {} agents and {} on stage".format(*counts))
    return counts[0]


def checked_world(scenario: Scenario) -> tuple[World[Any], Sequence[Agent]]:
    """The world and its agents, guarded if it is a user's. Ours have tests instead."""
    world = scenario.world
    if _is_ours(world):
        return world, scenario.agents
    with blamed("the world"):
        guarded = CheckedWorld(world)
    seats = enumerate(scenario.agents)
    return guarded, [replace(a, policy=partial(_act, a.policy, seat)) for seat, a in seats]


def checked_scene(scenario: Scenario) -> Callable[[Any], Scene]:
    return scenario.scene if _is_ours(scenario.world) else partial(_draw, scenario.scene)


def checked_mind(mind: Mind, world: World[Any]) -> Mind:
    """The mind, with a guard on each part that is a user's, or that calls a user's critic."""
    incoming, outgoing = (
        sampler if _is_ours(sampler) else CheckedSampler(sampler)
        for sampler in (mind.incoming, mind.outgoing)
    )
    evidence = mind.evidence
    if evidence and not (_is_ours(world) and _is_ours(evidence)):
        evidence = CheckedEvidence(evidence, f"seat {mind.own + 1}'s critic or evidence")
    return replace(mind, incoming=incoming, outgoing=outgoing, evidence=evidence)


class CheckedWorld(World[Any]):
    def __init__(self, world: World[Any]) -> None:
        self.world, self.seats, self.max_steps = world, world.seats, world.max_steps
        self.advisers, self.discount, self.delayed = world.advisers, world.discount, world.delayed

    def reset(self, episodes: int, rng: Generator) -> Any:
        with blamed("the world's reset"):
            state = _episodes_last(self.world.reset(episodes, rng), episodes)
        with blamed("the world's playing"):
            _expect(self.world.playing(state), "its result", seats=self.seats, episodes=episodes)
        return state

    def playing(self, state: Any) -> Bools:
        with blamed("the world's playing"):
            return np.asarray(self.world.playing(state), bool)

    def observe(self, state: Any) -> Sequence[Any]:
        with blamed("the world's observe"):
            views = self.world.observe(state)
            if len(views) != self.seats:
                raise UserError(f"it gave {len(views)} views for {self.seats} seats")
        return views

    def step(self, state: Any, actions: Array, mail: Mail, rng: Generator) -> Transition[Any]:
        over, episodes = ~self.playing(state).any(axis=0), actions.shape[-1]
        with blamed("the world's step"):
            after = self.world.step(state, actions, mail, rng)
            if not isinstance(after, Transition):
                raise UserError(f"it must return a Transition, not a {type(after).__name__}")
            _episodes_last(after.state, episodes)
            _expect(after.reward, "the reward", seats=self.seats, episodes=episodes)
            _expect(after.terminated, "terminated", seats=self.seats, episodes=episodes)
            if (self.playing(after.state) & over).any():
                raise UserError("a seat plays again in an episode that was over")
        return Transition(after.state, after.reward, after.terminated.astype(bool))

    def own_view(self, view: Any, seat: int) -> Any:
        return self.world.own_view(view, seat)

    def links(self, state: Any) -> Bools:
        return self.world.links(state)

    def speaking(self, state: Any) -> Bools:
        return self.world.speaking(state)

    def legal(self, state: Any, mail: Mail) -> Bools:
        return self.world.legal(state, mail)


@dataclass(frozen=True)
class CheckedSampler:
    sampler: Sampler[Any]

    def start(self, arms: int, episodes: int) -> Any:
        with blamed(type(self.sampler).__name__):
            for method in ("start", "draw", "learn", "estimate"):
                if not hasattr(self.sampler, method):
                    raise UserError(f"a sampler needs the method {method}")
            return _episodes_last(self.sampler.start(arms, episodes), episodes)

    def draw(self, belief: Any, prior: Floats, available: Bools, rng: Generator) -> Floats:
        with blamed(f"{type(self.sampler).__name__}.draw"):
            draws = self.sampler.draw(belief, prior, available, rng)
            arms, episodes = available.shape
            if np.shape(draws) != available.shape:
                _expect(draws, "its result", arms=arms, episodes=episodes)
            if np.isnan(draws[available]).any():
                raise UserError("it gave nan")
        # +inf is a fine score, but would turn the −inf of a masked arm into nan.
        return np.minimum(np.where(available, draws, 0.0), np.finfo(float).max)

    def learn(self, belief: Any, feedback: Feedback) -> None:
        with blamed(f"{type(self.sampler).__name__}.learn"):
            self.sampler.learn(belief, feedback)

    def estimate(self, belief: Any, prior: Floats) -> tuple[Floats, Floats]:
        with blamed(f"{type(self.sampler).__name__}.estimate"):
            estimate, spread = self.sampler.estimate(belief, prior)
            shape = len(prior), 1
            return np.broadcast_to(estimate, shape), np.broadcast_to(spread, shape)


@dataclass(frozen=True)
class CheckedEvidence:
    evidence: Evidence[Any]
    name: str

    def start(self, view: Any, arms: int, episodes: int) -> Any:
        with blamed(self.name):
            return _episodes_last(self.evidence.start(view, arms, episodes), episodes)

    def judge(self, memory: Any, step: Experience) -> tuple[Feedback, Terms]:
        with blamed(self.name):
            feedback, terms = self.evidence.judge(memory, step)
            arms, episodes = step.offered.shape
            _expect(feedback.credited, "credited", arms=arms, episodes=episodes)
            per_arm = {"arms": arms} if np.ndim(feedback.value) > 1 else {}
            _expect(feedback.value, "the advantage", **per_arm, episodes=episodes)
        return feedback, terms


def _act(policy: Policy, seat: int, view: Any, wanted: Bools, rng: Generator) -> Array:
    with blamed(f"seat {seat + 1}'s policy"):
        actions = np.asarray(policy(view, wanted, rng))
        middle = {"dimensions": actions.shape[1]} if actions.ndim == 3 else {}
        _expect(actions, "its result", seats=len(wanted), **middle, episodes=wanted.shape[1])
    return actions


def _draw(scene: Callable[[Any], Scene], state: Any) -> Scene:
    """The scene as a trace would give it back, with NumPy's numbers made plain."""
    with blamed("the scene"):
        plain = msgspec.to_builtins(scene(state), enc_hook=lambda value: value.tolist())
        try:
            return msgspec.convert(plain, Scene)
        except msgspec.ValidationError as error:
            raise UserError(f"it isn't a picture from match_tui.scenes: {error}") from None


def _expect(array: Any, what: str, **axes: int) -> None:
    if np.shape(array) != tuple(axes.values()):
        wanted = f"[{', '.join(axes)}], here {list(axes.values())}"
        raise UserError(f"{what} must be {wanted}, not {list(np.shape(array))}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise UserError(f"{what} holds nan or inf")


def _episodes_last(state: Any, episodes: int) -> Any:
    def check(array: Array) -> None:
        if array.shape[-1:] != (episodes,):
            raise UserError(f"an array of {list(array.shape)} must end in the {episodes} episodes")

    map_arrays(check, state)
    return state


def _is_ours(part: object) -> bool:
    return type(part).__module__.startswith("match_tui.")
