"""Tables, charts and paragraphs as Rich renderables, for any width and any encoding."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import cycle

from rich import box, table
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.segment import Segment
from rich.text import Text

from match_tui import plot
from match_tui.ascii import to_ascii, wants_ascii
from match_tui.experiments.report.charts import Chart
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
        if isinstance(part, Table):
            yield from _table(part.printed(), width)
            yield from (Text(note, "dim") for note in part.notes)
        else:
            draw = {"lines": _lines, "bars": _bars, "heat map": _heat_map}[part.kind]
            yield from draw(part, min(width, MAX_WIDTH), ascii)


def _table(data: Table, width: int) -> Iterator[Text | table.Table]:
    """Nothing is ever cut. Columns that don't fit follow below, beside the labels again."""
    columns = [_Column(data, at) for at in range(len(data.columns))]
    blocks = [labels := columns[: data.labels]]
    for at, column in enumerate(columns[data.labels :], data.labels):
        if column.heading != INTERVAL:
            pair = [
                column,
                *(each for each in columns[at + 1 : at + 2] if each.heading == INTERVAL),
            ]
            if blocks[-1] is labels or _across(c.wrapped for c in blocks[-1] + pair) <= width:
                blocks[-1] = blocks[-1] + pair
            else:
                blocks.append(labels + pair)
    for block in blocks:
        if block is not blocks[0]:
            yield Text()
        yield _fitted(block, width)


class _Column:
    """A column's three widths: in full, wrapped at spaces, and with long words folded too."""

    def __init__(self, data: Table, at: int) -> None:
        self.heading, self.texts = data.columns[at], [str(row[at]) for row in data.rows]
        self.numeric, longest = data.is_numeric(at), max(map(cell_len, self.texts), default=0)
        words = " ".join([self.heading.replace("_", "_ "), *self.texts]).split(" ")
        self.full = max(longest, cell_len(self.heading))
        self.wrapped = max(
            *map(cell_len, words), longest if self.numeric else min(longest, TEXT_WIDTH)
        )
        self.folded = self.wrapped if self.numeric else MIN_WIDTH


def _fitted(columns: list[_Column], width: int) -> table.Table:
    widths = {column: column.full for column in columns}
    for floors in {c: c.wrapped for c in columns}, {c: c.folded for c in columns}:
        for _ in range(_across(widths.values()) - width):
            roomiest = max(columns, key=lambda column: widths[column] - floors[column])
            widths[roomiest] -= widths[roomiest] > floors[roomiest]
    drawn = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    drawn.width = _across(widths.values())
    for column, size in widths.items():
        name = column.heading.replace("_", "_\n" if len(column.heading) > size else "_")
        justify: JustifyMethod = "right" if column.numeric else "left"
        drawn.add_column(Text(name), justify=justify, overflow="fold", width=size)
    for row in zip(*(column.texts for column in columns), strict=True):
        drawn.add_row(*map(Text, row))
    return drawn


def _across(widths: Iterable[int]) -> int:
    return sum(width + GAP for width in widths) - GAP


def _lines(chart: Chart, width: int, ascii: bool) -> Iterator[Text | table.Table]:
    series, (low, high), across = chart.groups, chart.scale, plot.extent(chart.labels)
    styles = zip(cycle(COLOURS), cycle(ASCII_MARKS if ascii else MARKS))
    curves = {
        name: plot.Curve([(x, y.value) for x, y in series[name].items()], *next(styles))
        for name in series
    }
    ticks = [f"{tick} " for tick in alike(high, (low + high) / 2, low)]
    sheet = plot.Sheet(width, HEIGHT)
    plot.curves(sheet, list(curves.values()), across, (low, high), ticks, ascii)
    margin, (first, last) = " " * max(map(len, ticks)), (f"{end:g}" for end in across)
    middle = shown(chart.columns[1]).center(width - len(margin + first + last) - 1)
    keys = (Text.assemble((c.mark, c.style), " ", shown(name)) for name, c in curves.items())
    yield Text(shown(chart.columns[2]), "dim")
    yield from sheet.lines()
    yield Text(f"{margin}└".ljust(width, "─") + f"\n{margin} {first}{middle}{last}", "dim")
    yield Text(f"{margin} ") + Text("   ").join(keys)


def _bars(chart: Chart, width: int, ascii: bool) -> Iterator[Text | table.Table]:
    texts, colours = chart.texts(), dict(zip(chart.labels, cycle(COLOURS)))
    names = chart.groups, chart.labels, texts.values()
    a, b, c = (max((len(shown(name)) for name in each), default=0) for each in names)
    yield Text(shown(chart.columns[2]), "dim")
    for group, bars in chart.groups.items():
        for at, (label, each) in enumerate(bars.items()):
            start = (
                f"{'' if at else shown(group):{a}} {shown(label):{b}} {texts[group, label]:>{c}} "
            )
            bar = plot.signed_bar(each.value, each.ci95, chart.scale, width - len(start))
            yield Text.assemble(start, (bar, colours[label]))


def _heat_map(chart: Chart, width: int, ascii: bool) -> Iterator[Text | table.Table]:
    (down, across, _), scale, texts = chart.columns, chart.scale, chart.texts()
    digits, shades = max(map(len, texts.values())), " to ".join(alike(*scale))
    rows: dict[str, list[str]] = {}
    for row, column, each in chart.points:
        shade = 2 * plot.shade(each.value, scale, ascii)
        rows.setdefault(row, [row]).append(f"{shade} {texts[row, column]:>{digits}}")
    yield Text(shown(f"rows: {down}; columns: {across}; shades: {shades}"), "dim")
    headings = ["", *(name.rjust(digits + 3) for name in chart.labels)]
    yield from _table(Table("", headings, list(rows.values())).printed(), width)
