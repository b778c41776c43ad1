"""Checks that the parts of a record fit each other, and raises `ValueError` if they don't."""

from collections.abc import Iterable, Sized

from match_tui.records import HUGE, Action, AgentStep, Opening, Seat, Stage, Step
from match_tui.scenarios.base import MAX_SEATS, MAX_SHOTS
from match_tui.scenes import MAX_SIDE

MAX_BATCH = 1 << 17  # above any scenario's shard size


def check_stage(stage: Stage) -> None:
    _require(1 <= len(stage.seats) <= MAX_SEATS, f"a game has 1 to {MAX_SEATS} seats")
    _require(not all(seat.adviser for seat in stage.seats), "every seat is an adviser")
    widths = {len(row) for row in stage.tiles}
    _require(len(widths) <= 1, "the map's rows differ in length")
    _require(max([len(stage.tiles), *widths]) <= MAX_SIDE, f"the map is over {MAX_SIDE} a side")
    for seat in stage.seats:
        lowest, highest = seat.bounds or ((), ())
        _require(len(lowest) == len(highest), "a seat's two bounds differ in length")


def check_step(step: Step, stage: Stage) -> None:
    seats = len(stage.seats)
    _require(min(step.episode, step.step) >= 0, "`episode` and `step` can't be negative")
    _one_each("agents", step.agents, seats)
    for agent in step.agents:
        _check_agent(agent, seats)
    ranked = sorted(seat for tier in step.hierarchy for seat in tier)
    _require(
        ranked == list(range(seats)) and all(step.hierarchy), "`hierarchy` must rank each seat once"
    )
    for command in step.commands:
        _seats_exist("commands", (command.speaker, command.listener), seats)
    _require(len(step.commands) <= 2 * seats**2, "there are more `commands` than seats can send")
    _check_turn(step, stage)
    named = [*map(len, step.scene.labels)]
    _require(named in ([], [len(s.moves) for s in stage.seats]), "`labels` must name every move")
    if problem := step.scene.problem(seats, stage.tiles):
        raise ValueError(problem)
    _require(
        (step.opening is not None) == (step.step == 0),
        "step 0, and no other step, must have an `opening`",
    )
    if step.opening is not None:
        _require(step.opening.episode == step.episode, "`opening` is another episode's")
        _seats_exist("humans", step.opening.humans, seats)
        _check_opening(step.opening)


def _check_agent(agent: AgentStep, seats: int) -> None:
    _chances("trust", agent.trust, seats)
    _chances("trust_here", agent.trust_here or agent.trust, seats)
    _seats_exist("followed", (agent.followed,), seats)
    for bandit in (agent.incoming, agent.outgoing):
        _chances("chance", bandit.chance, seats)
        _one_each("estimate", bandit.estimate, seats)
        _one_each("spread", bandit.spread, seats)
        _require(max(map(abs, bandit.estimate + bandit.spread)) <= HUGE, "an estimate is too large")
        for name in ("prior", "draws", "rewards"):
            if values := getattr(bandit, name):
                _one_each(name, values, seats)
        for part in bandit.parts.values():
            _one_each("parts", part, seats)
    for term in agent.terms.values():
        if isinstance(term, tuple):
            _one_each("terms", term, seats)


def _check_turn(step: Step, stage: Stage) -> None:
    turn, seats = step.turn, len(stage.seats)
    _seats_exist("turn", (*turn.humans, *turn.overrides), seats)
    for seat, override in turn.overrides.items():
        _seats_exist("turn", (override.follow, *(override.commands or ())), seats)
        _require(override.trust is None or 0 < override.trust < 1, "`trust` must be a chance")
        own = {} if override.action is None else {seat: override.action}
        for actor, action in (*own.items(), *(override.commands or {}).items()):
            # An outside environment, which has a digest, checks moves itself.
            known = bool(step.digest) or _may_be_made(action, stage.seats[actor])
            _require(known, "`turn` holds an unknown move")


def _may_be_made(action: Action, seat: Seat) -> bool:
    """If no move has a key, the seat may list only some moves, and its world checks the rest."""
    if not any(move.key for move in seat.moves):
        return True
    if seat.bounds and isinstance(action, tuple) and len(action) == len(seat.bounds[0]):
        return all(isinstance(number, int | float) for number in action)
    return any(action == move.action for move in seat.moves)


def _check_opening(opening: Opening) -> None:
    _require(opening.shard >= 0, "`shard` can't be negative")
    _require(0 <= opening.column < opening.batch, "`column` must be within `batch`")
    _require(opening.batch <= MAX_BATCH, f"`batch` is over {MAX_BATCH:,}")
    shots = opening.episode if opening.rerun_shots else 0
    _require(shots < MAX_SHOTS, f"a trial has at most {MAX_SHOTS:,} shots")


def _one_each(name: str, values: Sized, seats: int) -> None:
    if len(values) != seats:
        raise ValueError(f"`{name}` has {len(values)} items for {seats} seats")


def _chances(name: str, values: tuple[float, ...], seats: int) -> None:
    _one_each(name, values, seats)
    if min(values) < 0 or max(values) > 1:
        raise ValueError(f"`{name}` must be from 0 to 1")


def _seats_exist(name: str, named: Iterable[int | None], seats: int) -> None:
    for seat in named:
        if seat is not None and not 0 <= seat < seats:
            raise ValueError(f"`{name}` names seat {seat}, but seats run from 0 to {seats - 1}")


def _require(holds: bool, cause: str) -> None:
    if not holds:
        raise ValueError(cause)
