"""Decides whether a folder's results belong to a plan."""

from collections.abc import Iterator, Sequence

from match_tui.core.errors import UserError
from match_tui.experiments.sweep.folder import PLAN, Folder
from match_tui.experiments.sweep.plan import Cell, Plan


def adopt(folder: Folder, plan: Plan) -> None:
    """Make the folder this plan's. The grid may grow, and a failed cell may change or go."""
    if folder.lacks(PLAN):
        folder.write_plan(plan)
    elif (old := folder.read_plan()) != plan:
        played = [cell for cell in old.cells if folder.shard_files(cell.key)]
        gone = {cell.key for cell in played} - {cell.key for cell in plan.cells}
        mended = set(filter(folder.read_failure, gone))
        kept = [cell for cell in played if cell.key not in mended]
        if change := next(_changes(old, kept, plan), None):
            raise UserError(
                f"{folder} holds the results of another sweep: {change}. Give a new --out"
            )
        folder.outputs.claim(PLAN, *folder.claim_report())
        # Episodes and shared modules aren't in a key, so these could mix with a later plan's.
        for file in (file for key in mended for file in folder.shard_files(key)):
            file.unlink()
        folder.write_plan(plan)


def _changes(old: Plan, kept: Sequence[Cell], new: Plan) -> Iterator[str]:
    """Why the `kept` cells of the old plan can't stand beside the new one's, the plainest first."""
    if old.played_by != new.played_by:
        yield (
            f"match-tui {old.played_by} played it, and the methods of {new.played_by} may differ. "
            "`match-tui browse` still opens it"
        )
    runs = {(cell.key, seed) for cell in new.cells for seed in cell.seeds}
    for cell in kept:
        if all((cell.key, seed) in runs for seed in cell.seeds):
            continue
        for twin in (other for other in new.cells if other.labels == cell.labels):
            for name in cell.settings | twin.settings:
                then, now = cell.settings.get(name), twin.settings.get(name)
                if then != now:
                    told = f"{name} was {then!r} and is now {now!r}"
                    yield told if len(told) < 90 else f"{name} has changed"
            if dropped := set(cell.seeds) - set(twin.seeds):
                yield f"this grid lacks its seed {min(dropped)}"
        yield cell.sources.change() or f"this grid lacks its cell {cell.number} ({old.name(cell)})"
    if kept and old.episodes != new.episodes:
        yield f"episodes was {old.episodes} and is now {new.episodes} (for more trials, add seeds)"
    if kept and old.shots != new.shots:
        yield f"shots was {old.shots} and is now {new.shots}"
    if kept and (change := old.sources.change()):
        yield change
