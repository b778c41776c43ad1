"""A sweep's folder. Every file appears whole or not at all, and reading one never runs code.

    sweep.json                    the plan
    shards/KEY/SEED-INDEX.npz     `scores` [shots, players, trials] and `steps`
    errors/KEY.txt                why a cell failed: a line, then the traceback

All other files are made from these.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from traceback import format_exception
from typing import Annotated, Any, Self
from zipfile import BadZipFile

import numpy as np
from msgspec import Meta, Struct, field, json

from match_tui.core.errors import UserError
from match_tui.experiments.shards import ShardResult, shard_sizes
from match_tui.experiments.sweep.grid import Label
from match_tui.files import Outputs, replacing
from match_tui.formats import Format
from match_tui.scenarios import KINDS
from match_tui.scenarios.fingerprint import Fingerprint

FORMAT = Format("sweep", 1)
PLAN, SUMMARY, PAGE, LOCK = "sweep.json", "summary.json", "report.md", ".match-tui-lock"
TABLES = ("cells.csv", "differences.csv", "curves.csv", "runs.csv", "episodes.csv")
DERIVED = (SUMMARY, PAGE, *TABLES)
FIGURE = "figures/sweep-"
_OTHERS = re.compile(
    rf"{FIGURE}(mean|iqm|differences|(cross-play|curves)-\d+)\.(png|pdf)|errors/[0-9a-f]{{16}}\.txt"
)


class Cell(Struct, frozen=True):
    """One combination of options. Each of its seeds is a run, as `match-tui run` would play it."""

    number: int  # from 1
    key: Annotated[str, Meta(pattern=r"\A[0-9a-f]+\Z")]  # a hash of the settings and their files
    labels: tuple[Label, ...]  # its value on each axis
    seeds: tuple[int, ...]
    settings: dict[str, Any]  # with seed 0
    fingerprint: Fingerprint = field(name="sources")
    shard_size: int  # 0 if its scenario couldn't be built
    practises: bool = False  # whether its agents first play alone


class ShardId(Struct, frozen=True):
    """Names one shard of a plan. Cells with equal settings share their shards."""

    key: str
    seed: int
    index: int
    trials: int


class Sources(Struct, frozen=True):
    packages: dict[str, str] = {}  # the versions of match-tui and NumPy, which no probe checks


class SweepPlan(Struct, frozen=True, kw_only=True):
    """All that a sweep is to play."""

    format: str = FORMAT.name
    version: int = FORMAT.version
    made_with: dict[str, str]  # the versions of Python and of other packages, for the record
    sources: Sources
    episodes: int  # trials a run
    shots: int
    axes: tuple[str, ...]
    cells: tuple[Cell, ...]

    def __post_init__(self) -> None:
        shapes = [(cell.number, len(cell.labels)) for cell in self.cells]
        if not shapes or shapes != [(n + 1, len(self.axes)) for n in range(len(shapes))]:
            raise ValueError("its cells don't fit its grid")

    @property
    def played_by(self) -> str:
        """The version of match-tui."""
        return self.sources.packages.get("match-tui", "")

    @property
    def crossed(self) -> tuple[str, ...]:
        """The two axes of cross-play, if it has them."""
        return next((kind.roles for kind in KINDS if set(kind.roles) <= set(self.axes)), ())

    def name(self, cell: Cell) -> str:
        return describe(self.axes, cell.labels) or "all seeds"

    def shards(self, cell: Cell) -> Iterator[ShardId]:
        for seed in cell.seeds if cell.shard_size else ():
            for index, trials in enumerate(shard_sizes(cell.shard_size, self.episodes)):
                yield ShardId(cell.key, seed, index, trials)

    def groups(self, *axes: str) -> dict[str, list[Cell]]:
        """The cells that differ only on `axes`, by what they have in common."""
        others = [index for index, axis in enumerate(self.axes) if axis not in axes]
        names = [self.axes[index] for index in others]
        groups: dict[str, list[Cell]] = {}
        for cell in self.cells:
            shared = describe(names, [cell.labels[index] for index in others])
            groups.setdefault(shared, []).append(cell)
        return groups


def describe(axes: Sequence[str], labels: Sequence[Label]) -> str:
    return ", ".join(f"{axis} {label}" for axis, label in zip(axes, labels, strict=True))


class Failure(Struct, frozen=True):
    """Why a cell has no result."""

    cause: str  # one line
    details: str = ""  # a traceback

    def __str__(self) -> str:
        return f"{self.cause}\n{self.details}".strip()

    @classmethod
    def of(cls, error: BaseException) -> Self:
        cause, _, details = str(error).partition("\n")
        if isinstance(error, UserError):
            return cls(cause, details)
        return cls(f"{type(error).__name__}: {cause}", "".join(format_exception(error)))

    @classmethod
    def catching[T](cls, work: Callable[[], T]) -> T | Self:
        try:
            return work()
        except (Exception, SystemExit) as error:
            return cls.of(error)


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.outputs = path, Outputs(path, "sweep")

    def __str__(self) -> str:
        return repr(str(self.path))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other sweeps out. The system lifts the lock however the process ends."""
        from filelock import FileLock, Timeout

        if self.lacks(PLAN) and not self.lacks("shards"):
            raise UserError(f"{self} has a folder `shards` but no {PLAN}; give another --out")
        self.outputs.claim()
        try:
            lock = FileLock(self.path / LOCK).acquire(blocking=False)
        except Timeout:
            raise UserError(f"another sweep is writing to {self}") from None
        except OSError as error:
            raise UserError(f"can't lock {self}: {error.strerror}") from None
        with lock:
            yield

    def read_plan(self) -> SweepPlan:
        return FORMAT.read_plan(self.path / PLAN, SweepPlan)

    def write_plan(self, plan: SweepPlan) -> None:
        self.outputs.remove(*self.claim_report())
        self.outputs.write(PLAN, json.format(json.encode(plan)))

    def claim_report(self) -> list[str]:
        """Claim the report's files, which must be removed before the results change."""
        found = [
            f"{d}/{path.name}" for d in ("figures", "errors") for path in self.path.glob(f"{d}/*")
        ]
        self.outputs.claim(*(names := [*DERIVED, *filter(_OTHERS.fullmatch, found)]))
        return names

    def lacks(self, name: str) -> bool:
        return not (self.path / name).exists()

    def read_shard(self, shard: ShardId) -> ShardResult | None:
        """None if the shard is missing, or if the zip's checksums show that it is damaged."""
        try:
            with self._file(shard).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                result = ShardResult(arrays["scores"], int(arrays["steps"]))
        except OSError, EOFError, KeyError, ValueError, NotImplementedError, BadZipFile:
            return None
        return result if result.scores.shape[2:] == (shard.trials,) else None

    def finished_shard(self, shard: ShardId) -> ShardResult:
        if result := self.read_shard(shard):
            return result
        raise UserError(f"{str(self._file(shard))!r} is missing or damaged; run the sweep again")

    def write_shard(self, shard: ShardId, result: ShardResult) -> None:
        with replacing(self._file(shard)) as draft, draft.open("wb") as file:
            np.savez(file, scores=result.scores, steps=result.steps)

    def shard_files(self, key: str) -> list[Path]:
        files = (self.path / "shards" / key).glob("*.npz")
        return [file for file in files if re.fullmatch(r"\d+-\d+", file.stem)]

    def read_failure(self, key: str) -> Failure | None:
        if self.lacks(error_file(key)):
            return None
        text = (self.path / error_file(key)).read_text("utf-8", "replace")
        return Failure(*map(str.strip, text.split("\n", 1)))

    def write_failure(self, key: str, failure: Failure) -> None:
        self.outputs.write(error_file(key), f"{failure}\n".encode(errors="replace"))

    def _file(self, shard: ShardId) -> Path:
        return self.path / "shards" / shard.key / f"{shard.seed}-{shard.index}.npz"


def error_file(key: str) -> str:
    return f"errors/{key}.txt"
