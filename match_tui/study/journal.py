"""A file of JSON lines that only grows. A line counts once it has its line break."""

import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import TypeVar

from match_tui.core.errors import UserError

T = TypeVar("T")


class Journal:
    def __init__(self, path: Path, durable: bool = True) -> None:
        self.path, self._durable = path, durable

    def lines(self) -> Iterator[bytes]:
        """Without the part of a line that a crash left, or that is being written now."""
        try:
            with suppress(FileNotFoundError), self.path.open("rb") as file:
                yield from takewhile(lambda line: line.endswith(b"\n"), file)
        except OSError as error:
            raise UserError(f"can't read {str(self.path)!r}: {error.strerror}") from None

    def read(
        self, decode: Callable[[bytes], T], start: int = 0, stop: int | None = None
    ) -> list[T]:
        records = []
        for number, line in islice(enumerate(self.lines(), 1), start, stop):
            try:
                records += [decode(line.removeprefix(BOM_UTF8))] if line.strip() else []
            except (ValueError, RecursionError) as error:
                raise UserError(
                    f"{str(self.path)!r} is damaged at line {number}: {error}"
                ) from None
        return records

    def resume(self) -> None:
        """Before the first `append`, by the one process that may write."""
        size = sum(map(len, self.lines()))
        with saving(), self.path.open("ab") as file:
            file.truncate(size)
            for folder in self.path.parents[:2] if self._durable and os.name == "posix" else ():
                _sync_folder(folder)

    def append(self, line: bytes) -> None:
        """Once this returns, the line outlives a power cut. If it raises, the line isn't there."""
        with saving(), self.path.open("ab", buffering=0) as file:
            size = file.tell()
            try:
                while line:
                    line = line[file.write(line) :]
                if self._durable:
                    os.fsync(file.fileno())
            except OSError:
                with suppress(OSError):
                    file.truncate(size)
                raise


@contextmanager
def saving() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"the study has stopped, since its disk is full or can't be written: {error.strerror}. "
            "All until now is saved. Please tell the researcher; the same command then goes on"
        ) from None


def _sync_folder(folder: Path) -> None:
    """A new file's name is in its folder, which `fsync` of the file doesn't cover."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
