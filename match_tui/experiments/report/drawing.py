"""Charts as characters. Marks and labels tell things apart; colour only helps."""

from collections.abc import Iterator
from itertools import cycle
from math import isfinite

import numpy as np
from rich.text import Text

from match_tui.core.arrays import Floats, Ints
from match_tui.experiments.report.charts import Bars, HeatMap, Lines
from match_tui.experiments.report.tables import alike, shown

COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")
MARKS = "●○▲△■□◆◇"
SHADES = " ░▒▓█"
HEIGHT, TICKS = 11, (0, 5, 10)  # rows
MAX_WIDTH = 100


def draw_lines(chart: Lines, width: int) -> Iterator[Text]:
    series = [each for each in chart.series if np.isfinite(each.y).any()]
    if not series:
        return
    left, right = _span([x for each in series for x in each.x])
    bottom, top = _span([y for each in series for y in (*each.y, *each.low, *each.high)])
    ticks = dict(zip(TICKS, alike(*np.linspace(top, bottom, len(TICKS))), strict=True))
    margin = max(map(len, ticks.values()))
    columns = max(min(width, MAX_WIDTH) - margin - 2, 2)
    xs = np.linspace(left, right, columns)
    styles = list(zip(cycle(MARKS), cycle(COLOURS), series, strict=False))

    canvas = [[(" ", "")] * columns for _ in range(HEIGHT)]
    for mark, colour, each in styles:
        x, y = np.array([each.x, each.y])[:, np.isfinite(each.y)]
        # A dotted line joins the points, and never covers another series' point.
        points = _place(x, left, right, columns)
        rows = _place(np.interp(xs, x, y), top, bottom, HEIGHT)
        for column in range(points.min(), points.max()):
            if canvas[rows[column]][column][0] == " ":
                canvas[rows[column]][column] = "·", colour
        heights = _place(y, top, bottom, HEIGHT)
        for column, row in dict(zip(points, heights, strict=True)).items():
            if canvas[row][column][0] in MARKS:  # another series' point: stand beside it
                column += 1 if column < columns / 2 else -1
            canvas[row][column] = mark, colour

    yield Text(shown(chart.y_label), "dim")
    for row, cells in enumerate(canvas):
        yield Text.assemble(
            f"{ticks.get(row, ''):>{margin}} {'┤' if row in ticks else '│'}", *cells
        )
    yield Text(" " * margin + " └" + "─" * columns)
    first, last = f"{left:g}", f"{right:g}"
    middle = shown(chart.x_label).center(columns - len(first) - len(last))
    yield Text.assemble(" " * (margin + 2), first, (middle, "dim"), last)
    keys = (Text.assemble((mark, colour), " ", shown(each.label)) for mark, colour, each in styles)
    yield Text(" " * (margin + 2)) + Text("   ").join(keys)


def draw_bars(chart: Bars, width: int) -> Iterator[Text]:
    if not chart.bars:
        return
    groups = [shown(bar.group) for bar in chart.bars]
    labels = [shown(bar.label) for bar in chart.bars]
    values = alike(*(bar.value for bar in chart.bars))
    widths = [min(max(map(len, texts)), width // 3) for texts in (groups, labels, values)]
    columns = max(min(width, MAX_WIDTH) - sum(widths) - 3, 2)
    low, high = _span([0.0, *(end for bar in chart.bars for end in bar.interval or [bar.value])])
    colours = dict(zip(chart.labels, cycle(COLOURS), strict=False))

    yield Text(shown(chart.value_label), "dim")
    for index, bar in enumerate(chart.bars):
        marks = np.array([0.0, bar.value, *(bar.interval or [bar.value] * 2)])
        zero, tip, start, end = _place(marks, low, high, columns)
        cells = np.full(columns, " ")
        cells[start : end + 1] = "─"
        cells[min(zero, tip) : max(zero, tip) + 1] = "█"
        cells[zero] = "│"
        group = groups[index] if index == 0 or groups[index - 1] != groups[index] else ""
        yield Text.assemble(
            f"{group:{widths[0]}.{widths[0]}} {labels[index]:{widths[1]}.{widths[1]}}",
            f" {values[index]:>{widths[2]}} ",
            ("".join(cells).rstrip(), colours[bar.label]),
        )


def draw_heat_map(chart: HeatMap, width: int) -> Iterator[Text]:
    """Columns that don't fit the width follow in further blocks."""
    values = np.array(chart.values, float)
    known = np.isfinite(values)
    shades = _place(values, *_span([*values.flat]), len(SHADES))
    rows, columns = list(map(shown, chart.rows)), list(map(shown, chart.columns))
    margin = min(max(map(len, rows)), width // 3)
    texts = chart.texts()
    digits = max(len(text) for row in texts for text in row)
    cell = max(digits + 3, min(max(map(len, columns)), width // 3))
    across = max((width - margin) // (cell + 2), 1)

    yield Text(f"rows: {shown(chart.row_label)}; columns: {shown(chart.column_label)}", "dim")
    for first in range(0, len(columns), across):
        block = range(first, min(first + across, len(columns)))
        yield Text(" " * margin + "".join(f"  {columns[at]:>{cell}.{cell}}" for at in block))
        for row, label in enumerate(rows):
            line = Text(f"{label:{margin}.{margin}}")
            for at in block:
                line.append(" " * (cell - digits - 1))
                line.append(2 * SHADES[shades[row, at] * known[row, at]], "cyan")
                line.append(f" {texts[row][at]:>{digits}}")
            yield line


def _span(values: list[float]) -> tuple[float, float]:
    finite = list(filter(isfinite, values)) or [0.0]
    low, high = float(min(finite)), float(max(finite))
    return (low, high) if low < high else (low, low + (abs(low) or 1))


def _place(values: Floats, first: float, last: float, cells: int) -> Ints:
    """The cell of each value, on a scale that runs from `first` to `last`."""
    share = np.clip((np.nan_to_num(values) - first) / (last - first), 0, 1)
    return np.rint(share * (cells - 1)).astype(int)
