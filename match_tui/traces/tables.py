"""A game as tidy tables. Seats and episodes count from 0, as in the trace."""

from collections.abc import Iterable, Iterator
from itertools import permutations

from match_tui.events import advantage
from match_tui.files import pick_table
from match_tui.records import Stage, Step

Row = tuple[object, ...]

_AGENTS = "seat name human method playing score reward own action followed advantage tier"
_PAIRS = "speaker listener command fate trust obey_chance command_chance"


def _agents(stage: Stage, step: Step) -> Iterator[Row]:
    tiers = {seat: number for number, tier in enumerate(step.hierarchy) for seat in tier}
    for seat, agent in enumerate(step.agents):
        who = seat, stage.seats[seat].name, seat in step.turn.humans, step.method
        did = agent.own, agent.action, agent.followed, advantage(agent)
        yield *who, agent.playing, agent.score, agent.reward, *did, tiers[seat]


def _pairs(stage: Stage, step: Step) -> Iterator[Row]:
    """A delayed command is in the row of the step in which it was answered."""
    said = {
        (c.speaker, c.listener): (c.action, c.fate) for c in step.commands if c.fate != "pending"
    }
    for speaker, listener in permutations(range(len(stage.seats)), 2):
        trust, obeying = step.agents[listener].trust, step.agents[listener].incoming.chance
        chances = trust[speaker], obeying[speaker], step.agents[speaker].outgoing.chance[listener]
        yield speaker, listener, *said.get((speaker, listener), (None, None)), *chances


TABLES = {"agents": (_AGENTS, _agents), "pairs": (_PAIRS, _pairs)}


def tabulate(stage: Stage, steps: Iterable[Step], table: str) -> tuple[list[str], Iterator[Row]]:
    """A table's column names and its rows."""
    names, rows_of = pick_table(TABLES, table)
    rows = ((step.episode, step.step, *row) for step in steps for row in rows_of(stage, step))
    return ["episode", "step", *names.split()], rows
