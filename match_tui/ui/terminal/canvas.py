"""What the terminal should show and what it does show, cell by cell.

Any number of frames can be drawn between two calls of `changes`, which costs only the cells that
differ in the end. That is how frames are dropped, and why a step is cheap to send.
"""

import re
import sys
from functools import lru_cache
from itertools import compress, count, repeat
from operator import ne
from typing import NamedTuple

from rich.cells import cached_cell_len, split_graphemes

from match_tui.ascii import to_ascii

# All that Textual's frames hold: a cursor move, a style, a hyperlink or text.
_TOKEN = re.compile(
    r"\x1b\[(\d+);(\d+)H|\x1b\[([\d;]*)m|\x1b\]8;.*?\x1b\\|([^\x00-\x1f\x7f-\x9f]+)"
)
_STYLE_CODE = re.compile(r"[34]8;5;\d+|[34]8;2;\d+;\d+;\d+|\d+")
_MOVE_BYTES = 5


class Pen(NamedTuple):
    """A style, as the parameters of its escape code."""

    attributes: tuple[str, ...] = ()
    colour: str = "39"
    background: str = "49"


Cell = tuple[str, Pen]  # the right half of a wide character has no text
_UNKNOWN: Cell = ("", Pen(("unknown",)))


class Canvas:
    def __init__(self, ascii: bool = False) -> None:
        self._ascii = ascii
        self._wanted: dict[int, list[Cell]] = {}
        self._shown: dict[int, list[Cell]] = {}
        self._touched: set[int] = set()
        self._width = self._height = sys.maxsize

    @property
    def touched(self) -> bool:
        return bool(self._touched)

    def resize(self, width: int, height: int) -> None:
        """Nobody knows what the terminal shows now, and frames of the old size may still come."""
        self._width, self._height = width, height
        self._wanted.clear()
        self._shown.clear()
        self._touched.clear()

    def draw(self, frame: str) -> None:
        row: list[Cell] = []
        x, style = 0, ""
        for line, column, codes, text in _TOKEN.findall(frame):
            if text:
                cells = _cells(text, style, self._ascii)
                row[x : x + len(cells)] = cells
                x += len(cells)
            elif line:
                x, row = int(column) - 1, self._wanted.setdefault(int(line), [])
                row += [_UNKNOWN] * (x - len(row))
                self._touched.add(int(line))
            else:
                style = codes

    def changes(self) -> str:
        """The output that brings the terminal up to date."""
        parts: list[str] = []
        pen = Pen()
        for line in sorted(self._touched):
            wanted, shown = self._wanted[line][: self._width], self._shown.get(line, [])
            if wanted != shown and line <= self._height:
                shown += [_UNKNOWN] * (len(wanted) - len(shown))
                pen = _paint_row(parts, line, wanted, shown, pen)
                self._shown[line] = wanted
        self._touched.clear()
        return "".join(parts) + _switch(pen, Pen())


def _paint_row(parts: list[str], line: int, wanted: list[Cell], shown: list[Cell], pen: Pen) -> Pen:
    cursor = None
    for x in compress(count(), map(ne, wanted, shown)):
        text, ink = wanted[x]
        if not text:
            continue
        if cursor is None:
            parts.append(f"\x1b[{line};{x + 1}H")
        elif x > cursor:
            gap = wanted[cursor:x]
            cheap = len(gap) < _MOVE_BYTES and all(_is_plain(cell, pen) for cell in gap)
            parts.append("".join(char for char, _ in gap) if cheap else f"\x1b[{x + 1}G")
        if ink != pen and not _is_plain((text, ink), pen):
            parts.append(_switch(pen, ink))
            pen = ink
        parts.append(text)
        cursor = x + cached_cell_len(text)
    return pen


def _is_plain(cell: Cell, pen: Pen) -> bool:
    """Whether the cell is one byte that `pen` draws correctly."""
    text, ink = cell
    return ink == _blank(pen) if text == " " else ink == pen and "!" <= text <= "~"


@lru_cache(maxsize=4096)
def _cells(text: str, style: str, ascii: bool) -> tuple[Cell, ...]:
    text = to_ascii(text) if ascii else text
    if text.isascii():
        return tuple(map(_cell, text, repeat(style)))
    cells: list[Cell] = []
    for start, stop, width in split_graphemes(text)[0]:
        cells += [_cell(text[start:stop], style), _cell("", style)][:width]
    return tuple(cells)


@lru_cache(maxsize=4096)
def _cell(char: str, style: str) -> Cell:
    """Equal cells are one object, which spares the garbage collector long pauses."""
    return char, _blank(_pen(style)) if char == " " else _pen(style)


@lru_cache(maxsize=1024)
def _pen(style: str) -> Pen:
    pen = Pen()
    for code in _STYLE_CODE.findall(style):
        number = int(code.partition(";")[0])
        if 30 <= number <= 39 or 90 <= number <= 97:
            pen = pen._replace(colour=code)
        elif 40 <= number <= 49 or 100 <= number <= 107:
            pen = pen._replace(background=code)
        elif number:
            pen = pen._replace(attributes=(*pen.attributes, code))
    return pen


@lru_cache(maxsize=1024)
def _blank(pen: Pen) -> Pen:
    """The plainest pen that draws the same space. Bold, dim and italic don't show on one."""
    return Pen(background=pen.background) if set(pen.attributes) <= {"1", "2", "3"} else pen


@lru_cache(maxsize=4096)
def _switch(old: Pen, new: Pen) -> str:
    codes = []
    if new == Pen() != old or not set(old.attributes) <= set(new.attributes):
        codes, old = ["0"], Pen()
    codes += [code for code in new.attributes if code not in old.attributes]
    codes += [code for code, was in zip(new[1:], old[1:], strict=True) if code != was]
    return f"\x1b[{';'.join(codes)}m" if codes else ""
