"""Tables and charts as Rich renderables, which fit any width and any encoding."""

from dataclasses import dataclass

from rich import box, table
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text

from match_tui.ascii import to_ascii, wants_ascii
from match_tui.experiments.report.charts import Bars, Chart, HeatMap, Lines
from match_tui.experiments.report.drawing import MARKS, draw_bars, draw_heat_map, draw_lines
from match_tui.experiments.report.tables import Table, shown

BRIEF = 10  # characters; only longer text folds

# Marks and shades must still differ in ASCII, which their lookalikes wouldn't.
_DISTINCT = str.maketrans(MARKS + "▓σε", "*o^v#=+x" + "*se")


@dataclass(frozen=True)
class Drawn:
    """A table or a chart under its title, or a paragraph."""

    item: Table | Chart | Text
    ascii: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        plain = wants_ascii(self.ascii or options.ascii_only)
        for part in self._parts(options.max_width):
            for text, style, _ in console.render(part, options):
                yield Segment(to_ascii(text.translate(_DISTINCT)) if plain else text, style)

    def _parts(self, width: int) -> list[Text | table.Table]:
        item = self.item
        if isinstance(item, Text):
            return [item]
        title = [Text(shown(item.title), "bold")] if item.title else []
        match item:
            case Table():
                return [*title, _rich_table(item)]
            case Lines():
                return [*title, *draw_lines(item, width)]
            case Bars():
                return [*title, *draw_bars(item, width)]
            case HeatMap():
                return [*title, *draw_heat_map(item, width)]


def plain_console() -> Console:
    """A console that reads no text as markup."""
    return Console(markup=False, highlight=False, emoji=False)


def fits(console: Console, data: Table) -> bool:
    """Whether the table can be printed with no cell folded."""
    roomy = console.options.update_width(2 * console.width)
    return console.measure(_rich_table(data), options=roomy).maximum <= console.width


def print_chart(console: Console, chart: Chart) -> None:
    console.print(Drawn(chart), "")


def print_table(console: Console, table: Table) -> None:
    console.print(Drawn(table), "")


def _rich_table(data: Table) -> table.Table:
    drawn = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(map(shown, data.columns)):
        numeric = data.is_numeric(index)
        brief = all(len(shown(row[index])) <= BRIEF for row in data.rows)
        drawn.add_column(
            Text(heading if len(heading) <= BRIEF else heading.replace("_", "_\n")),
            justify="right" if numeric else "left",
            overflow="fold",
            no_wrap=numeric or brief,
        )
    for row in data.rows:
        drawn.add_row(*(Text(shown(cell)) for cell in row))
    return drawn
