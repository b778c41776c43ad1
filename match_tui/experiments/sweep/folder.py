"""A sweep's folder. Every file appears whole or not at all, and reading one never runs code.

    sweep.json                    the study
    shards/KEY/SEED-INDEX.npz     `scores` [shots, players, trials] and `steps`
    errors/KEY.txt                why a cell failed: a line, then the traceback

All else is made from these.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import msgspec
import numpy as np

from match_tui.core.errors import UserError
from match_tui.experiments.shards import ShardResult
from match_tui.experiments.sweep.failure import Failure
from match_tui.experiments.sweep.study import FORMAT, VERSION, Slot, Study
from match_tui.files import replacing

STUDY, SUMMARY, LOCK, FIGURES = "sweep.json", "summary.json", ".lock", "figures"
TABLES = ("cells.csv", "differences.csv", "curves.csv", "runs.csv", "episodes.csv")
DERIVED = (SUMMARY, "report.md", *TABLES)


class _Header(msgspec.Struct):
    format: str
    version: int


@dataclass(frozen=True)
class Folder:
    path: Path

    def __str__(self) -> str:
        return repr(str(self.path))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other sweeps out. The system lifts the lock however the process ends."""
        from filelock import FileLock, Timeout

        try:
            self._check_it_is_ours()
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / LOCK).acquire(blocking=False)
        except Timeout:
            raise UserError(f"another sweep is writing to {self}") from None
        except OSError as error:
            raise UserError(f"can't write to {self}: {error.strerror}") from None
        with lock:
            yield

    @property
    def started(self) -> bool:
        return (self.path / STUDY).exists()

    def read_study(self) -> Study:
        path = self.path / STUDY
        try:
            data = path.read_bytes()
            header = msgspec.json.decode(data, type=_Header)
            if header.format != FORMAT:
                raise UserError(f"{str(path)!r} isn't a sweep's")
            if header.version > VERSION:
                raise UserError(f"{self} has format {header.version}; upgrade match-tui to open it")
            return msgspec.json.decode(data, type=Study)
        except OSError as error:
            raise UserError(f"no sweep in {self}: {STUDY}: {error.strerror}") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UserError(f"{str(path)!r} is damaged: {error}") from None

    def write_study(self, study: Study) -> None:
        self.write(STUDY, msgspec.json.format(msgspec.json.encode(study)))

    def read_shard(self, slot: Slot) -> ShardResult | None:
        """None if it is missing or damaged, as after a power cut. The zip's checksums tell."""
        try:
            with self._shard(slot).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                shard = ShardResult(arrays["scores"], int(arrays["steps"]))
        except (OSError, EOFError, KeyError, ValueError, NotImplementedError, BadZipFile):
            return None
        return shard if shard.scores.shape[2:] == (slot.trials,) else None

    def write_shard(self, slot: Slot, shard: ShardResult) -> None:
        with self._replacing(self._shard(slot)) as temporary, temporary.open("wb") as file:
            np.savez(file, scores=shard.scores, steps=shard.steps)

    def has_shards(self, key: str) -> bool:
        return any((self.path / "shards" / key).glob("[0-9]*.npz"))

    def discard_shards(self, key: str) -> None:
        shutil.rmtree(self.path / "shards" / key)

    def error_file(self, key: str) -> Path:
        return self.path / "errors" / f"{key}.txt"

    def read_failure(self, key: str) -> Failure | None:
        if not self.error_file(key).exists():
            return None
        cause, _, details = self.error_file(key).read_text("utf-8", "replace").partition("\n")
        return Failure(cause, details.strip())

    def write_failure(self, key: str, failure: Failure) -> None:
        with self._replacing(self.error_file(key)) as temporary:
            temporary.write_text(f"{failure}\n", "utf-8", "replace")

    def clear_report(self) -> None:
        """Remove what described an earlier state, so that it can't be taken for this one."""
        drafts = (f".[0-9]*.{name}" for name in DERIVED)  # which a killed sweep leaves
        for pattern in (*DERIVED, *drafts, f"{FIGURES}/sweep-*.png", "errors/*.txt"):
            for path in list(self.path.glob(pattern)):
                path.unlink()

    def write(self, name: str, data: bytes) -> None:
        with self._replacing(self.path / name) as temporary:
            temporary.write_bytes(data)

    def _shard(self, slot: Slot) -> Path:
        return self.path / "shards" / slot.key / f"{slot.seed}-{slot.index}.npz"

    @contextmanager
    def _replacing(self, path: Path) -> Iterator[Path]:
        with replacing(path) as temporary:
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary

    def _check_it_is_ours(self) -> None:
        taken = [name for name in (*DERIVED, "shards", "errors") if (self.path / name).exists()]
        if taken and not self.started:
            raise UserError(f"{self} isn't a sweep's folder, and its {taken[0]} would be replaced")
