"""A game's history: a sequence of records that lives in a file."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryFile
from threading import Thread
from typing import IO, Any, Self, overload

from msgspec import json
from msgspec.structs import replace

from match_tui.events import Outline
from match_tui.files import as_columns
from match_tui.records import Step
from match_tui.traces.folder import create_at, create_in_folder, create_like, in_use, remember
from match_tui.traces.format import Header, encode, read_step
from match_tui.traces.index import DAMAGE, TraceError, damage, index_file
from match_tui.traces.lines import Lines
from match_tui.traces.tables import tabulate

POLL_SECONDS = 0.2

_read_outline = json.Decoder(Outline).decode


class Trace(Sequence[Step]):
    """A recorded game, as a sequence of steps. Each episode begins with its step 0.

    Reading a step raises `TraceError` if it is damaged, or was dropped when the disk was full.
    """

    def __init__(self, header: Header, lines: Lines, path: Path | None, writable: bool) -> None:
        self.header = header
        self.path = path  # None if the game isn't recorded
        self.writable = writable
        self.cut = False  # the file's last line wasn't whole, and was left out
        self.growing: bool | None = None  # if it is followed: whether a job still writes it
        self._lines = lines  # the header, then the steps
        self._step = lru_cache(maxsize=256)(self._read)

    @classmethod
    def create(cls, header: Header, record: Path | bool = True) -> Self:
        """An empty trace: at a path, in the data folder (True), or gone when closed (False)."""
        if isinstance(record, Path):
            return cls._begin(header, partial(create_at, record))
        if record:
            return cls._begin(header, partial(create_in_folder, header.stage.scenario))
        return cls._begin(header, lambda: TemporaryFile(buffering=0), kept=False)

    @classmethod
    def open(cls, path: Path | str, following: bool = False) -> Self:
        """A recorded game, which is never modified. Playing on makes a new trace."""
        index = index_file(path := Path(path))
        if len(index.bounds) < 3:
            raise TraceError(f"{str(path)!r} holds no whole step")
        lines = Lines(path.open("rb", buffering=0), index.bounds)
        trace = cls(index.header, lines, path, writable=False)
        trace.cut = index.cut and not following  # the job may be writing that line now
        trace.growing = in_use(path) if following else None
        return trace

    @property
    def stopped(self) -> str | None:
        """Why recording stopped, if it did. The game can go on."""
        return self._lines.failure

    def append(self, step: Step) -> None:
        """Once this returns, the step outlives the process."""
        assert self.writable, "an opened trace is never modified"
        self._lines.append(encode(step))
        if len(self) == 1 and self.stopped:
            self._remove_file()
        elif len(self) == 1 and self.path:
            remember(self.path)

    def follow(self, notify: Callable[[], object]) -> None:
        """Until it is closed, take in new steps on a thread, and `notify` of every change."""

        def poll(path: Path) -> None:
            with suppress(OSError, ValueError):  # the file has been closed
                while True:
                    running, grown = in_use(path), self._lines.catch_up()
                    if grown or running != self.growing:
                        self.growing = running or grown
                        notify()
                    time.sleep(POLL_SECONDS)

        Thread(target=poll, args=(self.path,), name="follow", daemon=True).start()

    def columns(self, table: str = "agents") -> dict[str, list[Any]]:
        """A tidy table for `pandas.DataFrame`: "agents", or "pairs" of speaker and listener."""
        return as_columns(*tabulate(self.header.stage, self, table))

    def beside(self) -> Self:
        """An empty trace for another branch of the same game, recorded if this one is."""
        if self.path is None:
            return self.create(self.header, False)
        return self._begin(self.header, partial(create_like, self.path))

    def outline(self, index: int) -> Outline | None:
        """None if the step is damaged or wasn't kept, which reading it whole would explain."""
        try:
            return _read_outline(self._lines.get(index + 1) or b"")
        except DAMAGE:
            return None

    def holds(self, index: int, step: Step) -> bool:
        """Whether a step of a rerun is the one that was recorded at `index`."""
        recorded, rerun = self[index], read_step(encode(step), self.header.stage)
        # An outside environment's picture may vary with its release; its digest doesn't.
        return recorded == (replace(rerun, scene=recorded.scene) if rerun.digest else rerun)

    def find(self, step: int, episode: int | None = None) -> int | None:
        """The index of a step, in the episode given or else the first that reaches it."""
        found, end = None, len(self) - 1
        while end >= 0:
            last = self[end]
            if step <= last.step and episode in (None, last.episode):
                found = end - last.step + step
            end -= last.step + 1
        return found

    def close(self) -> None:
        self._lines.close()
        if not len(self):
            self._remove_file()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self._lines) - 1

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        chosen = range(len(self))[index]
        return self._step(chosen) if isinstance(chosen, int) else list(map(self._step, chosen))

    @classmethod
    def _begin(cls, header: Header, new_file: Callable[[], IO[bytes]], kept: bool = True) -> Self:
        try:
            file = new_file()
        except OSError as error:
            lines, path = Lines(None), None
            lines.failure = error.strerror
        else:
            lines, path = Lines(file), Path(file.name).absolute() if kept else None
        lines.append(encode(header))
        return cls(header, lines, path, writable=True)

    def _remove_file(self) -> None:
        """A file with no step couldn't be opened."""
        if self.path is not None:
            with suppress(OSError):
                self.path.unlink()
        self.path = None

    def _read(self, index: int) -> Step:
        line = self._lines.get(index + 1)
        if line is None:
            raise TraceError(f"that step wasn't kept: {self.stopped}")
        try:
            step = read_step(line, self.header.stage)
            if step.step > index:
                raise ValueError(f"step {step.step} has too few steps before it")
        except DAMAGE as error:
            raise damage(self.path, self._lines.number(index + 1), error) from None
        return step
