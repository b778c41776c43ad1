"""Reads the JSON that match-tui stores, which begins with its format's name and version."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from match_tui.core.errors import UserError


class _Label(msgspec.Struct):
    """The fields that every version of every format has."""

    format: str
    version: int


@dataclass(frozen=True)
class Format:
    kind: str  # trace, sweep or study
    version: int  # the version that this release writes, and the newest that it reads

    @property
    def name(self) -> str:
        return f"match-tui {self.kind}"

    def decode[T](self, data: bytes, type: type[T]) -> T:
        """Raises `ValueError` if the data is of another format, too new or damaged."""
        try:
            label = msgspec.json.decode(data, type=_Label)
        except ValueError, RecursionError:
            label = None
        # Data that is damaged further on still begins with the format's name.
        if not (label.format == self.name if label else self.name.encode() in data[:100]):
            raise ValueError(f"this isn't a {self.name}")
        if label and label.version > self.version:
            raise ValueError(
                f"its format, version {label.version}, is newer than this release's "
                f"{self.version}; upgrade match-tui"
            )
        return msgspec.json.decode(data, type=type)

    def read_plan[T](self, path: Path, type: type[T]) -> T:
        """Read the file that says what a sweep's or a study's folder holds."""
        try:
            return self.decode(path.read_bytes(), type)
        except OSError as error:
            where = repr(str(path.parent))
            raise UserError(f"no {self.kind} in {where}: {path.name}: {error.strerror}") from None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise UserError(f"{str(path)!r} is damaged: {error}") from None
        except ValueError as error:
            raise UserError(f"can't open {str(path)!r}: {error}") from None
