"""Finds the lines of a trace file, and checks as much of it as can be checked quickly."""

from array import array
from codecs import BOM_UTF8
from functools import partial
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from match_tui.core.errors import UserError
from match_tui.traces.format import Header, read_header, read_step

MAX_LINE_BYTES = 16_000_000
# Up to the first size a step is checked whole, and up to the second for its JSON and its order.
# Every step is checked whole when it is read.
CHECKED_BYTES, SKIMMED_BYTES = 4_000_000, 400_000_000

DAMAGE = (ValueError, RecursionError)


class TraceError(UserError):
    """A trace, or one step of it, can't be read."""


class Index(Struct):
    header: Header
    bounds: array[int]  # where each record starts, the header first, then where the last ends
    cut: bool  # the last line was left out, since it isn't whole


class _Position(Struct):
    episode: int
    step: int


def damage(path: Path | None, line: int, error: BaseException) -> TraceError:
    cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
    return TraceError(f"{str(path or 'trace')!r}, line {line}: {cause[:300]}")


def index_file(path: Path, header_only: bool = False) -> Index:
    try:
        if path.exists() and not path.is_file():
            raise TraceError(f"{str(path)!r} isn't a file")
        with path.open("rb", buffering=1 << 20) as file:
            return _index(file, path, header_only)
    except OSError as error:
        raise TraceError(f"can't read {str(path)!r}: {error.strerror}") from None


def _index(file: IO[bytes], path: Path, header_only: bool) -> Index:
    skim = msgspec.json.Decoder(_Position).decode
    header, bounds, last = None, array("q", [0]), _Position(-1, -1)
    lines = iter(partial(file.readline, MAX_LINE_BYTES), b"")
    for number, line in enumerate(lines, 1):
        start, end = bounds[-1], bounds[-1] + len(line)
        if len(line) < 100 and not line.removeprefix(BOM_UTF8).strip():
            bounds[-1] = end
            continue
        try:
            if header is None:
                header = read_header(line.removeprefix(BOM_UTF8))
            elif header_only:
                break
            elif len(line) == MAX_LINE_BYTES:
                raise ValueError(f"it is over the limit of {MAX_LINE_BYTES:,} bytes")
            elif start < CHECKED_BYTES:
                read_step(line, header.stage)
                last = _follow(last, skim(line))
            elif start < SKIMMED_BYTES:
                last = _follow(last, skim(line))
            elif not line.endswith((b"}\n", b"}\r\n")):
                skim(line)
        except DAMAGE as error:
            if header and _is_cut(line) and all(map(bytes.isspace, lines)):
                return Index(header, bounds, cut=True)
            raise damage(path, number, error) from None
        bounds.append(end)
    if header is None:
        raise TraceError(f"{str(path)!r} is empty")
    return Index(header, bounds, cut=False)


def _follow(last: _Position, position: _Position) -> _Position:
    if position.step not in (0, last.step + 1):
        raise ValueError(f"step {position.step} stands where step {last.step + 1} should")
    if not (position.episode == last.episode if position.step else position.episode > last.episode):
        raise ValueError(f"`episode` {position.episode} is out of order")
    return position


def _is_cut(line: bytes) -> bool:
    """Whether a line stops short. An editor may have ended it since."""
    try:
        msgspec.json.decode(line.rstrip(), type=msgspec.Raw)
    except DAMAGE as error:
        unended = not line.endswith(b"\n")
        return len(line) < MAX_LINE_BYTES and (unended or "truncated" in str(error))
    return False
