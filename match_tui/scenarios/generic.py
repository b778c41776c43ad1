"""The paper's generic communication (section 3.1): the worth of every command is known."""

from functools import partial
from typing import Annotated

from match_tui.core.agent import Agent
from match_tui.core.critic import ValueCritic
from match_tui.envs.generic import ADVICE, OWN_WAY, PAPER_MATRIX, Advantages, parse_matrix
from match_tui.policies.generic import Adviser, expect_nothing, generic_oracle
from match_tui.records import Command, Move, Rules, Seat, Stage
from match_tui.scenarios.base import MAX_SEATS, Scenario, Settings, Strengths, option
from match_tui.scenes import Truth

MOVES = (Move("advice", ADVICE, "right"), Move("own way", OWN_WAY, "down"))


class Generic(Settings, frozen=True, kw_only=True, tag="generic"):
    summary = "A matrix says what each command is worth, and agents find out."

    matrix: Annotated[
        str | tuple[tuple[float, ...], ...],
        option("What each row's commands are worth to each column.", "FILE", file=True),
    ] = PAPER_MATRIX

    def build(self) -> Scenario:
        matrix = parse_matrix(self.matrix, MAX_SEATS)
        world, critic = Advantages(matrix), ValueCritic(expect_nothing, discount=0.0)
        agents = [Agent("agent", Adviser(seat), critic) for seat in range(world.seats)]
        truth = Truth(tuple(map(tuple, matrix.tolist())))
        steps = self.max_steps or world.max_steps
        rules = Rules(
            "Find out whose advice is worth taking. In each step one agent may advise another, "
            "who obeys or goes its own way.",
            "Numbers are agents. Unless you play blind, a table shows what their advice is worth.",
            f"Your rewards in {steps} steps are added up. Going your own way pays a fixed amount. "
            "Each teammate's advice pays a different amount, with some noise.",
        )

        def worth(scene: Truth, command: Command) -> float:
            speaker = command.speaker if command.action == ADVICE else command.listener
            return scene.advantages[speaker][command.listener]

        return Scenario(
            world,
            agents,
            Stage(self.name, tuple(Seat(agent.name, MOVES) for agent in agents), rules=rules),
            scene=lambda speaker: truth,
            strengths=Strengths(prior=1.0, listener_experience=0.2, speaker_experience=0.1),
            oracle=partial(generic_oracle, matrix),
            alone=lambda: (steps * matrix.diagonal()).tolist(),
            worth=worth,
            # Advice is taken by obeying, and can't be a move of one's own.
            allows=lambda speaker, seat, action: action == OWN_WAY,
            shard_size=max(16384 // world.seats, 256),
        )
