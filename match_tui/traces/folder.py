"""Where recordings go. A file is only ever created, so none is overwritten."""

import os
import re
from contextlib import suppress
from datetime import datetime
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
    return sorted(files, key=_recency)


def latest(running: bool = False) -> Path | None:
    """The game that was played last, in the data folder or wherever the user had it recorded."""
    elsewhere = [_link().resolve()] if _link().is_file() else []
    paths = (path for path in [*recordings(), *elsewhere] if not running or in_use(path))
    return max(paths, key=_recency, default=None)


def remember(path: Path) -> None:
    """Let `latest` find a trace outside the data folder. A game doesn't depend on it."""
    if path.parent != data_folder():
        with suppress(OSError):
            _link().parent.mkdir(parents=True, exist_ok=True)
            _link().unlink(missing_ok=True)
            _link().symlink_to(path)


def find_recording(name: str) -> Path | None:
    """The recording with this name, file name or path."""
    return next((path for path in recordings() if name in (path.stem, path.name, str(path))), None)


def locate(name: str | None, running: bool = False) -> Path:
    """A file, a recording's name, or by default the last game, which may have to be `running`."""
    if name is not None:
        return Path(name) if os.path.lexists(name) else find_recording(name) or Path(name)
    if (last := latest(running)) is None and running:
        raise UserError("no job is recording now; give yours record=True, or name its trace")
    if last is None:
        raise UserError(f"there is no recording in {data_folder()}; try `match-tui gridworld`")
    return last


def in_use(path: Path) -> bool:
    """Whether a process has locked this file, as a game does while it records to it."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        return not _lock(file, shared=True)
    return False


def create_at(path: Path) -> IO[bytes]:
    """A new file where the user asked for it."""
    try:
        return _create(path)
    except OSError as error:
        cause = "it exists, and is never overwritten" if path.is_file() else error.strerror
        raise UserError(f"can't record to {str(path)!r}: {cause}") from None


def create_in_folder(scenario: str) -> IO[bytes]:
    """A new file in the data folder, named after the time and the scenario."""
    name = re.sub(r"[^A-Za-z0-9]+", "-", scenario)[-40:].strip("-")
    data_folder().mkdir(parents=True, exist_ok=True)
    return create_like(data_folder() / f"{datetime.now():%Y%m%d-%H%M%S}-{name}{SUFFIX}")


def create_like(path: Path) -> IO[bytes]:
    """A new file at the first free one of game.jsonl, game-2.jsonl, game-3.jsonl and so on."""
    number = 1
    while True:
        with suppress(FileExistsError):
            return _create(path.with_stem(f"{path.stem}-{number}") if number > 1 else path)
        number += 1


def _link() -> Path:
    return data_folder().with_name("latest")


def _recency(path: Path) -> tuple[int, str]:
    return path.stat().st_mtime_ns, path.name


def _create(path: Path) -> IO[bytes]:
    file = path.open("x+b", buffering=0)
    _lock(file)
    return file


def _lock(file: IO[bytes], shared: bool = False) -> bool:
    """False if another has the lock. It lasts until the file is closed."""
    if os.name == "posix":  # Windows never removes an open file
        import fcntl

        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError)  # some file systems have no locks
    return True
