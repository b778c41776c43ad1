"""A game's history: a sequence of records that lives in a file."""

from array import array
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Self, TypeVar, overload

import msgspec

from match_tui.core.errors import UserError
from match_tui.records import Step
from match_tui.traces.folder import create_at, create_in_folder
from match_tui.traces.format import MAX_LINE_BYTES, Header, encode, read_header, read_step
from match_tui.traces.lines import Lines

T = TypeVar("T")


class TraceError(UserError):
    """A trace, or one step of it, can't be read."""


class Trace(Sequence[Step]):
    """Each episode's steps follow each other from step 0, so it began at `i - trace[i].step`."""

    def __init__(self, header: Header, lines: Lines, path: Path | None, writable: bool) -> None:
        self.header = header
        self.path = path  # None if the game isn't recorded
        self.writable = writable
        self._lines = lines
        self._step = lru_cache(maxsize=256)(self._read)

    @classmethod
    def create(cls, header: Header, record: Path | bool = True) -> Self:
        """An empty trace: at a path, in the data folder (True), or gone when closed (False)."""
        try:
            if isinstance(record, Path):
                file = create_at(record)
            elif record:
                file = create_in_folder(header.stage.scenario)
            else:
                file = TemporaryFile(buffering=0)
        except OSError as error:
            lines, path = Lines(None), None
            lines.failure = error.strerror
        else:
            lines, path = Lines(file), Path(file.name).absolute() if record else None
        lines.append(encode(header))
        return cls(header, lines, path, writable=True)

    @classmethod
    def open(cls, path: Path) -> Self:
        """A recorded game, which is never modified. To play on, `branch` it."""
        bounds = array("q", [0])
        with path.open("rb") as file:
            header = read_header(file.readline())
            bounds.append(file.tell())
            for line in file:
                bounds.append(bounds[-1] + len(line))
        return cls(header, Lines(path.open("rb", buffering=0), bounds), path, writable=False)

    @property
    def stopped(self) -> str | None:
        """Why recording stopped, if it did. The game can go on."""
        return self._lines.failure

    def append(self, step: Step) -> None:
        assert self.writable, "an opened trace is never modified"
        self._lines.append(encode(step))

    def branch(self, stop: int, record: Path | bool = True, start: int = 0) -> Self:
        """A new trace that begins as `self[start:stop]`, where `start` opens an episode."""
        branch = self.create(self.header, record)
        branch._lines.extend(self._lines, range(start + 1, stop + 1))
        return branch

    def holds(self, index: int, step: Step) -> bool:
        """Whether `step`, once recorded, would be the record at `index`."""
        return read_step(encode(step), self.header.stage) == self[index]

    def scan(self, kind: type[T], indices: range | None = None) -> Iterator[tuple[int, T]]:
        """Steps as `kind`, a struct with a few of `Step`'s fields, which is quicker to read."""
        decode = msgspec.json.Decoder(kind).decode
        for index in range(len(self)) if indices is None else indices:
            if line := self._lines.get(index + 1):
                yield index, decode(line)

    def close(self) -> None:
        self._lines.close()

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

    def _read(self, index: int) -> Step:
        line = self._lines.get(index + 1)
        if line is None:
            raise TraceError(f"that step wasn't kept: {self.stopped}")
        return read_step(line, self.header.stage)
