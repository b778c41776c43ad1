"""Users' policies in a batched world that is no Gymnasium environment."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from gymnasium import spaces

from match_tui import Batched, Member, Recipe, evaluate
from match_tui.core.world import Transition, World
from match_tui.outside.actions import actions_in
from match_tui.outside.batches import Stacked
from match_tui.outside.observations import Observations, Player, TeamView, TimeStep
from match_tui.records import Seat, Stage
from match_tui.scenarios.base import Scenario
from match_tui.scenarios.outside import OwnPolicies
from match_tui.scenarios.outside_team import seat_members
from match_tui.scenes import Text

SEEN = spaces.Box(0, 99, (5, 4, 26), np.uint8)


@dataclass
class Shift:
    left: np.ndarray
    view: TeamView


class Shifts(World):
    """Episode e lasts e + 1 steps. Each seat sees its number everywhere, and earns its action."""

    seats, max_steps = 2, 99

    def __init__(self, seating):
        self.seating = seating

    def reset(self, episodes, rng):
        left = np.arange(episodes) + 1
        return Shift(left, self.seating.first_view(self.told(left), rng))

    def playing(self, state):
        return np.array([state.left > 0] * 2)

    def observe(self, state):
        return [state.view] * 2

    def own_view(self, view, seat):
        return self.seating.own_view(view, seat)

    def step(self, state, actions, mail, rng):
        after = Shift(state.left - 1, self.seating.next_view(state.view, self.told(state.left - 1)))
        return Transition(after, actions * 1.0, ~self.playing(after))

    def told(self, left):
        arrays = (np.full((len(left), *SEEN.shape), seat, np.uint8) for seat in (1, 2))
        joined = np.ones(len(left), bool)
        return [TimeStep(Observations(Stacked(array)), left > 0, joined) for array in arrays]


class Workplace(OwnPolicies, frozen=True, kw_only=True, tag="workplace"):
    def build(self):
        players = [Player(seat, SEEN, actions_in(spaces.Discrete(6))) for seat in range(2)]
        seating = seat_members(players, self.members(2), Path(self.folder), Recipe("shifts", []))
        stage = Stage("shifts", tuple(Seat(agent.name) for agent in seating.agents))
        return Scenario(Shifts(seating), seating.agents, stage, lambda _: Text(()))


def test_a_batched_world_seats_members_and_hands_them_whole_arrays():
    shapes = set()

    def act(seen):
        shapes.add(seen.shape[1:])
        return seen[:, 0, 0, 0]

    class Counts:
        steps = -1

        def __call__(self, seen):
            self.steps += 1
            return self.steps

    first = Member(Batched(act), critic=Batched(lambda seen: seen[:, 0, 0, 0]))
    silent, obedient = evaluate(
        Workplace, [first, Counts], method="none,obey", episodes=3, broadcast=True
    )
    assert silent.agent_means == (2, (0 + 1 + 3) / 3)
    assert obedient.agent_means == ((0 + 1 + 3) / 3, 4)
    assert shapes == {SEEN.shape}
    assert evaluate(Workplace, [first, "random"], method="thompson", episodes=3)[0].steps == 6
