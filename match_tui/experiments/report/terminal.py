"""Tables, charts and paragraphs as Rich renderables, for any width and any encoding."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

from rich import box, table
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.segment import Segment
from rich.text import Text

from match_tui import plot
from match_tui.ascii import to_ascii, wants_ascii
from match_tui.experiments.report.charts import Bars, Chart, HeatMap, Lines, scale_of
from match_tui.experiments.report.tables import INTERVAL, Table, alike, shown

COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")
MARKS, ASCII_MARKS = "●○▲△■□◆◇", "*o^v#=+x"
HEIGHT, MAX_WIDTH = 11, 100  # of a chart
TEXT_WIDTH = 24  # a phrase wraps to this before its table is split
MIN_WIDTH = 10  # a table is wider than the terminal before text folds further
GAP = 2
_GREEK = str.maketrans("σε", "se")

Part = Table | Chart | Text | str


def show(*parts: Part) -> None:
    """Print each part, with a blank line between."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal and "COLUMNS" not in os.environ:
        console.width = 200  # a log needn't split its tables
    for at, part in enumerate(parts):
        console.print(*[""] * bool(at), Drawn(part), crop=False)


@dataclass(frozen=True)
class Drawn:
    part: Part

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        ascii = wants_ascii(options.ascii_only)
        for piece in self._pieces(options.max_width, ascii):
            width = piece.width if isinstance(piece, table.Table) else None
            for text, style, _ in console.render(
                piece, options.update(width=width or options.max_width)
            ):
                yield Segment(to_ascii(text.translate(_GREEK)) if ascii else text, style)

    def _pieces(self, width: int, ascii: bool) -> Iterator[Text | table.Table]:
        part = self.part
        if isinstance(part, Text | str):
            yield part if isinstance(part, Text) else Text(shown(part))
            return
        if part.title:
            yield Text(shown(part.title), "bold")
        match part:
            case Table():
                yield from _table(part.printed(), width)
                yield from (Text(note, "dim") for note in part.notes)
            case Lines():
                yield from _lines(part, min(width, MAX_WIDTH), ascii)
            case Bars():
                yield from _bars(part, min(width, MAX_WIDTH))
            case HeatMap():
                yield from _heat_map(part, width, ascii)


def _table(data: Table, width: int) -> Iterator[Text | table.Table]:
    """Nothing is ever cut. Columns that don't fit follow below, beside the labels again."""
    numeric = list(map(data.is_numeric, range(len(data.columns))))
    full, needed = [], []
    for at, texts in enumerate(zip(data.columns, *data.rows, strict=True)):
        heading, *values = map(str, texts)
        longest = max(map(cell_len, values), default=0)
        word = max(map(cell_len, re.split("[ _]", " ".join([heading, *values])))) + ("_" in heading)
        full.append(max(longest, cell_len(heading)))
        needed.append(max(word, longest if numeric[at] else min(longest, TEXT_WIDTH)))

    labels = list(range(data.labels))
    blocks = [labels.copy()]
    for at in range(data.labels, len(full)):
        if data.columns[at] != INTERVAL:
            pair = [at, at + 1] if INTERVAL in data.columns[at + 1 : at + 2] else [at]
            if (
                blocks[-1] != labels
                and sum(needed[n] + GAP for n in blocks[-1] + pair) > width + GAP
            ):
                blocks.append(labels.copy())
            blocks[-1] += pair

    for block in blocks:
        widths = {at: full[at] for at in block}
        folded = [size if numeric[at] else MIN_WIDTH for at, size in enumerate(needed)]
        for floor in needed, folded:
            for _ in range(sum(widths.values()) + GAP * (len(block) - 1) - width):
                widest = max(block, key=lambda at: widths[at] - floor[at])
                widths[widest] -= widths[widest] > floor[widest]
        drawn = table.Table(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1)
        )
        drawn.width = sum(widths.values()) + GAP * (len(block) - 1)
        for at in block:
            heading = data.columns[at]
            name = Text(heading if cell_len(heading) <= widths[at] else heading.replace("_", "_\n"))
            justify: JustifyMethod = "right" if numeric[at] else "left"
            drawn.add_column(name, justify=justify, overflow="fold", width=widths[at])
        for row in data.rows:
            drawn.add_row(*(Text(str(row[at])) for at in block))
        if block is not blocks[0]:
            yield Text()
        yield drawn


def _lines(chart: Lines, width: int, ascii: bool) -> Iterator[Text]:
    marks = cycle(ASCII_MARKS if ascii else MARKS)
    curves = [
        plot.Curve([(x, y.value) for x, y in points.items()], colour, mark)
        for points, colour, mark in zip(chart.series.values(), cycle(COLOURS), marks, strict=False)
    ]
    across = plot.extent(x for points in chart.series.values() for x in points)
    low, high = scale = chart.scale or scale_of(chart)
    ticks = [f"{tick} " for tick in alike(high, (low + high) / 2, low)]
    plot.curves(sheet := plot.Sheet(width, HEIGHT), curves, across, scale, ticks, ascii)
    margin, (first, last) = " " * max(map(len, ticks)), (f"{end:g}" for end in across)
    middle = shown(chart.x_label).center(width - len(margin + first + last) - 1)
    keys = zip(curves, map(shown, chart.series), strict=True)
    yield Text(shown(chart.y_label), "dim")
    yield from sheet.lines()
    yield Text(f"{margin}└".ljust(width, "─"), "dim")
    yield Text(f"{margin} {first}{middle}{last}", "dim")
    yield Text(f"{margin} ") + Text("   ").join(
        Text.assemble((curve.mark, curve.style), " ", name) for curve, name in keys
    )


def _bars(chart: Bars, width: int) -> Iterator[Text]:
    groups, labels = ([shown(bar[at]) for bar in chart.bars] for at in (0, 1))
    values = alike(*(estimate.value for *_, estimate in chart.bars))
    a, b, c = (max(map(len, texts), default=0) for texts in (groups, labels, values))
    colours, scale = dict(zip(chart.labels, cycle(COLOURS), strict=False)), scale_of(chart)
    yield Text(shown(chart.value_label), "dim")
    for at, (_, label, each) in enumerate(chart.bars):
        group = "" if groups[at] in groups[:at] else groups[at]
        bar = plot.signed_bar(each.value, each.ci95, chart.scale or scale, width - a - b - c - 3)
        yield Text.assemble(
            f"{group:{a}} {labels[at]:{b}} {values[at]:>{c}} ", (bar, colours[label])
        )


def _heat_map(chart: HeatMap, width: int, ascii: bool) -> Iterator[Text | table.Table]:
    (rows, columns), scale, texts = chart.axes, chart.scale or scale_of(chart), chart.texts()
    digits, (low, high) = max(map(len, texts.values())), alike(*scale)
    shaded = {
        place: f"{2 * plot.shade(value, scale, ascii)} {texts[place]:>{digits}}"
        for place, value in chart.values.items()
    }
    key = f"rows: {chart.row_label}; columns: {chart.column_label}; shades: {low} to {high}"
    yield Text(shown(key), "dim")
    body = [[row, *(shaded[row, column] for column in columns)] for row in rows]
    yield from _table(
        Table("", ["", *(name.rjust(digits + 3) for name in columns)], body).printed(), width
    )
