"""The paper's grid world (section 3.3): agents of unequal skill cross a map with pits."""

import zlib
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from match_tui.core.agent import Agent
from match_tui.core.arrays import Floats, Ints, one_hot
from match_tui.core.critic import Situation, ValueCritic
from match_tui.envs.grid import ARROWS, EXIT_REWARD, PIT_REWARD, STEP_REWARD, Grid
from match_tui.envs.grid_map import PAPER_MAP, parse_map
from match_tui.policies.grid import (
    CellValue,
    Planner,
    SkilledPolicy,
    cell_features,
    grid_oracle,
    positions,
    random_moves,
    regions,
)
from match_tui.records import Command, Move, Rules, Seat, SeatMap, Stage, seat_map
from match_tui.scenarios.base import Scenario, Settings, Strengths, option
from match_tui.scenarios.critics import Encoding, Recipe
from match_tui.scenes import Tiles

Skill = Annotated[float, Meta(ge=0, le=1)]
SKILLS = 0.0, 0.2, 0.7, 1.0
MOVES = tuple(Move(arrow, action, key) for action, (key, arrow) in enumerate(ARROWS.items()))


class Gridworld(Settings, frozen=True, kw_only=True, tag="gridworld"):
    summary = "Agents of unequal skill cross a map with pits."

    map: Annotated[
        str, option("A map: S start, . path, o pit, E exit, # wall.", "FILE", file=True)
    ] = PAPER_MAP
    skills: Annotated[
        tuple[Skill, ...],
        option("Each agent's chance of acting optimally.", "LIST", min_length=2, max_length=16),
    ] = SKILLS
    pits: Annotated[
        Literal["slip", "restart"], option("What a pit does to an agent.", "slip|restart")
    ] = "slip"
    specialists: Annotated[
        bool,
        option("Give each agent one region in which it acts optimally. T maps its trust.", ""),
    ] = False

    def build(self) -> Scenario:
        world = Grid(parse_map(self.map), len(self.skills), self.pits)
        planner = Planner(world)
        steps = self.max_steps or world.max_steps
        names = [f"skill {round(skill, 2):g}" for skill in self.skills]  # a percentage means trust
        skills = [*self.skills]
        owners: SeatMap = ()
        if self.specialists:
            names, skills, owners = self._specialists(world)
        agents, at_random = [], SkilledPolicy(planner.best, 0.0)
        for seat, (name, skill) in enumerate(zip(names, skills, strict=True)):
            values = planner.values(skill) if self.critic == "own" else planner.optimal_values
            critic = ValueCritic(CellValue(values, seat), world.discount)
            policy = SkilledPolicy(planner.best, skill)
            agents.append(Agent(name, policy, critic, random_policy=at_random))
        seats = tuple(Seat(agent.name, MOVES) for agent in agents)

        def worth(scene: Tiles, command: Command) -> float:
            row, column = scene.cells[command.listener]
            return planner.action_value(row * world.width + column, command.action)

        return Scenario(
            world,
            agents,
            Stage(self.name, seats, world.rows, rules=self._rules(steps), regions=owners),
            scene=lambda cells: Tiles(tuple(divmod(cell, world.width) for cell in cells.tolist())),
            strengths=Strengths(prior=2.0),
            oracle=None if self.specialists else partial(grid_oracle, self.skills),
            alone=lambda: [planner.score_alone(skill, steps) for skill in skills],
            worth=worth,
            allows=lambda cells, seat, action: action in range(len(MOVES)),
            critic=self.critic if self.critic in ("own", "optimal") else "default",
            recipe=self._recipe(world),
            cell_situations=positions(world, np.arange(len(world.lands))),
            shard_size=32768 // max(len(agents), 4),
        )

    def _specialists(self, world: Grid) -> tuple[list[str], list[Any], SeatMap]:
        """Their names, their skill in each cell, and who knows each cell."""
        owners = regions(world, world.seats)
        elsewhere = [0.0] * world.seats if self.skills == SKILLS else self.skills
        skills = [np.where(owners == seat, 1.0, skill) for seat, skill in enumerate(elsewhere)]
        return ["specialist"] * world.seats, skills, seat_map(owners, world.rows)

    def _rules(self, steps: int) -> Rules:
        won, step, pit = (self.reward_scale * r for r in (EXIT_REWARD, STEP_REWARD, PIT_REWARD))
        in_a_pit = "In a pit, two in three do" if self.pits == "slip" else "A pit leads back to S"
        return Rules(
            f"Reach the exit within {steps} steps. One move in five slips. {in_a_pit}.",
            "S is the start and E the exit. Pits are shaded (or o), and walls are solid (or #). "
            "Numbers are agents.",
            f"The exit pays {won:+g}, a pit {pit:+g} and any other step {step:+g}. Each step "
            "counts 0.99 times as much as the one before.",
        )

    def _recipe(self, world: Grid) -> Recipe:
        checksum = zlib.crc32("\n".join(world.rows).encode())
        encodings = [
            Encoding(
                partial(cell_features, world, seat),
                partial(one_hot, arms=4),
                random_moves,
                Situation(partial(_position, world, seat), 2),
            )
            for seat in range(world.seats)
        ]
        subject = f"gridworld, map {checksum:08x}, {self.pits} pits, skills {self.skills}"
        subject += ", specialists" * self.specialists
        return Recipe(subject, encodings, discount=world.discount, episodes=1000)


def _position(world: Grid, seat: int, cells: Ints) -> Floats:
    return positions(world, cells[seat])
