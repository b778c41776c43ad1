"""Users' policies and critics in the kitchen. It imports Gymnasium, which our cooks do without."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from msgspec import structs
from numpy.random import Generator

from match_tui.core.agent import Agent
from match_tui.core.arrays import Ints
from match_tui.core.critic import Critic
from match_tui.core.world import Mail, Transition
from match_tui.envs.kitchen import ACTIONS, COOKING_STEPS, Kitchen, Shift
from match_tui.envs.kitchen_observation import observation, observation_shape
from match_tui.outside.actions import actions_in
from match_tui.outside.member import Member
from match_tui.outside.observations import Player, TeamView, TimeStep
from match_tui.policies.kitchen import Cook, random_cook
from match_tui.scenarios.critics import Recipe, load_critics
from match_tui.scenarios.outside_team import critic_files, seat_members


@dataclass(slots=True)
class ObservedShift(Shift):
    """Our cooks, orders and pictures read the shift, and users' functions its `view`."""

    view: TeamView


class ObservedKitchen(Kitchen):
    def __init__(
        self,
        kitchen: Kitchen,
        members: Sequence[Member],
        cooks: Mapping[int, Cook],
        recipe: Recipe,
        folder: Path,
    ) -> None:
        """`cooks` play their seats, and critics from `train` read the features of `recipe`."""
        super().__init__(kitchen.layout, kitchen.max_steps)
        seen = Box(0, COOKING_STEPS, observation_shape(self.layout), np.uint8)
        actions = actions_in(Discrete(len(ACTIONS)))
        players = [Player(f"agent_{seat + 1}", seen, actions) for seat in range(self.seats)]
        members, trained = list(members), {}
        for seat, file in critic_files(members, folder).items():
            trained[seat] = load_critics(file, recipe)[seat]
            members[seat] = structs.replace(members[seat], critic="none")
        for seat in cooks:
            members[seat] = structs.replace(members[seat], policy="random")
        self.seating, _ = seat_members("kitchen", players, members, folder)
        self.agents = [
            Agent(
                agent.name,
                cooks.get(seat) or _on_view(agent.policy),
                _critic_on_view(agent.critic) if agent.critic else trained.get(seat),
                agent.command_prior and _on_view(agent.command_prior),
                agent.follow_prior and _on_view(agent.follow_prior),
                random_policy=random_cook,
            )
            for seat, agent in enumerate(self.seating.agents)
        ]

    def reset(self, episodes: int, rng: Any = None) -> ObservedShift:
        shift = super().reset(episodes)
        return _observed(shift, self.seating.first_view(self._time_steps(shift), rng))

    def step(
        self, shift: Any, actions: Ints, mail: Mail | None = None, rng: Generator | None = None
    ) -> Transition[Shift]:
        after = super().step(shift, actions)
        view = self.seating.next_view(shift.view, self._time_steps(after.state))
        return replace(after, state=_observed(after.state, view))

    def own_view(self, view: ObservedShift, seat: int) -> ObservedShift:
        return replace(view, view=self.seating.own_view(view.view, seat))

    def _time_steps(self, shift: Shift) -> list[TimeStep]:
        images = (np.moveaxis(observation(self, shift, seat), -1, 0) for seat in range(self.seats))
        playing = np.ones(len(shift.time), bool)
        return [TimeStep.of_array(np.ascontiguousarray(each), playing) for each in images]


def _observed(shift: Shift, view: TeamView) -> ObservedShift:
    return ObservedShift(**{f.name: getattr(shift, f.name) for f in fields(Shift)}, view=view)


def _critic_on_view(critic: Critic) -> Critic:
    return type(critic)(_on_view(critic.function), critic.discount, critic.reward_scale)


def _on_view(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda shift, *rest: function(shift.view, *rest)
