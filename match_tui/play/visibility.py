"""Makes snapshots, and so decides what a viewer may see."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from match_tui.play.branch import Branch
from match_tui.play.history import History
from match_tui.play.session import Session
from match_tui.play.snapshot import BranchSnapshot, Snapshot
from match_tui.records import Step
from match_tui.scenes import Plane


def visible(step: Step, seat: int | None) -> Step:
    """The step as a human in `seat` may see it. With no seat, all is seen."""
    if seat is None or not isinstance(step.scene, Plane):
        return step
    shapes = tuple(shape for shape in step.scene.shapes if shape.hidden_from != seat)
    return replace(step, scene=replace(step.scene, shapes=shapes))


def take_snapshot(session: Session) -> Snapshot:
    branch, header = session.branch, session.branch.trace.header
    human = branch.controls.human
    seat = None if session.revealed else human

    def seen(branch: Branch) -> BranchSnapshot:
        return BranchSnapshot(
            number=session.branches.index(branch),
            name=branch.name,
            steps=History(_Reader(branch.trace.__getitem__, seat), len(branch.trace)),
            marks=bytes(branch.marker.marks),
            controls=branch.controls,
            live=branch.episode is not None,
            scripted=branch.scripted_turn() is not None,
            stopped=branch.trace.stopped,
        )

    return Snapshot(
        stage=header.stage,
        seed=header.seed,
        broadcast=bool(header.settings.get("broadcast")),
        branch=seen(branch),
        other=seen(branch.other) if branch.other else None,
        names=tuple(each.name for each in session.branches),
        prompt=session.prompt,
        methods=session.methods,
        alone=session.alone.scores,
        alone_episodes=session.alone.episodes,
        alone_settled=session.alone_settled,
        secrets=human is not None and visible(branch.last, human) != branch.last,
        revealed=session.revealed,
    )


class _Reader(Struct, frozen=True):
    """Equal from snapshot to snapshot, so that what a viewer works out from steps can be cached."""

    _read: Callable[[int], Step]
    _seat: int | None

    def __call__(self, index: int) -> Step:
        return visible(self._read(index), self._seat)
