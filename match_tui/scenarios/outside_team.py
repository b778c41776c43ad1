"""Seats a user's policies, in a user's environment or in a world of ours."""

from collections.abc import Sequence
from dataclasses import replace as replace_field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from match_tui.core.arrays import Bools
from match_tui.moves import list_moves
from match_tui.outside.environment import Environment
from match_tui.outside.guard import blamed
from match_tui.outside.member import Member, label
from match_tui.outside.observations import Player
from match_tui.outside.pictures import picture_of
from match_tui.outside.seating import Encoder, Seating
from match_tui.outside.world import OutsideState, OutsideWorld
from match_tui.records import Seat, Stage
from match_tui.scenarios.base import Scenario
from match_tui.scenarios.critics import Encoding, Recipe, load_critics

ONE_AGENT = "its Tuple or Dict of actions is taken for one agent's; --agents each makes it a team"
ONE_INSTANCE = "there is just one instance of the environment, so nobody practises"


def critic_files(members: Sequence[Member], folder: Path) -> dict[int, Path]:
    """By seat, the critics that are files from `train`."""
    return {
        seat: folder / Path(member.critic).expanduser()
        for seat, member in enumerate(members)
        if isinstance(member.critic, str | Path) and str(member.critic).lower().endswith(".npz")
    }


def seat_members(
    subject: str,
    players: Sequence[Player],
    members: Sequence[Member],
    folder: Path,
    may_pass: bool = False,
) -> tuple[Seating, Recipe]:
    """The members in their seats, and how critics for `subject` are trained on their views."""
    trained = critic_files(members, folder)
    members = [
        replace(
            member,
            name=member.name or _name(member, players, seat),
            critic="none" if seat in trained else member.critic,
        )
        for seat, member in enumerate(members)
    ]
    seating = Seating(players, members, folder, may_pass)
    encoders = (Encoder(*each) for each in enumerate(players))
    recipe = Recipe(subject, [Encoding(e.view, e.action, e.random_action) for e in encoders])
    for seat in trained.keys() & range(len(players)):
        critic = load_critics(trained[seat], recipe)[seat]
        seating.agents[seat] = replace_field(seating.agents[seat], critic=critic)
    return seating, recipe


def assemble(
    name: str, environment: Environment, members: Sequence[Member], folder: Path, draw: Any = None
) -> Scenario:
    """Members beyond the environment's agents are advisers."""
    players, may_pass = environment.players, environment.may_pass
    seating, recipe = seat_members(name.rpartition(":")[2], players, members, folder, may_pass)
    seats = []
    for seat, agent in enumerate(seating.agents):
        actions, adviser = seating.player(seat).actions, seat >= len(players)
        with blamed(f"seat {seat + 1}"):
            named = members[seat].actions or (members[0].actions if adviser else None)
            moves = list_moves(actions.listed, named or {}, actions.given)
        seats.append(Seat(agent.name, moves, actions.bounds(), adviser))
    notes = _notes(seating.links[:, : len(players)]) + (ONE_AGENT,) * environment.may_be_team
    notes += (ONE_INSTANCE,) * environment.lent
    world = OutsideWorld(environment, seating)
    return Scenario(
        world,
        seating.agents,
        Stage(name, tuple(seats), notes=notes),
        scene=partial(picture_of, seats[: len(players)], draw),
        allows=world.allows,
        plain=world.plain,
        digest=OutsideState.digest,
        recipe=recipe,
        try_out=world.try_out,
        lent=environment.lent,
        shard_size=environment.shard_size,
    )


def _name(member: Member, players: Sequence[Player], seat: int) -> str:
    if len(players) == 1:
        return label(member.policy)
    key = players[seat].key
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
