"""Decides whether a folder's results belong to a study."""

from collections.abc import Iterator

from match_tui.core.errors import UserError
from match_tui.experiments.sweep.folder import Folder
from match_tui.experiments.sweep.study import Cell, Study


def adopt(folder: Folder, study: Study) -> None:
    """Make the folder this study's. The grid may grow, and a failed cell may change or go."""
    if folder.started:
        if (old := folder.read_study()) == study:
            return
        seeds: dict[str, set[int]] = {}
        for cell in study.cells:
            seeds.setdefault(cell.key, set()).update(cell.seeds)
        played = [cell for cell in old.cells if folder.has_shards(cell.key)]
        gone = {cell.key for cell in played if cell.key not in seeds}
        mended = {key for key in gone if folder.read_failure(key)}
        kept = [cell for cell in played if cell.key not in mended]
        for cell in kept:
            if not seeds.get(cell.key, set()).issuperset(cell.seeds):
                _refuse(folder, next(_cell_changes(old, cell, study)))
        if kept and (change := next(_study_changes(old, study), None)):
            _refuse(folder, change)
        # Episodes and shared modules aren't in a key, so these could mix with a later study's.
        for key in mended:
            folder.discard_shards(key)
    folder.clear_report()
    folder.write_study(study)


def _refuse(folder: Folder, change: str) -> None:
    raise UserError(f"{folder} holds the results of another study: {change}. Give a new --out")


def _study_changes(old: Study, new: Study) -> Iterator[str]:
    for name, then, now in (
        ("episodes", old.episodes, new.episodes),
        ("shots", old.shots, new.shots),
    ):
        if then != now:
            more = " (for more trials here, add seeds)" if name == "episodes" else ""
            yield f"{name} was {then} and is now {now}{more}"
    if change := old.sources.change():
        yield change


def _cell_changes(old: Study, cell: Cell, new: Study) -> Iterator[str]:
    for twin in (other for other in new.cells if other.labels == cell.labels):
        for name in {**cell.settings, **twin.settings}:
            then, now = cell.settings.get(name), twin.settings.get(name)
            if then != now:
                brief = len(f"{then!r}{now!r}") < 60
                yield f"{name} was {then!r} and is now {now!r}" if brief else f"{name} has changed"
        if dropped := set(cell.seeds) - set(twin.seeds):
            yield f"this grid lacks its seed {min(dropped)}"
    if change := cell.sources.change():
        yield change
    yield f"this grid lacks its cell {cell.number} ({old.name(cell)})"
