"""Makes snapshots, and so decides what a viewer may see."""

from collections.abc import Callable
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from match_tui.play.blind import REFUSAL, Blindfold
from match_tui.play.branch import Branch
from match_tui.play.history import History
from match_tui.play.session import Session
from match_tui.play.snapshot import BranchSnapshot, Snapshot
from match_tui.records import Step
from match_tui.scenarios.rehearsal import practice_note
from match_tui.scenes import Plane, Scene


def visible(step: Step, seat: int | None) -> Step:
    """The step as a human in `seat` may see it. With no seat, all is seen."""
    if seat is None or not isinstance(step.scene, Plane):
        return step
    shapes = tuple(shape for shape in step.scene.shapes if shape.hidden_from != seat)
    return replace(step, scene=replace(step.scene, shapes=shapes))


def take_snapshot(session: Session, refusal: str = "") -> Snapshot:
    if blindfold := session.blindfold:
        return _blind_snapshot(session, blindfold, refusal and REFUSAL)
    branch, header = session.branch, session.branch.trace.header
    human, episode = branch.controls.human, branch.episode
    seat = None if session.revealed else human

    def seen(branch: Branch) -> BranchSnapshot:
        return BranchSnapshot(
            steps=History(_Reader(branch.trace.__getitem__, seat), len(branch.trace)),
            controls=branch.controls,
            stopped=branch.trace.stopped,
            number=session.branches.index(branch),
            name=branch.name,
            marks=bytes(branch.marker.marks),
            live=branch.episode is not None,
            scripted=branch.scripted_turn() is not None,
        )

    return Snapshot(
        stage=header.stage,
        broadcast=bool(header.settings.get("broadcast")),
        branch=seen(branch),
        prompt=session.prompt,
        debrief=branch.debrief,
        refusal=refusal,
        seed=header.seed,
        other=seen(branch.other) if branch.other else None,
        names=tuple(each.name for each in session.branches),
        methods=session.methods,
        alone=session.alone.scores,
        alone_episodes=session.alone.episodes,
        alone_settled=session.alone.settled,
        practice=practice_note(episode.scenario, episode.settings) if episode else "",
        secrets=human is not None and visible(branch.last, human) != branch.last,
        revealed=session.revealed,
    )


def _blind_snapshot(session: Session, blindfold: Blindfold, refusal: str) -> Snapshot:
    branch, trace, sight = session.branch, session.branch.trace, None
    if branch.episode and blindfold.scene(branch.last.scene) is None:
        from match_tui.play.sight import own_sight  # it imports Gymnasium

        sight = own_sight(branch.episode.scenario.world, branch.episode.state, blindfold.human)
    reader = _BlindReader(trace.__getitem__, blindfold, len(trace) - 1, sight)
    return Snapshot(
        stage=blindfold.stage(),
        broadcast=bool(trace.header.settings.get("broadcast")),
        branch=BranchSnapshot(
            History(reader, len(trace)), blindfold.controls(branch.controls), trace.stopped
        ),
        prompt=session.prompt and blindfold.prompt(session.prompt),
        debrief=branch.debrief,
        refusal=refusal,
        blind=True,
        alone=session.alone.scores if branch.debrief else (),
    )


class _Reader(Struct, frozen=True):
    """Equal from snapshot to snapshot, so that what a viewer works out from steps can be cached."""

    _read: Callable[[int], Step]
    _seat: int | None

    def __call__(self, index: int) -> Step:
        return visible(self._read(index), self._seat)


class _BlindReader(Struct, frozen=True):
    _read: Callable[[int], Step]
    _blindfold: Blindfold
    _last: int
    _sight: Scene | None  # in place of the last step's picture

    def __call__(self, index: int) -> Step:
        step = _blind_step(self._read, self._blindfold, index)
        return replace(step, scene=self._sight) if self._sight and index == self._last else step


@lru_cache(maxsize=256)
def _blind_step(read: Callable[[int], Step], blindfold: Blindfold, index: int) -> Step:
    return blindfold.step(read(index))
