"""Makes a plan from a sweep file, and decides whether a folder's results belong to that plan."""

import hashlib
import platform
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

import msgspec
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.experiments.shards import RELEASES
from match_tui.experiments.sweep.folder import PLAN, Cell, Failure, Sources, SweepFolder, SweepPlan
from match_tui.experiments.sweep.grid import read_grid
from match_tui.files import digest
from match_tui.progress import Progress, no_progress
from match_tui.scenarios import is_built_in, store_settings
from match_tui.scenarios.base import Settings
from match_tui.scenarios.fingerprint import Fingerprint, hash_files
from match_tui.scenarios.team import fix_practice, keep_practice, will_practise


@dataclass(frozen=True)
class Sweep:
    """A plan, and what it takes to play it. The mappings are by a cell's key."""

    plan: SweepPlan
    settings: dict[str, Settings]  # what workers are given, with seed 0
    unbuilt: dict[str, Failure]

    @property
    def runs_code(self) -> bool:
        return not all(map(is_built_in, self.settings.values()))


def prepare(path: Path, progress: Progress = no_progress, out: SweepFolder | None = None) -> Sweep:
    """Build each cell's scenario once, before any worker gets the cell.

    A bad key, value or method refuses the whole file. A cell that can't be built fails alone.
    A cell that is already in `out` keeps the steps of practice that it began with.
    """
    begun = {c.key: c for c in out.read_plan().cells} if out and not out.lacks(PLAN) else {}
    modules = set(sys.modules)
    grid, digest_once, built = read_grid(path), cache(digest), None
    cells, settings, unbuilt = [], {}, {}
    with progress("Checking", len(grid.points)) as advance:
        for number, point in enumerate(grid.points, 1):
            files = Fingerprint(hash_files(point.settings, digest_once))
            content = msgspec.msgpack.encode([point.settings, files], order="sorted")
            key = hashlib.sha256(content).hexdigest()[:16]
            settings[key] = keep_practice(
                point.settings, begun[key].settings if key in begun else {}
            )
            # Neighbours that differ only in method share a scenario.
            if (rest := replace(point.settings, method="")) != built:
                built, scenario = rest, Failure.catching(point.settings.build)
            if isinstance(scenario, Failure):
                unbuilt[key], size, practises = scenario, 0, False
            else:
                settings[key] = fix_practice(scenario, settings[key])
                size, practises = scenario.shard_size, will_practise(scenario, settings[key])
            stored = store_settings(settings[key])
            cells.append(
                Cell(number, key, point.labels, point.seeds, stored, files, size, practises)
            )
            advance(1)
    if len(unbuilt) == len(settings):
        raise UserError(str(unbuilt[cells[0].key]))

    built_in = all(map(is_built_in, settings.values()))
    imported = {} if built_in else _versions(sys.modules.keys() - modules)
    plan = SweepPlan(
        made_with={"python": platform.python_version(), "scipy": metadata.version("scipy")}
        | imported,
        sources=Sources(RELEASES),
        episodes=grid.episodes,
        shots=grid.shots,
        axes=grid.axes,
        cells=tuple(cells),
    )
    return Sweep(plan, settings, unbuilt)


def _versions(modules: Iterable[str]) -> dict[str, str]:
    """The version of each installed package that provides one of these modules."""
    providers = metadata.packages_distributions()
    packages = {name for module in modules for name in providers.get(module, ())}
    return {name: metadata.version(name) for name in sorted(packages)}


def adopt(folder: SweepFolder, plan: SweepPlan) -> SweepPlan:
    """Give the folder this plan, or refuse. The grid may grow, and a failed cell may change or go.

    In the plan that is returned, a cell with results keeps the fingerprint that it played under.
    """
    if folder.lacks(PLAN):
        folder.write_plan(plan)
        return plan
    old, now = folder.read_plan(), {cell.key: cell.fingerprint for cell in plan.cells}
    played = [cell for cell in old.cells if folder.shard_files(cell.key)]
    changed = {c.key for c in played if c.key not in now or c.fingerprint.change(now[c.key])}
    mended = set(filter(folder.read_failure, changed))
    kept = [cell for cell in played if cell.key not in mended]
    if change := next(_changes(old, kept, plan), None):
        raise UserError(f"{folder} holds the results of another sweep: {change}. Give a new --out")
    plan = plan.with_fingerprints({cell.key: cell.fingerprint for cell in kept})
    if plan != old:
        folder.outputs.claim(PLAN, *folder.claim_report())
        for file in (file for key in mended for file in folder.shard_files(key)):
            file.unlink()
        folder.write_plan(plan)
    return plan


def _changes(old: SweepPlan, kept: Sequence[Cell], new: SweepPlan) -> Iterator[str]:
    """Why the `kept` cells of the old plan can't stand beside the new one's, the plainest first."""
    if old.played_by != new.played_by:
        yield (
            f"match-tui {old.played_by} played it, and the methods of {new.played_by} may differ. "
            "`match-tui browse` still opens it"
        )
    runs = {(cell.key, seed): cell for cell in new.cells for seed in cell.seeds}
    twins = {cell.labels: cell for cell in new.cells}
    for cell in kept:
        if all((cell.key, seed) in runs for seed in cell.seeds):
            if change := cell.fingerprint.change(runs[cell.key, cell.seeds[0]].fingerprint):
                yield f"in cell {cell.number}, {change}"
            continue
        if twin := twins.get(cell.labels):
            yield from _differences(cell, twin)
        yield f"this grid lacks its cell {cell.number} ({old.name(cell)})"
    if kept and old.episodes != new.episodes:
        yield f"episodes was {old.episodes} and is now {new.episodes} (for more trials, add seeds)"
    if kept and old.shots != new.shots:
        yield f"shots was {old.shots} and is now {new.shots}"
    if kept and (then := old.sources.packages.get("numpy")) != RELEASES["numpy"]:
        yield f"numpy is {RELEASES['numpy']} here, not {then}"


def _differences(old: Cell, new: Cell) -> Iterator[str]:
    """Practice comes last, since any other change has its length measured again."""
    changes = {}
    for name in old.settings | new.settings:
        if (then := old.settings.get(name)) != (now := new.settings.get(name)):
            told = f"{name} was {then!r} and is now {now!r}"
            changes[name] = told if len(told) < 90 else f"{name} has changed"
    practice = changes.pop("practice_steps", None)
    yield from changes.values()
    if dropped := set(old.seeds) - set(new.seeds):
        yield f"this grid lacks its seed {min(dropped)}"
    yield from filter(None, [old.fingerprint.change(new.fingerprint), practice])
