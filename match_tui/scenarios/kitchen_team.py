"""Users' policies and critics in the kitchen. It imports Gymnasium, which our cooks do without."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from msgspec import structs
from numpy.random import Generator, default_rng

from match_tui.core.arrays import Ints
from match_tui.core.world import Mail, Transition
from match_tui.envs.kitchen import ACTIONS, COOKING_STEPS, Kitchen, Shift
from match_tui.envs.kitchen_observation import observation, observation_shape
from match_tui.outside.actions import actions_in
from match_tui.outside.batches import Stacked
from match_tui.outside.hidden_state import check_functions
from match_tui.outside.independence import STEPS
from match_tui.outside.member import Member
from match_tui.outside.observations import Observations, Player, TeamView, TimeStep
from match_tui.policies.kitchen import Cook, random_cook
from match_tui.scenarios.critics import Recipe
from match_tui.scenarios.outside_team import seat_members


@dataclass(slots=True)
class ObservedShift(Shift):
    """Built-in cooks, orders and pictures read the shift. Users' functions read its `team`."""

    team: TeamView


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
        others = [
            structs.replace(member, policy="random") if seat in cooks else member
            for seat, member in enumerate(members)
        ]
        self.seating = seat_members(players, others, folder, recipe)
        self.agents = [
            replace(agent, policy=cooks.get(seat, agent.policy), random_policy=random_cook)
            for seat, agent in enumerate(self.seating.agents)
        ]
        rng = default_rng(0)
        shifts: list[Any] = [self.reset(2, rng)]
        for moves in rng.integers(len(ACTIONS), size=(STEPS, self.seats, 2)):
            shifts.append(self.step(shifts[-1], moves).state)
        check_functions(self.seating, [shift.team for shift in shifts])

    def reset(self, episodes: int, rng: Any = None) -> ObservedShift:
        shift = super().reset(episodes)
        return _observed(shift, self.seating.first_view(self._time_steps(shift), rng))

    def step(
        self, shift: Any, actions: Ints, mail: Mail | None = None, rng: Generator | None = None
    ) -> Transition[Shift]:
        after = super().step(shift, actions)
        view = self.seating.next_view(shift.team, self._time_steps(after.state))
        return replace(after, state=_observed(after.state, view))

    def own_view(self, view: ObservedShift, seat: int) -> ObservedShift:
        return replace(view, team=self.seating.own_view(view.team, seat))

    def _time_steps(self, shift: Shift) -> list[TimeStep]:
        images = (np.moveaxis(observation(self, shift, seat), -1, 0) for seat in range(self.seats))
        playing = np.ones(len(shift.time), bool)
        seen = (Observations(Stacked(np.ascontiguousarray(each))) for each in images)
        return [TimeStep(each, has_future=playing, joined=playing) for each in seen]


def _observed(shift: Shift, team: TeamView) -> ObservedShift:
    return ObservedShift(**{f.name: getattr(shift, f.name) for f in fields(Shift)}, team=team)
