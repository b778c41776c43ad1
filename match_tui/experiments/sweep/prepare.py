"""From a sweep file to a plan: every cell is built once, so that mistakes show before work."""

import hashlib
import inspect
import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass
from dataclasses import replace as replace_field
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.experiments.sweep.failure import Failure
from match_tui.experiments.sweep.grid import read_grid
from match_tui.experiments.sweep.plan import Cell, Plan
from match_tui.experiments.sweep.sources import Sources, sources_of, version
from match_tui.files import digest
from match_tui.progress import Progress, no_progress
from match_tui.scenarios import KINDS, is_built_in, store_settings
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.methods import silent
from match_tui.scenarios.rehearsal import practice_note
from match_tui.scenarios.team import make_minds, methods_of, unpractised


@dataclass(frozen=True)
class Sweep:
    """A plan, and what it takes to play it. The mappings are by a cell's key."""

    plan: Plan
    settings: dict[str, Settings]
    unbuilt: dict[str, Failure]
    runs_code: bool  # whether any cell names the user's code


def prepare(path: Path, progress: Progress = no_progress) -> Sweep:
    """A bad key, value or method refuses the whole file. A cell that can't be built fails alone."""
    modules = set(sys.modules)
    grid, hashed, built = read_grid(path), cache(digest), None
    cells, settings, unbuilt = [], {}, {}
    with progress("Checking", len(grid.points)) as advance:
        for number, point in enumerate(grid.points, 1):
            key, sources = _identify(point.settings, hashed)
            settings[key] = point.settings
            # Neighbours that differ only in method share a build.
            if (rest := replace(point.settings, method="")) != built:
                built, scenario = rest, _build(point.settings)
            if isinstance(scenario, Failure):
                unbuilt[key], size, practises = scenario, 0, False
            else:
                _check_methods(scenario, point.settings)
                size, practises = scenario.shard_size, bool(practice_note(scenario, point.settings))
            stored = store_settings(point.settings)
            cells.append(
                Cell(number, key, point.labels, point.seeds, stored, sources, size, practises)
            )
            advance(1)
    if len(unbuilt) == len(settings):
        raise UserError(str(unbuilt[cells[0].key]))

    shared = Sources(packages={name: version(name) for name in ("match-tui", "numpy")})
    runs_code = not all(map(is_built_in, settings.values()))
    if runs_code:
        named = {path for cell in cells for path in cell.sources.files}
        shared |= sources_of(sys.modules.keys() - modules, named)
    plan = Plan(
        made_with={"python": platform.python_version(), "scipy": version("scipy")},
        sources=shared,
        episodes=grid.episodes,
        shots=grid.shots,
        axes=grid.axes,
        cells=tuple(cells),
    )
    return Sweep(plan, settings, unbuilt, runs_code)


def _check_methods(scenario: Scenario, settings: Settings) -> None:
    """Nothing is played for it: neither practice, nor the oracle's look at each agent."""
    if "oracle" in methods_of(scenario, settings):
        scenario = replace_field(scenario, methods={**scenario.methods, "oracle": silent})
    make_minds(scenario, unpractised(settings))


def _identify(settings: Settings, hashed: Callable[[Path], str]) -> tuple[str, Sources]:
    """The key of a cell with these settings, and the files that went into it."""
    kind = type(settings)
    files = [*settings.files(), *([] if kind in KINDS else [Path(inspect.getfile(kind))])]
    sources = Sources({str(file): hashed(file) for file in files})
    content = msgspec.msgpack.encode([settings, sources], order="sorted")
    return hashlib.sha256(content).hexdigest()[:16], sources


def _build(settings: Settings) -> Scenario | Failure:
    try:
        return settings.build()
    except (Exception, SystemExit) as error:
        return Failure.of(error)
