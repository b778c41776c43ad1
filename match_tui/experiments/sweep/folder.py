"""A sweep's folder. Every file appears whole or not at all, and reading one never runs code.

    sweep.json                    the plan
    shards/KEY/SEED-INDEX.npz     `scores` [shots, players, trials] and `steps`
    errors/KEY.txt                why a cell failed: a line, then the traceback

All else is made from these.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

import msgspec
import numpy as np

from match_tui.core.errors import UserError
from match_tui.experiments.shards import ShardResult
from match_tui.experiments.sweep.failure import Failure
from match_tui.experiments.sweep.plan import FORMAT, Plan, ShardId
from match_tui.files import Outputs, replacing

PLAN, SUMMARY, PAGE, LOCK = "sweep.json", "summary.json", "report.md", ".match-tui-lock"
TABLES = ("cells.csv", "differences.csv", "curves.csv", "runs.csv", "episodes.csv")
DERIVED = (SUMMARY, PAGE, *TABLES)
FIGURE = "figures/sweep-"
_OTHERS = re.compile(
    rf"{FIGURE}(mean|iqm|differences|(cross-play|curves)-\d+)\.(png|pdf)|errors/[0-9a-f]{{16}}\.txt"
)


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.outputs = path, Outputs(path, "sweep")

    def __str__(self) -> str:
        return repr(str(self.path))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other sweeps out. The system lifts the lock however the process ends."""
        from filelock import FileLock, Timeout

        if self.lacks(PLAN) and not self.lacks("shards"):
            raise UserError(f"{self} has a `shards` but no {PLAN}; give another --out")
        self.outputs.claim()
        try:
            lock = FileLock(self.path / LOCK).acquire(blocking=False)
        except Timeout:
            raise UserError(f"another sweep is writing to {self}") from None
        except OSError as error:
            raise UserError(f"can't lock {self}: {error.strerror}") from None
        with lock:
            yield

    def read_plan(self) -> Plan:
        return FORMAT.read_plan(self.path / PLAN, Plan)

    def write_plan(self, plan: Plan) -> None:
        self.outputs.remove(*self.claim_report())
        self.outputs.write(PLAN, msgspec.json.format(msgspec.json.encode(plan)))

    def claim_report(self) -> list[str]:
        """The files that describe the present state, and must go before that changes."""
        found = [
            f"{d}/{path.name}" for d in ("figures", "errors") for path in self.path.glob(f"{d}/*")
        ]
        self.outputs.claim(*(names := [*DERIVED, *filter(_OTHERS.fullmatch, found)]))
        return names

    def lacks(self, name: str) -> bool:
        return not (self.path / name).exists()

    def read_shard(self, shard: ShardId) -> ShardResult | None:
        """None if it is missing or damaged, as after a power cut. The zip's checksums tell."""
        try:
            with self._file(shard).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                result = ShardResult(arrays["scores"], int(arrays["steps"]))
        except (OSError, EOFError, KeyError, ValueError, NotImplementedError, BadZipFile):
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
