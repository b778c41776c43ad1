"""Bars, intervals and curves, made of characters, for the screen and for printed reports.

What takes one row is a string. Curves go on a `Surface`: a `Sheet`, or the screen's own canvas.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import ceil, isfinite
from typing import NamedTuple, Protocol

from rich.text import Text

Scale = tuple[float, float]  # the values at the two ends of an axis

_EIGHTHS = " ▏▎▍▌▋▊▉"
_LEVELS, _ASCII_LEVELS = " ▁▂▃▄▅▆▇█", " __.-=*##"
_SHADES, _ASCII_SHADES = " ░▒▓█", " .:*#"
_BRAILLE = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))


def extent(values: Iterable[float]) -> Scale:
    """A scale that holds the finite values, and is never a point."""
    finite = list(filter(isfinite, values)) or [0.0]
    low, high = float(min(finite)), float(max(finite))
    return (low, high) if low < high else (low, low + (abs(low) or 1))


def round_extent(values: Iterable[float]) -> Scale:
    """A scale whose ends change seldom, so that a growing curve is seldom drawn afresh."""
    finite = list(filter(isfinite, values)) or [0.0]
    low, high = min(finite), max(finite)
    unit = float(f"1e{f'{max(high - low, abs(high) / 10, 1e-12):e}'.partition('e')[2]}")
    return low // unit * unit, (high // unit + 1) * unit


def place(value: float, scale: Scale, cells: int) -> int:
    """The nearest of `cells` cells. What lies beyond the scale is at its edge."""
    first, last = scale
    share = (value - first) / (last - first or 1)
    return round(min(share, 1) * (cells - 1)) if share > 0 else 0


def bar(share: float, width: int, ascii: bool) -> str:
    """A bar for a share from 0 to 1. Zero has a sliver, so that it differs from no value."""
    if ascii:
        return "#" * place(share, (0, 1), width + 1) or "."
    whole, part = divmod(max(place(share, (0, 1), 8 * width + 1), 1), 8)
    return "█" * whole + _EIGHTHS[part].strip()


def thin_bar(share: float, width: int, ascii: bool) -> str:
    """A bar that stays apart from those in the rows around it."""
    whole, half = divmod(max(place(share, (0, 1), 2 * width + 1), 1), 2)
    return bar(share, width, ascii) if ascii else "━" * whole + "╸" * half


def signed_bar(value: float, interval: Scale | None, scale: Scale, width: int) -> str:
    """A bar from zero, and beyond its tip a line to the end of its interval."""
    ends, width = interval or (value, value), max(width, 2)
    zero, tip, low, high = (place(each, scale, width) for each in (0, value, *ends))
    cells = [" "] * low + ["─"] * (high + 1 - low) + [" "] * (width - high)
    cells[min(zero, tip) : max(zero, tip) + 1] = "█" * (abs(tip - zero) + 1)
    cells[zero] = "│"
    return "".join(cells).rstrip()


def whisker(value: float, interval: Scale | None, scale: Scale, width: int) -> str:
    """A dot for the value, on a line for its interval."""
    low, high = interval or (value, value)
    left, dot, right = (place(end, scale, width) for end in (low, value, high))
    return " " * left + "─" * (dot - left) + "●" + "─" * (right - dot)


def intervals(estimates: Sequence[float], spreads: Sequence[float], width: int) -> list[str]:
    """A whisker for each estimate, all on one scale. Nothing, if there is nothing to tell apart."""
    ends = [(e - abs(s), e + abs(s)) for e, s in zip(estimates, spreads, strict=True)]
    low, high = min(low for low, _ in ends), max(high for _, high in ends)
    return [
        whisker(estimate, interval, (low, high), width) if high > low else ""
        for estimate, interval in zip(estimates, ends, strict=True)
    ]


def shade(value: float, scale: Scale, ascii: bool) -> str:
    return (_ASCII_SHADES if ascii else _SHADES)[place(value, scale, len(_SHADES))]


def histogram(counts: Sequence[int], width: int, height: int, ascii: bool) -> list[str]:
    """The rows of a histogram, from the top. Every bin that isn't empty is visible."""
    levels, width, most = _ASCII_LEVELS if ascii else _LEVELS, max(width, len(counts)), max(counts)
    tops = [ceil(8 * height * counts[x * len(counts) // width] / (most or 1)) for x in range(width)]
    return [
        "".join(levels[min(max(top - 8 * row, 0), 8)] for top in tops)
        for row in reversed(range(height))
    ]


class Surface(Protocol):
    """A grid of characters. Styles are Rich's, as text, and anything outside is cut off."""

    width: int
    height: int

    def put(self, x: int, y: int, text: str, style: str = "") -> object: ...


class Sheet:
    """A surface that becomes lines of Rich text."""

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._cells: dict[tuple[int, int], tuple[str, str]] = {}

    def put(self, x: int, y: int, text: str, style: str = "") -> None:
        self._cells.update(((x + n, y), (char, style)) for n, char in enumerate(text))

    def lines(self) -> list[Text]:
        return [
            Text.assemble(*(self._cells.get((x, y), " ") for x in range(self.width)))
            for y in range(self.height)
        ]


class Dots:
    """Draws lines at two by four dots a cell, on a surface less its margins."""

    def __init__(self, surface: Surface, ascii: bool, left: int = 0, right: int = 0) -> None:
        self.surface, self.ascii, self.left = surface, ascii, left
        self.width, self.height = 2 * max(surface.width - left - right, 1), 4 * surface.height
        self._cells: dict[tuple[int, int], int] = {}

    def path(self, points: Sequence[tuple[int, int]], style: str, plain: str = "*") -> None:
        """`plain` stands for the dots in ASCII."""
        cells: dict[tuple[int, int], int] = {}
        for (x0, y0), (x1, y1) in pairwise([*points[:1], *points]):
            steps = max(abs(x1 - x0), abs(y1 - y0), 1)
            for n in range(1, steps + 1):
                x, y = round(x0 + (x1 - x0) * n / steps), round(y0 + (y1 - y0) * n / steps)
                cell = self.left + (x >> 1), y >> 2
                cells[cell] = cells.get(cell, 0) | _BRAILLE[y & 3][x & 1]
        for cell, bits in cells.items():
            self._cells[cell] = bits = bits | self._cells.get(cell, 0)
            self.surface.put(*cell, plain if self.ascii else chr(0x2800 + bits), style)


class Curve(NamedTuple):
    """A curve needs a mark or a tip, so that colour isn't all that tells it from the others."""

    points: Sequence[tuple[float, float]]
    style: str
    mark: str = ""  # a character at its points
    tip: str = ""  # a label after its last point


def curves(
    surface: Surface, lines: Sequence[Curve], x: Scale, y: Scale, ticks: Sequence[str], ascii: bool
) -> None:
    """Curves beside an axis. `ticks` are two or more labels of `y`, evenly spaced from the top."""
    if surface.height < 2:
        return
    margin = max(map(len, ticks))
    labels = {place(n, (0, len(ticks) - 1), surface.height): tick for n, tick in enumerate(ticks)}
    for row in range(surface.height):
        surface.put(0, row, labels.get(row, "").rjust(margin) + "│", "dim")
    dots = Dots(surface, ascii, margin + 1, 2 * any(line.tip for line in lines))
    paths = [
        [
            (place(across, x, dots.width), place(up, y[::-1], dots.height))
            for across, up in line.points
            if isfinite(up)
        ]
        for line in lines
    ]
    for line, path in zip(lines, paths, strict=True):
        dots.path(path, line.style, "." if line.mark else "*")
    marked: set[tuple[int, int]] = set()
    free_rows = set(range(surface.height))
    for line, path in zip(lines, paths, strict=True):
        if line.mark:
            _mark(dots, path, line, marked)
        if line.tip and path:
            across, down = path[-1]
            row = min(free_rows, key=lambda row: abs(4 * row + 1.5 - down), default=down // 4)
            free_rows.discard(row)
            surface.put(dots.left + across // 2 + 1, row, line.tip, f"bold reverse {line.style}")


def _mark(
    dots: Dots, path: Sequence[tuple[int, int]], line: Curve, marked: set[tuple[int, int]]
) -> None:
    """Marks are thinned out to leave the line visible, and never cover another curve's."""
    for across, down in path[:: -1 - 8 * len(path) // dots.width]:
        column, row = across // 2, down // 4
        while (column, row) in marked:
            column += 1 if across < dots.width / 2 else -1
        marked.add((column, row))
        dots.surface.put(dots.left + column, row, line.mark, line.style)
