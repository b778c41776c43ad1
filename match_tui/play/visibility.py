"""Makes snapshots, and so decides what a viewer may see. Nothing else leaves a game."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

from msgspec.structs import replace

from match_tui.play.blind import REFUSAL, Blindfold
from match_tui.play.branch import Branch
from match_tui.play.controls import Controls
from match_tui.play.session import HOST, Session, Viewer
from match_tui.play.snapshot import Alone, BranchSnapshot, Company, History, Snapshot
from match_tui.records import Step
from match_tui.scenes import Plane

FILTERED_STEPS = 256  # that each reader keeps
ENDLESS = 10_000  # steps; so high a limit only stands in for one that the environment doesn't state
_FILE = re.compile(r"[/\\]|\.[A-Za-z]")  # matches a name that may hold a path


def visible(step: Step, seat: int | None) -> Step:
    """The step as a person in `seat` may see it. With no seat, all is seen."""
    if seat is None or not isinstance(step.scene, Plane):
        return step
    shapes = tuple(shape for shape in step.scene.shapes if shape.hidden_from != seat)
    return replace(step, scene=replace(step.scene, shapes=shapes))


def take_snapshot(
    session: Session, viewer: Viewer = HOST, refusal: str = "", join_command: str = ""
) -> Snapshot:
    branch, human, turn = session.branch, session.seat_of(viewer), session.next
    blindfold, episode = session.blindfold(human), branch.episode
    snapshot = Snapshot(
        stage=branch.trace.header.stage,
        broadcast=bool(branch.trace.header.settings.get("broadcast")),
        no_commands=bool(branch.trace.header.settings.get("no_commands")),
        branch=_blind_branch(session, blindfold) if blindfold else _branch(session, branch, human),
        company=_company(session, viewer, join_command) if session.shared else None,
        tick=session.tick,
        ticking=session.ticking,
        steps_left=max(episode.time_limit - episode.step.step, 0)
        if episode and episode.time_limit < ENDLESS
        else 0,
        refusal=refusal,
    )
    if human is not None:
        snapshot = replace(
            snapshot,
            prompt=turn.prompts.get(human),
            move=turn.move(human),
            order=turn.orders.get(human),
            debrief=branch.debriefs.get(human),
        )
    if blindfold:
        snapshot = _blinded(session, snapshot, blindfold)
    else:
        snapshot = _with_debugger(session, snapshot, viewer)
    return _without_files(snapshot) if viewer.role == "visitor" else snapshot


def _with_debugger(session: Session, snapshot: Snapshot, viewer: Viewer) -> Snapshot:
    branch, episode, human = session.branch, session.branch.episode, snapshot.branch.human
    branching = not session.shared and viewer.role == "host"
    return replace(
        snapshot,
        branching=branching,
        seed=branch.trace.header.seed,
        other=branch.other and _branch(session, branch.other, human),
        names=tuple(each.name for each in session.branches.all),
        methods=session.methods,
        alone=session.alone,
        practice=episode.practice_note if episode else "",
        secrets=branching and human is not None and visible(branch.last, human) != branch.last,
        revealed=session.revealed,
    )


def _branch(session: Session, branch: Branch, human: int | None) -> BranchSnapshot:
    seat = None if session.revealed else human
    return BranchSnapshot(
        steps=_history(branch, seat, lambda step: visible(step, seat)),
        controls=branch.controls,
        human=human if session.shared else next(iter(branch.controls.humans), None),
        stopped=branch.trace.stopped,
        number=session.branches.all.index(branch),
        name=branch.name,
        marks=bytes(branch.marker.marks),
        live=branch.episode is not None,
        scripted=branch.scripted_turn() is not None,
        growing=branch.trace.growing,
    )


def _blind_branch(session: Session, blindfold: Blindfold) -> BranchSnapshot:
    """Each step keeps its own episode's numbers, or an old episode would reveal the new ones."""
    branch, human, shuffled = session.branch, blindfold.human, session.shuffled
    steps = _history(branch, ("blind", human), lambda s: shuffled(human, s.episode).step(s))
    return BranchSnapshot(steps, Controls((human,)), human, branch.trace.stopped)


def _history(branch: Branch, view: object, filtered: Callable[[Step], Step]) -> History:
    """A view keeps its reader, so that a viewer can tell that its earlier steps still hold."""
    if view not in branch.readers:
        trace = branch.trace
        branch.readers[view] = lru_cache(FILTERED_STEPS)(lambda index: filtered(trace[index]))
    return History(branch.readers[view], len(branch.trace))


def _blinded(session: Session, snapshot: Snapshot, blindfold: Blindfold) -> Snapshot:
    branch, order, sight = session.branch, snapshot.order, None
    if branch.episode and blindfold.scene(branch.last.scene) is None:
        from match_tui.play.sight import own_sight  # it imports Gymnasium

        sight = own_sight(branch.episode.scenario.world, branch.episode.state, blindfold.human)
    return replace(
        snapshot,
        stage=blindfold.stage(),
        prompt=snapshot.prompt and blindfold.prompt(snapshot.prompt),
        move=blindfold.move(snapshot.move),
        order=order and order._replace(seat=blindfold.number(order.seat)),
        refusal=snapshot.refusal and REFUSAL,
        blind=True,
        sight=sight,
        alone=session.alone if snapshot.debrief else Alone(),
    )


def _company(session: Session, viewer: Viewer, join_command: str) -> Company:
    """A blind seat learns only that others are awaited, and only once it has moved itself.

    Otherwise a command that makes a person move again would reveal which teammate is one.
    """
    others = [seat for seat in session.branch.controls.humans if seat != viewer.seat]
    blind, awaited = session.blindfold(viewer.seat) is not None, session.awaited

    def named(seats: Iterable[int]) -> tuple[int | None, ...]:
        return tuple(None if blind else seat for seat in seats)

    if blind:
        awaited = () if viewer.seat in awaited else awaited[:1]
    return Company(
        awaited=named(seat for seat in awaited if seat != viewer.seat),
        unjoined=named(seat for seat in others if seat not in session.seated),
        dropped=named(seat for seat in others if session.seated.get(seat, viewer) is None),
        join="" if viewer.role == "visitor" else join_command,
        seats=tuple(others) if viewer.role == "host" else (),
    )


def _without_files(snapshot: Snapshot) -> Snapshot:
    def safe(name: str, otherwise: str = "agent") -> str:
        return otherwise if _FILE.search(name) else name

    stage, debrief = snapshot.stage, snapshot.debrief
    seats = tuple(replace(seat, name=safe(seat.name)) for seat in stage.seats)
    if debrief:
        teammates = tuple(replace(each, name=safe(each.name)) for each in debrief.teammates)
        debrief = replace(debrief, name=safe(debrief.name), teammates=teammates)
    return replace(
        snapshot,
        stage=replace(stage, scenario=safe(stage.scenario, ""), seats=seats, notes=()),
        branch=replace(snapshot.branch, stopped=None),
        debrief=debrief,
        practice="",
        refusal=safe(snapshot.refusal, REFUSAL),
    )
