"""Makes a plan from a sweep file, and decides whether a folder's results belong to that plan."""

import hashlib
import platform
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.experiments.shards import RELEASES, pack, unpack
from match_tui.experiments.sweep.engines import Engine, perform
from match_tui.experiments.sweep.folder import PLAN, Cell, Failure, Sources, SweepFolder, SweepPlan
from match_tui.experiments.sweep.grid import read_grid
from match_tui.files import digest
from match_tui.progress import Progress
from match_tui.scenarios import is_built_in, store_settings
from match_tui.scenarios.base import Settings
from match_tui.scenarios.fingerprint import Behaviour, Fingerprint, hash_files, repeated_probe
from match_tui.scenarios.team import check_methods, fix_practice, keep_practice, will_practise


class Findings(NamedTuple):
    """What a worker learned by building a cell's scenario."""

    shard_size: int = 0
    practice_steps: int | None = None
    practises: bool = False
    behaviour: Behaviour = {}  # noqa: RUF012
    modules: Sequence[str] = ()  # that building it imported


class Sweep(NamedTuple):
    """A plan, and what it takes to play it. The mappings are by a cell's key."""

    plan: SweepPlan
    settings: dict[str, Settings]  # what workers are given, with seed 0
    failures: dict[str, Failure]  # of the cells that couldn't be built or probed


def prepare(path: Path, out: SweepFolder, engine: Engine, progress: Progress) -> Sweep:
    """Have a worker build and probe each cell, so that a crash fails only that cell.

    A bad key, value or method refuses the whole file. A cell that is already in `out` keeps the
    steps of practice that it began with.
    """
    begun = {} if out.lacks(PLAN) else {c.key: c.settings for c in out.read_plan().cells}
    grid, digest_once = read_grid(path), cache(digest)
    keys, files, settings = [], {}, {}
    for point in grid.points:
        hashes = Fingerprint(hash_files(point.settings, digest_once))
        content = msgspec.msgpack.encode([point.settings, hashes], order="sorted")
        keys.append(key := hashlib.sha256(content).hexdigest()[:16])
        files[key], settings[key] = hashes, keep_practice(point.settings, begun.get(key, {}))

    # Cells that differ only in method are compared, so they practise equally long.
    groups = {
        key: repr(replace(point.settings, method=""))
        for key, point in zip(keys, grid.points, strict=True)
    }
    timed = {
        groups[k]: s.practice_steps for k, s in settings.items() if s.practice_steps is not None
    }
    findings, failures = dict.fromkeys(keys, Findings()), {}

    def task(key: str) -> Callable[[], Findings | UserError]:
        return partial(_examine, pack(settings[key], files[key]))

    def deliver(key: str, found: Findings | Failure | UserError) -> None:
        if isinstance(found, UserError):
            raise found
        if isinstance(found, Failure):
            failures[key] = found
        else:
            if found.practice_steps != settings[key].practice_steps:
                steps = timed.setdefault(groups[key], found.practice_steps or 0)
                found = found._replace(practice_steps=steps, practises=steps > 0)
            findings[key] = found
            settings[key] = replace(settings[key], practice_steps=found.practice_steps)
        advance(1)

    with progress("Checking", len(settings)) as advance:
        perform(engine, {key: key for key in settings}, task, deliver)
    if len(failures) == len(settings):
        raise UserError(str(failures[keys[0]]))

    cells = (
        Cell(
            number,
            key,
            point.labels,
            point.seeds,
            store_settings(settings[key]),
            replace(files[key], behaviour=findings[key].behaviour),
            findings[key].shard_size,
            findings[key].practises,
        )
        for number, (key, point) in enumerate(zip(keys, grid.points, strict=True), 1)
    )
    versions = {"python": platform.python_version(), "scipy": metadata.version("scipy")}
    if modules := {module for found in findings.values() for module in found.modules}:
        versions |= _versions(modules)
    plan = SweepPlan(
        made_with=versions,
        sources=Sources(RELEASES),
        episodes=grid.episodes,
        shots=grid.shots,
        axes=grid.axes,
        cells=tuple(cells),
    )
    return Sweep(plan, settings, failures)


def _examine(run: bytes) -> Findings | UserError:
    """Runs in a worker. A bad method is returned, since what is raised fails only this cell."""
    before = set(sys.modules)
    settings, scenario = unpack(run)
    try:
        check_methods(scenario, settings)
    except UserError as mistake:
        return mistake
    settings = fix_practice(scenario, settings)
    found = Findings(
        scenario.shard_size, settings.practice_steps, will_practise(scenario, settings)
    )
    if is_built_in(settings):
        return found
    behaviour = repeated_probe(settings, scenario)
    return found._replace(behaviour=behaviour, modules=[*sys.modules.keys() - before])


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
    now |= {cell.key: cell.fingerprint for cell in kept}
    cells = tuple(replace(cell, fingerprint=now[cell.key]) for cell in plan.cells)
    # A cluster's workers outlive a sweep, and then have no new imports to report.
    plan = replace(plan, cells=cells, made_with=old.made_with | plan.made_with)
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
    """How a cell has changed. Practice comes last, since any other change has it timed again."""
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
