"""Checks on a user's own worlds and methods. NumPy would broadcast many mistakes in silence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.random import Generator

from match_tui.core.agent import Agent, Policy
from match_tui.core.arrays import Array, Bools, Floats, map_arrays
from match_tui.core.errors import UserError
from match_tui.core.evidence import Experience, Terms
from match_tui.core.mind import Mind
from match_tui.core.sampler import Feedback
from match_tui.core.world import Transition, World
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
    """The world and its agents. A user's are checked at every call; built-in ones aren't."""
    world = scenario.world
    if _is_ours(world):
        return world, scenario.agents
    guarded: Any = Guarded(world, "the world's {}", WORLD_RULES)
    seats = enumerate(scenario.agents)
    return guarded, [replace(a, policy=partial(_act, a.policy, seat)) for seat, a in seats]


def checked_scene(scenario: Scenario) -> Callable[[Any], Scene]:
    return scenario.scene if _is_ours(scenario.world) else partial(_draw, scenario.scene)


def checked_mind(mind: Mind, world: World[Any]) -> Mind:
    """The mind, with a guard on each part that is a user's, or that calls a user's critic."""
    parts: dict[str, Any] = {}
    for role, sampler in (("incoming", mind.incoming), ("outgoing", mind.outgoing)):
        if not _is_ours(sampler):
            name = type(sampler).__name__
            if missing := [method for method in SAMPLER_METHODS if not hasattr(sampler, method)]:
                raise UserError(f"{name}: a sampler needs the method {missing[0]}")
            parts[role] = Guarded(sampler, name + ".{}", MIND_RULES)
    if mind.evidence and not (_is_ours(world) and _is_ours(mind.evidence)):
        name = f"seat {mind.own + 1}'s critic or evidence"
        parts["evidence"] = Guarded(mind.evidence, name, MIND_RULES)
    return replace(mind, **parts)


class Guarded:
    """Stands in for a user's object. Its methods' errors name them, and their results are checked.

    A rule takes the object, the method's result and its arguments, and gives the result to use.
    """

    def __init__(self, part: Any, name: str, rules: Mapping[str, Callable[..., Any]]) -> None:
        self._part, self._name, self._rules = part, name, rules

    def __getattr__(self, name: str) -> Any:
        found = getattr(super().__getattribute__("_part"), name)
        return partial(self._call, name) if callable(found) else found

    def _call(self, method: str, *arguments: Any, **named: Any) -> Any:
        with blamed(self._name.format(method)):
            result = getattr(self._part, method)(*arguments, **named)
            rule = self._rules.get(method)
            return rule(self._part, result, *arguments) if rule else result


def _reset(world: World[Any], state: Any, episodes: int, rng: Generator) -> Any:
    _episodes_last(state, episodes)
    _expect(world.playing(state), "its state's `playing`", seats=world.seats, episodes=episodes)
    return state


def _observe(world: World[Any], views: Sequence[Any], state: Any) -> Sequence[Any]:
    if len(views) != world.seats:
        raise UserError(f"it gave {len(views)} views for {world.seats} seats")
    return views


def _step(world: World[Any], after: Any, state: Any, actions: Array, *rest: Any) -> Transition[Any]:
    if not isinstance(after, Transition):
        raise UserError(f"it must return a Transition, not a {type(after).__name__}")
    _episodes_last(after.state, episodes := actions.shape[-1])
    _expect(after.reward, "the reward", seats=world.seats, episodes=episodes)
    _expect(after.terminated, "terminated", seats=world.seats, episodes=episodes)
    if (np.any(world.playing(after.state), axis=0) > np.any(world.playing(state), axis=0)).any():
        raise UserError("a seat plays again in an episode that was over")
    return Transition(after.state, after.reward, after.terminated.astype(bool))


def _draws(
    sampler: Any, draws: Floats, belief: Any, prior: Floats, available: Bools, *_: Any
) -> Any:
    if np.shape(draws) != available.shape:
        _expect(draws, "its result", arms=len(available), episodes=available.shape[1])
    if np.isnan(draws[available]).any():
        raise UserError("it gave nan")
    # +inf is a fine score, but would turn the −inf of a masked arm into nan.
    return np.minimum(np.where(available, draws, 0.0), np.finfo(float).max)


def _judgement(evidence: Any, judged: tuple[Feedback, Terms], memory: Any, step: Experience) -> Any:
    (feedback, _), (arms, episodes) = judged, step.offered.shape
    _expect(feedback.credited, "credited", arms=arms, episodes=episodes)
    per_arm = {"arms": arms} if np.ndim(feedback.value) > 1 else {}
    _expect(feedback.value, "the advantage", **per_arm, episodes=episodes)
    return judged


SAMPLER_METHODS = "start", "draw", "learn", "estimate"
WORLD_RULES: dict[str, Callable[..., Any]] = {
    "reset": _reset,
    "playing": lambda world, playing, state: np.asarray(playing, bool),
    "observe": _observe,
    "step": _step,
}
MIND_RULES: dict[str, Callable[..., Any]] = {
    "start": lambda part, memory, *arguments: _episodes_last(memory, arguments[-1]),
    "draw": _draws,
    "estimate": lambda part, pair, _, prior: [np.broadcast_to(a, (len(prior), 1)) for a in pair],
    "judge": _judgement,
}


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
