"""Bars, intervals and curves, made of characters."""

from collections.abc import Sequence
from itertools import pairwise

from match_tui.play.words import Phrase, faint, number
from match_tui.ui.canvas import Canvas
from match_tui.ui.palette import FAINT, chip, colour

_EIGHTHS = " ▏▎▍▌▋▊▉"
_LEVELS, _ASCII_LEVELS = "▁▂▃▄▅▆▇█", "__.-=*##"
_BRAILLE = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))

Curve = Sequence[tuple[float, float]]


def bar(share: float, width: int, ascii: bool) -> str:
    """A share from 0 to 1. Zero still shows, so that it differs from nothing."""
    share = min(max(share, 0.0), 1.0)
    if ascii:
        return "#" * round(share * width) or "."
    whole, part = divmod(max(round(share * width * 8), 1), 8)
    return "█" * whole + _EIGHTHS[part].strip()


def thin_bar(share: float, width: int, ascii: bool) -> str:
    """A bar that stays apart from those in the rows around it."""
    whole, half = divmod(max(round(min(share, 1.0) * width * 2), 1), 2)
    return bar(share, width, ascii) if ascii else "━" * whole + "╸" * half


def intervals(estimates: Sequence[float], spreads: Sequence[float], width: int) -> list[str]:
    """Each estimate as a dot, with whiskers for its uncertainty, all on one scale."""
    pairs = list(zip(estimates, spreads, strict=True))
    low, high = min(e - abs(s) for e, s in pairs), max(e + abs(s) for e, s in pairs)
    if not high > low:
        return [""] * len(pairs)
    rows = []
    for estimate, spread in pairs:
        ends = estimate - abs(spread), estimate, estimate + abs(spread)
        left, dot, right = (min(int((end - low) / (high - low) * width), width - 1) for end in ends)
        rows.append(" " * left + "─" * (dot - left) + "●" + "─" * (right - dot))
    return rows


def sparkline(shares: Sequence[float], width: int, ascii: bool) -> str:
    """Shares from 0 to 1, thinned out to fit."""
    levels, count = _ASCII_LEVELS if ascii else _LEVELS, min(width, len(shares))
    picked = (shares[(n + 1) * len(shares) // count - 1] for n in range(count))
    return "".join(levels[min(max(int(share * 8), 0), 7)] for share in picked)


class Dots:
    """Draws lines on a canvas, at two by four dots a cell."""

    def __init__(self, canvas: Canvas, ascii: bool) -> None:
        self.canvas, self.ascii = canvas, ascii
        self.width, self.height = 2 * canvas.width, 4 * canvas.height
        self._cells: dict[tuple[int, int], int] = {}

    def path(self, points: Sequence[tuple[int, int]], style: str) -> None:
        cells: dict[tuple[int, int], int] = {}
        for (x0, y0), (x1, y1) in pairwise([points[0], *points]):
            steps = max(abs(x1 - x0), abs(y1 - y0), 1)
            for n in range(1, steps + 1):
                x, y = round(x0 + (x1 - x0) * n / steps), round(y0 + (y1 - y0) * n / steps)
                cell = x >> 1, y >> 2
                cells[cell] = cells.get(cell, 0) | _BRAILLE[y & 3][x & 1]
        for cell, bits in cells.items():
            self._cells[cell] = bits = bits | self._cells.get(cell, 0)
            self.canvas.put(*cell, "*" if self.ascii else chr(0x2800 + bits), style)


def plot(
    canvas: Canvas,
    curves: Sequence[tuple[Curve, int, str]],
    steps: int,
    ascii: bool,
    shares: bool = False,
) -> None:
    """Curves over `steps` steps. Each has a seat for its colour, and a label for its tip."""
    values = [value for curve, _, _ in curves for _, value in curve]
    if not values or canvas.height < 2:
        return
    low, high = (0.0, 1.0) if shares else _round_range(min(values), max(values))
    labels: list[Phrase] = [[faint(f"{end:.0%}" if shares else number(end))] for end in (high, low)]
    axis = canvas.part(0, 0, 6)
    axis.write_right(0, labels[0], 1)
    axis.write_right(canvas.height - 1, labels[1], 1)
    for y in range(canvas.height):
        axis.put(5, y, "│", FAINT)
    area = canvas.part(6, 0)
    dots = Dots(area.part(0, 0, area.width - 2), ascii)
    tips = []
    for curve, seat, label in curves:
        points = [
            (
                round(step / steps * (dots.width - 1)),
                round(min(max((high - value) / (high - low), 0), 1) * (dots.height - 1)),
            )
            for step, value in curve
        ]
        if points:
            dots.path(points, colour(seat))
            tips.append((points[-1], seat, label))
    free = set(range(area.height))
    for (x, y), seat, label in tips:
        row = min(free, key=lambda row: abs(4 * row + 1.5 - y), default=y // 4)
        free.discard(row)
        area.put(x // 2 + 1, row, label, chip(seat))


def _round_range(low: float, high: float) -> tuple[float, float]:
    """Ends that change seldom, so that a growing curve is seldom drawn afresh."""
    unit = float(f"1e{f'{max(high - low, abs(high) / 10, 1e-12):e}'.partition('e')[2]}")
    return low // unit * unit, (high // unit + 1) * unit
