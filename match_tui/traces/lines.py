"""Files of JSON lines that only grow: traces, and a study's logs.

A line counts once it has its line break, so a crash loses at most the line being written.
"""

import os
import re
from array import array
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from threading import Lock
from typing import IO

from match_tui.core.errors import UserError

BYTES_IN_MEMORY = 64_000_000


def append_line(file: IO[bytes], line: bytes, sync: bool = False) -> None:
    """Append to an unbuffered file. If this raises `OSError`, no part of the line is there.

    With `sync`, the line also outlives a power cut.
    """
    size = file.seek(0, os.SEEK_END)
    try:
        while line:
            line = line[file.write(line) :]
        if sync:
            os.fsync(file.fileno())
    except OSError:
        with suppress(OSError):
            file.truncate(size)
        raise


def whole_lines(path: Path) -> Iterator[bytes]:
    """Leaves out a line that a crash cut, or that is being written. A missing file has none."""
    try:
        with suppress(FileNotFoundError), path.open("rb") as file:
            yield from takewhile(lambda line: line.endswith(b"\n"), file)
    except OSError as error:
        raise UserError(f"can't read {str(path)!r}: {error.strerror}") from None


def read_lines[T](
    path: Path, decode: Callable[[bytes], T], start: int = 0, stop: int | None = None
) -> list[T]:
    records = []
    for number, line in islice(enumerate(whole_lines(path), 1), start, stop):
        try:
            records += [decode(line.removeprefix(BOM_UTF8))] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise UserError(f"{str(path)!r} is damaged at line {number}: {error}") from None
    return records


class Lines:
    """Numbered lines, kept in a file so that a long game doesn't fill the memory.

    Once the file can't be written, the latest lines are kept in memory instead. One thread may
    append while others read.
    """

    def __init__(self, file: IO[bytes] | None, bounds: array[int] | None = None) -> None:
        """`file` is unbuffered. Line `i` lies between `bounds[i]` and `bounds[i + 1]`."""
        self.failure: str | None = None
        self._file = file
        self._bounds = bounds or array("q", [0])
        self._count = len(self._bounds) - 1
        self._unsaved: dict[int, bytes] = {}
        self._unsaved_bytes = 0
        self._lock = Lock()

    def __len__(self) -> int:
        return self._count

    def get(self, index: int) -> bytes | None:
        """None if the line has been dropped from memory."""
        if index + 1 < len(self._bounds):
            return self._read(self._bounds[index], self._bounds[index + 1])
        return self._unsaved.get(index)

    def number(self, index: int) -> int:
        """A line's number as an editor counts it. Empty lines belong to the line before them."""
        end = self._bounds[min(index, len(self._bounds) - 1)]
        chunks = (self._read(start, min(start + 2**20, end)) for start in range(0, end, 2**20))
        return 1 + sum(chunk.count(b"\n") for chunk in chunks)

    def append(self, line: bytes) -> None:
        if self._write(line):
            self._bounds.append(self._bounds[-1] + len(line))
        else:
            self._hold(line)
        self._count += 1

    def catch_up(self) -> bool:
        """Take in the whole lines that another process has appended. False if there are none."""
        assert self._file is not None
        start, known = self._bounds[-1], self._count
        new = self._read(start, max(os.fstat(self._file.fileno()).st_size, start))
        self._bounds.extend(start + end.end() for end in re.finditer(rb"}\n", new))
        self._count = len(self._bounds) - 1
        return self._count > known

    def close(self) -> None:
        if self._file is not None:
            with self._lock:
                self._file.close()

    def _read(self, start: int, stop: int) -> bytes:
        assert self._file is not None
        with self._lock:
            self._file.seek(start)
            return self._file.read(stop - start)

    def _write(self, line: bytes) -> bool:
        if self._file is None or self.failure:
            return False
        with self._lock:
            try:
                append_line(self._file, line)
            except OSError as error:
                self.failure = error.strerror
        return not self.failure

    def _hold(self, line: bytes) -> None:
        self._unsaved[self._count] = line
        self._unsaved_bytes += len(line)
        while self._unsaved_bytes > BYTES_IN_MEMORY:
            self._unsaved_bytes -= len(self._unsaved.pop(next(iter(self._unsaved))))
