"""Writes files so that an interruption leaves the old one whole."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from match_tui.core.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to, whose file takes the place of `path` if all goes well."""
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    with _blaming(path):
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def prepare_folder(folder: Path) -> None:
    """Make the folder and try it, so that no work is done for a result that can't be saved."""
    with _blaming(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"can't write to {str(path)!r}: {error.strerror}") from None
