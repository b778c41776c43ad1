"""Finds out from one instance what kind an environment is, and who plays in it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv
from numpy.random import default_rng

from match_tui.core.errors import UserError
from match_tui.outside.compound_actions import actions_in
from match_tui.outside.conventions import (
    declared_space,
    find_mask,
    mask_method,
    reset,
    split_by_agent,
    step,
    vector_masks,
)
from match_tui.outside.observations import part_keys, space_of
from match_tui.outside.views import Player

Kind = Literal["single", "vector", "parallel", "joint"]


def find_players(env: Any, agents: str, policies: int) -> tuple[Kind, list[Player]]:
    if callable(getattr(env, "action_space", None)):
        return "parallel", _pettingzoo_players(env)
    whole = _whole(env)
    kind: Kind = "vector" if isinstance(env, VectorEnv) else "single"
    space, keys = whole.actions.space, part_keys(whole.actions.space)
    if agents == "each" and not keys:
        raise UserError(f"--agents each needs a Tuple or Dict of actions, not {space}")
    if not keys or agents == "one":
        return kind, [whole]
    said = agents == "each" or (policies == len(keys) and looks_like_team(whole))
    if said and kind == "vector":
        raise UserError(
            "a vector environment can't hold a team; name the plain one, or give --agents one if "
            "its actions are one agent's"
        )
    if kind == "vector" or not (said or _answers_each(env, whole)):
        advice = "If each part is an agent's, give --agents each"
        return kind, [replace(whole, other_reading=advice)]
    seen: Any = whole.observations
    split, advice = (
        split_by_agent(seen, space),
        "If one agent takes all the parts, give --agents one",
    )
    parts = [
        Player(key, seen[key] if split else seen, actions_in(space[key]), other_reading=advice)
        for key in keys
    ]
    return "joint", _sharing_actions(parts)


def _pettingzoo_players(env: Any) -> list[Player]:
    if not getattr(env, "possible_agents", None):
        raise UserError("it has no `possible_agents`, and each bandit needs an arm for each")
    seen = {key: declared_space(env, key) for key in env.possible_agents}
    if any(space is None for space in seen.values()):
        first, _ = reset(env, 0)
        seen = {key: space_of(first.get(key, next(iter(first.values())))) for key in seen}
    players = [Player(key, seen[key], actions_in(env.action_space(key))) for key in seen]
    return _sharing_actions(players)


def _whole(env: Any) -> Player:
    """A Gymnasium environment as one agent."""
    seen: Any
    if isinstance(env, VectorEnv):
        seen, actions = env.single_observation_space, actions_in(env.single_action_space)
        reset(env, 0)
        return Player("agent", seen, actions, vector_masks(env) is not None, alone=True)
    if not isinstance(env, gymnasium.Env):
        kind = f"{type(env).__module__}.{type(env).__name__}"
        advice = "; name a function that makes one of its environments" * hasattr(env, "num_envs")
        raise UserError(f"a {kind} isn't a Gymnasium or PettingZoo environment{advice}")
    if (seen := getattr(env, "observation_space", None)) is None:
        seen = space_of(reset(env, 0)[0])
    actions = actions_in(env.action_space)
    return Player("agent", seen, actions, mask_method(env) is not None, alone=True)


def _sharing_actions(players: Sequence[Player]) -> list[Player]:
    """Equal `Dict` spaces may list their keys in other orders, so one order serves them all."""
    return [
        replace(p, actions=next(o.actions for o in players if o.actions.space == p.actions.space))
        for p in players
    ]


def looks_like_team(whole: Player) -> bool:
    """The parts of its actions are all alike, or its observations have the same parts."""
    space = whole.actions.space
    keys = part_keys(space)
    alike = all(space[key] == space[keys[0]] for key in keys)
    return len(keys) > 1 and (alike or set(keys) == set(part_keys(whole.observations)))


def _answers_each(env: Any, whole: Player) -> bool:
    """Only a step can tell a team from one agent whose action has parts."""
    (observation, info), actions = reset(env, 0), whole.actions
    mask, keys = find_mask(observation, info), part_keys(actions.space)
    if mask is None and split_by_agent(whole.observations, actions.space):
        mask = [find_mask(observation[key], None) for key in keys]
    allowed = actions.flags(mask)
    action = actions.random(default_rng(0), allowed[None] if allowed.any() else None, 1)
    _, reward, terminated, _, _ = step(env, actions.native(action)[0])
    return _is_for_each(reward, keys) or _is_for_each(terminated, keys)


def _is_for_each(values: Any, keys: Sequence[Any]) -> bool:
    if isinstance(values, Mapping):
        return any(key in values for key in keys)
    return np.shape(values)[:1] == (len(keys),)
