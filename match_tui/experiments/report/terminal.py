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
