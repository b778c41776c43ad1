"""Seats a user's policies, in a user's environment or in a world of ours."""

from collections.abc import Sequence
from dataclasses import replace as replace_field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from match_tui.core.arrays import Array, Bools, Floats
from match_tui.core.critic import UNCHECKED, Situation
from match_tui.core.errors import UserError
from match_tui.moves import list_moves
from match_tui.outside.batches import Listed, Stacked, Values
from match_tui.outside.environment import Environment
from match_tui.outside.guard import blamed
from match_tui.outside.independence import check_at_start, check_batch
from match_tui.outside.member import Member, label
from match_tui.outside.observations import Player, TeamView, features, width
from match_tui.outside.pictures import picture_of
from match_tui.outside.seating import Seating, is_action
from match_tui.outside.world import OutsideState, OutsideWorld
from match_tui.records import Seat, Stage
from match_tui.scenarios.base import Scenario
from match_tui.scenarios.critics import Encoding, Recipe, load_critics

MAX_FEATURES = 10_000  # of a trained critic's input; every step of training is held in memory
MAX_SITUATION = 64  # numbers in an observation on which trust may depend directly
ONE_AGENT = "its Tuple or Dict of actions is taken for one agent's; --agents each makes it a team"
ONE_INSTANCE = "there is just one instance of the environment, so nobody practises"
DEPENDENT = (
    "the environment's episodes affect each other, through a shared simulator or running "
    "statistics, so they are played one after the other"
)


def seat_members(
    players: Sequence[Player],
    members: Sequence[Member],
    folder: Path,
    recipe: Recipe,
    may_pass: bool = False,
) -> Seating:
    """The members in their seats. Critics that are files from `train` read `recipe`'s features."""
    trained = {
        seat: folder / Path(member.critic).expanduser()
        for seat, member in enumerate(members)
        if isinstance(member.critic, str | Path) and str(member.critic).lower().endswith(".npz")
    }
    members = [
        replace(
            member,
            name=member.name or _name(member, players, seat),
            critic="none" if seat in trained else member.critic,
        )
        for seat, member in enumerate(members)
    ]
    seating = Seating(players, members, folder, may_pass)
    for seat in trained.keys() & range(len(players)):
        critic = load_critics(trained[seat], recipe)[seat]
        seating.agents[seat] = replace_field(seating.agents[seat], critic=critic)
    return seating


def assemble(
    name: str, environment: Environment, members: Sequence[Member], folder: Path, draw: Any = None
) -> Scenario:
    """The scenario for these members. Those beyond the environment's agents are advisers."""
    players = environment.players
    encodings = [_encoding(*each) for each in enumerate(players)]
    recipe = Recipe(name.rpartition(":")[2], encodings, reliability=UNCHECKED)
    seating = seat_members(players, members, folder, recipe, environment.may_pass)
    seats = []
    for seat, agent in enumerate(seating.agents):
        actions, adviser = seating.player(seat).actions, seat >= len(players)
        with blamed(f"seat {seat + 1}"):
            named = members[seat].actions or (members[0].actions if adviser else None)
            moves = list_moves(actions.listed, named or {}, actions.given)
        seats.append(Seat(agent.name, moves, actions.bounds(), adviser))
    notes = _notes(seating.links[:, : len(players)]) + (ONE_AGENT,) * environment.may_be_team
    if not check_at_start(OutsideWorld(environment, seating)):
        with blamed(name):
            environment, notes = environment.with_one_instance(), (*notes, DEPENDENT)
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
        check_batch=partial(check_batch, world),
        recipe=recipe,
        lent=environment.lent,
        shard_size=1 if seating.one_at_a_time else environment.shard_size,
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
        f"{_numbered(speakers)} can't command {listeners}: other spaces, or a reused policy"
        for listeners, speakers in groups.items()
    )


def _numbered(seats: Sequence[int]) -> str:
    return ", ".join(str(seat + 1) for seat in seats)


def _encoding(seat: int, player: Player) -> Encoding:
    """A player's observations and actions as the inputs of a critic that is fitted here."""

    def of_view(view: TeamView) -> Floats:
        step = view.steps[seat]
        present = step.has_future[view.rows]
        return _features(seat, player.observations, step.take(view.rows[present]).values, present)

    def of_actions(actions: Array) -> Floats:
        natives = player.actions.native(actions[taken := is_action(actions)])
        values = Stacked(natives) if isinstance(natives, np.ndarray) else Listed(natives)
        return _features(seat, player.actions.space, values, taken)

    def of_situation(view: TeamView) -> Floats:
        try:
            return of_view(view)
        except UserError:  # a policy may well cope with an observation outside its space
            return np.zeros((size, len(view.rows)))

    size = width(player.observations) or 0
    return Encoding(
        of_view,
        of_actions,
        lambda count, rng: player.actions.random(rng, None, count),
        Situation(of_situation, size) if 0 < size <= MAX_SITUATION else None,
    )


def _features(seat: int, space: Any, values: Values, present: Bools) -> Floats:
    """[features, episodes], and zero in the episodes that have no value."""
    numbers = width(space)
    if numbers is None or numbers > MAX_FEATURES:
        raise UserError(
            f"a trained critic takes at most {MAX_FEATURES:,} numbers, which {space} doesn't fit; "
            "name a critic of your own, or use none"
        )
    inputs = np.zeros((len(present), numbers), np.float32)
    try:
        if present.any():
            inputs[present] = features(space, values).reshape(len(values), -1)
    except IndexError, KeyError, TypeError, ValueError:
        raise UserError(f"seat {seat + 1}: an observation isn't in {space}") from None
    return inputs.T
