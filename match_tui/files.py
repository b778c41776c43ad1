"""Writes a command's files, each whole or not at all, and never over a file of the user's."""

import csv
import glob
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from numbers import Number
from pathlib import Path
from typing import Any, TextIO

from match_tui.core.errors import UserError

RECORD = ".match-tui-outputs"  # a line for each file written: its command, SHA-256 and name
DRAFT = ".match-tui-draft"

NUMBER = re.compile(r"[-+]?([0-9]*\.)?[0-9]+(e[-+]?[0-9]+)?")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Where decimals have commas, a spreadsheet starts a new cell at a semicolon.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[-+=@－＋＝＠])""")


class Outputs:
    """The files that one command writes in a folder, by their names from there.

    A file is the command's own if the folder's record says that this command wrote these very
    bytes under this name. No other file is replaced or removed.

    `command` is all that must be equal for a second run to count as the same, such as
    `"train", settings`. Its parts are compared by their `repr`.
    """

    def __init__(self, folder: Path, *command: object) -> None:
        self.folder = folder
        self._command = hashlib.sha256(ascii(command).encode()).hexdigest()[:16]

    def claim(self, *names: str) -> None:
        """Refuse now if these files can't be written. Call this before long work."""
        with _blaming(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder).close()
        for name in names:
            self._refuse_foreign(name)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yields a path to write to, as `replacing` does."""
        with replacing(self.folder / name) as draft:
            yield draft
            self._refuse_foreign(name)
            # The record comes first, so that it has the file however the process ends.
            self._note(f"{self._command} {digest(draft)} {json.dumps(name)}")

    def write(self, name: str, content: bytes) -> None:
        with self.writing(name) as draft:
            draft.write_bytes(content)

    def write_csv(
        self,
        name: str,
        columns: Sequence[str],
        rows: Iterable[Iterable[object]],
        encoding: str = "utf-8",
    ) -> None:
        with self.writing(name) as draft, draft.open("w", newline="", encoding=encoding) as file:
            write_rows(file, [columns])
            write_rows(file, rows)

    def remove(self, *names: str) -> None:
        """Remove those that are the command's own, and drafts that a killed run left of them."""
        for name in names:
            path = self.folder / name
            with _blaming(path):
                for draft in path.parent.glob(f"{DRAFT}-*-{glob.escape(path.name)}"):
                    draft.unlink()
                if not self._objection(name):
                    path.unlink(missing_ok=True)

    def _refuse_foreign(self, name: str) -> None:
        if objection := self._objection(name):
            path = str(self.folder / name)
            raise UserError(
                f"{path!r} would be replaced, but {objection}; move it, or change --out"
            )

    def _objection(self, name: str) -> str | None:
        """Why the file must stay as it is, if it must."""
        path, quoted = self.folder / name, json.dumps(name)
        if not os.path.lexists(path):
            return None
        if path.is_symlink() or not path.is_file():
            return "it isn't a plain file"
        entry = f" {digest(path)} {quoted}"
        if self._command + entry in self._record:
            return None
        if any(line.endswith(entry) for line in self._record):
            return "it holds the result of a different command"
        if any(line.endswith(quoted) for line in self._record):
            return "it has been changed since match-tui wrote it"
        return "match-tui has no record of writing it"

    @cached_property
    def _record(self) -> set[str]:
        path = self.folder / RECORD
        with _blaming(path):
            return set(path.read_text("ascii", "replace").splitlines() if path.exists() else ())

    def _note(self, line: str) -> None:
        """Lines are only ever appended, so several commands can share a folder with no lock."""
        if line not in self._record:
            self._record.add(line)
            with (self.folder / RECORD).open("ab", buffering=0) as file:
                file.write(f"\n{line}".encode())  # an earlier line may be torn
                os.fsync(file.fileno())


def pick_table[T](tables: Mapping[str, T], name: str) -> T:
    if name not in tables:
        raise UserError(f"unknown table {name!r}; choose from {', '.join(tables)}")
    return tables[name]


def as_columns(names: Sequence[str], rows: Iterable[Sequence[object]]) -> dict[str, list[Any]]:
    """Rows as `pandas.DataFrame` takes them. A repeated name gets `.1`, as from `read_csv`."""
    columns: dict[str, list[Any]] = {
        f"{name}.1" if name in names[:at] else name: [] for at, name in enumerate(names)
    }
    for row in rows:
        for column, value in zip(columns.values(), row, strict=True):
            column.append(value)
    return columns


def write_rows(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """CSV in which numbers keep every digit, and text is never a formula or an escape code."""
    csv.writer(file, lineterminator="\n").writerows(map(_inert, row) for row in rows)


def _inert(value: object) -> object:
    if value is None or (not isinstance(value, str) and isinstance(value, (float, int, Number))):
        return value
    if (text := str(value))[:1].isalnum() and text.isprintable() and ";" not in text:
        return text  # nearly all text, and far quicker to tell
    text = _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return text if NUMBER.fullmatch(text) else _FORMULA.sub(r"\1'", text)


def digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UserError(f"can't read {str(path)!r}: {error.strerror}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, whose file takes the place of `path` if all goes well.

    It replaces any file, so a path that a user chose must go through `Outputs` instead.
    """
    draft = path.with_name(f"{DRAFT}-{os.getpid()}-{path.name}")
    with _blaming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"can't write to {str(path)!r}: {error.strerror}") from None
