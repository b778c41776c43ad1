"""Seats a user's policies in a user's environment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from match_tui.core.agent import Agent
from match_tui.core.arrays import Bools
from match_tui.outside.agents import Place, SeatPolicy, make_agent
from match_tui.outside.environment import Environment
from match_tui.outside.guard import blamed, seeded
from match_tui.outside.inputs import Inputs
from match_tui.outside.member import Member
from match_tui.outside.observations import width
from match_tui.outside.pictures import Painter, observed
from match_tui.outside.registry import find_maker
from match_tui.outside.roles import Role
from match_tui.outside.specs import label
from match_tui.outside.world import OutsideWorld
from match_tui.records import Seat, Stage
from match_tui.scenarios.base import Scenario
from match_tui.scenarios.critics import Encoding, Recipe, load_critics

# Each episode of a shard has an instance of its own, and those with many agents or with images are
# large. These bound a shard's episodes, its agents, and the numbers that they observe.
SHARD_EPISODES, SHARD_AGENTS, SHARD_NUMBERS = 64, 128, 10_000_000


def find_environment(name: str, env: Any, args: Mapping[str, Any], folder: Path) -> Environment:
    make = find_maker(env, args, folder)
    with blamed(name), seeded(0):
        return Environment.inspect(make)


def assemble(
    name: str, environment: Environment, members: Sequence[Member], folder: Path
) -> Scenario:
    """Members beyond the environment's agents are advisers."""
    roles, players = environment.roles, len(environment.roles)
    places = [
        Place(seat, member.name or _name(member, environment, seat), roles)
        for seat, member in enumerate(members)
    ]
    links = np.zeros((len(places), len(places)), bool)
    for place, member in zip(places, members, strict=True):
        # An adviser has no link to itself, the option of silence: it is there to speak.
        links[place.seat, :players] = [
            member.command is not None or place.role.understands(role) for role in roles
        ]
    seats = tuple(
        Seat(p.name, p.role.actions.moves(), p.role.actions.bounds(), p.seat >= players)
        for p in places
    )
    inputs = [Inputs(seat, role) for seat, role in enumerate(roles)]
    encodings = [Encoding(each.view, each.action, each.random_action) for each in inputs]
    recipe = Recipe(name.rpartition(":")[2], encodings)
    world = OutsideWorld(environment, links)
    return Scenario(
        world,
        [_agent(*pair, folder, recipe) for pair in zip(members, places, strict=True)],
        Stage(name, seats, notes=_notes(links[:, :players])),
        scene=Painter([place.name for place in places[:players]]),
        allows=world.allows,
        plain=world.plain,
        digest=observed,
        recipe=recipe,
        random_policy=lambda seat: SeatPolicy(places[seat], None, None),
        shard_size=_shard_size(roles),
    )


def _agent(member: Member, place: Place, folder: Path, recipe: Recipe) -> Agent:
    if not (isinstance(member.critic, str | Path) and str(member.critic).lower().endswith(".npz")):
        return make_agent(member, place, folder)
    agent = make_agent(msgspec.structs.replace(member, critic="none"), place, folder)
    critics = load_critics(folder / Path(member.critic).expanduser(), recipe)
    return replace(agent, critic=critics[place.seat]) if place.seat < len(critics) else agent


def _shard_size(roles: Sequence[Role]) -> int:
    numbers = sum(width(role.observations) or 0 for role in roles)
    return min(SHARD_EPISODES, SHARD_AGENTS // len(roles), SHARD_NUMBERS // (numbers + 1) + 1)


def _name(member: Member, environment: Environment, seat: int) -> str:
    if len(environment.roles) == 1:
        return label(member.policy)
    key = environment.roles[seat].key
    return f"agent {seat + 1}" if isinstance(key, int) else str(key)


def _notes(links: Bools) -> tuple[str, ...]:
    """Who can't command whom. Seats that are cut off from the same others share a note."""
    groups: dict[str, list[int]] = {}
    for speaker, row in enumerate(links):
        if not row.all():
            groups.setdefault(_numbered(np.flatnonzero(~row).tolist()), []).append(speaker)
    return tuple(
        f"{_numbered(speakers)} can't command {listeners}: different spaces, no command function"
        for listeners, speakers in groups.items()
    )


def _numbered(seats: Sequence[int]) -> str:
    return ", ".join(str(seat + 1) for seat in seats)
