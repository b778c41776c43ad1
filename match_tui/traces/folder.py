"""Where recordings go."""

import re
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import IO

from platformdirs import user_data_path

from match_tui.core.errors import UserError

SUFFIX = ".jsonl"


def data_folder() -> Path:
    return user_data_path("match-tui", appauthor=False) / "traces"


def recordings() -> list[Path]:
    """The traces in the data folder, the latest last."""
    files = (path for path in data_folder().glob(f"*{SUFFIX}") if path.is_file())
    return sorted(files, key=lambda path: (path.stat().st_mtime_ns, path.name))


def create_at(path: Path) -> IO[bytes]:
    """A new file where the user asked for it."""
    try:
        return _create(path)
    except OSError as error:
        cause = "it exists, and is never overwritten" if path.is_file() else error.strerror
        raise UserError(f"can't record to {str(path)!r}: {cause}") from None


def create_in_folder(scenario: str) -> IO[bytes]:
    """A new file in the data folder, named after the time and the scenario."""
    name = re.sub(r"[^A-Za-z0-9]+", "-", scenario).strip("-")[:40]
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{name}"
    data_folder().mkdir(parents=True, exist_ok=True)
    for attempt in count(1):
        try:
            return _create(data_folder() / f"{stem}{f'-{attempt}' * (attempt > 1)}{SUFFIX}")
        except FileExistsError:
            continue
    raise AssertionError


def _create(path: Path) -> IO[bytes]:
    return path.open("x+b", buffering=0)
