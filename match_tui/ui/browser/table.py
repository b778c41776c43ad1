"""The cells, a line each. It draws only the lines in view, so ten thousand open at once."""

from collections.abc import Callable, Sequence
from math import inf
from typing import ClassVar

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from match_tui.experiments.report.tables import shown
from match_tui.experiments.sweep.folder import Cell
from match_tui.experiments.sweep.report import SweepReport
from match_tui.experiments.sweep.summary import Finished
from match_tui.ui.words import shortened

ORDERS: dict[str, Callable[[Finished], float] | None] = {
    "in the grid's order": None,
    "lowest mean first": lambda cell: cell.team.mean.value,
    "highest mean first": lambda cell: -cell.team.mean.value,
    "worst episode first": lambda cell: cell.spread.episodes["worst"].team,
}
MIN_COLUMN, MAX_COLUMN = 8, 28


class CellTable(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "move(-1_000_000)", show=False),
        Binding("end", "move(1_000_000)", show=False),
    ]

    class Moved(Message):
        pass

    def __init__(self, report: SweepReport, cell: int, order: int) -> None:
        super().__init__()
        self.report, self.order = report, order
        table = report.team_scores().printed()
        self._texts = [[shown(value) for value in row] for row in (table.columns, *table.rows)]
        self._widths = self._full_widths = [
            min(max(map(cell_len, column)), MAX_COLUMN) for column in zip(*self._texts, strict=True)
        ]
        self._numeric = [table.is_numeric(index) for index in range(len(table.columns))]
        self._cells = self._sorted()
        self._row = self._cells.index(report.cell(cell))
        self.virtual_size = Size(0, len(self._texts))

    @property
    def cell(self) -> Cell:
        return self._cells[self._row]

    def sort(self, order: int) -> None:
        self.order = order
        self._cells = self._sorted()
        self._go(0)

    def on_resize(self) -> None:
        self._widths = _fitted(self._full_widths, self.scrollable_content_region.width)
        self.virtual_size = Size(_line_width(self._widths), len(self._texts))
        self._go(self._row)

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) and at.y:
            self._go(self.scroll_offset.y + at.y - 1)

    def action_move(self, rows: int) -> None:
        self._go(self._row + rows)

    def action_page(self, pages: int) -> None:
        self._go(self._row + pages * (self.size.height - 1))

    def render_line(self, y: int) -> Strip:
        """The headings stay on the first line."""
        left, top = self.scroll_offset
        row = top + y - 1
        if y == 0:
            headings = list(map(shortened, self._texts[0], self._widths))
            text, style = self._line(" ", headings), Style(bold=True)
        elif row < len(self._cells):
            here = row == self._row
            text = self._line("▸" if here else " ", self._texts[self._cells[row].number])
            style = Style(reverse=here)
        else:
            text, style = "", Style()
        style = self.rich_style + style
        return Strip([Segment(text, style)]).crop_extend(left, left + self.size.width, style)

    def _line(self, mark: str, texts: Sequence[str]) -> str:
        return mark + "  ".join(map(_fit, texts, self._widths, self._numeric))

    def _sorted(self) -> list[Cell]:
        (name, key), finished = list(ORDERS.items())[self.order], self.report.summary.finished
        self.border_title = f"Team scores, {name}"
        return sorted(
            self.report.plan.cells,
            key=lambda cell: key(finished[cell.number]) if key and cell.number in finished else inf,
        )

    def _go(self, row: int) -> None:
        self._row = max(0, min(row, len(self._cells) - 1))
        self.border_subtitle = f"{self._row + 1:,} of {len(self._cells):,}"
        with_headings = Region(self.scroll_offset.x, self._row, 1, 2)
        self.scroll_to_region(with_headings, animate=False, immediate=True)
        self.refresh()
        self.post_message(self.Moved())


def _line_width(widths: Sequence[int]) -> int:
    return sum(widths) + 2 * len(widths) - 1


def _fitted(widths: list[int], room: int) -> list[int]:
    """A number is never cut: the IQM gives way, which the detail shows too, and then the axes."""
    if _line_width(widths) <= room:
        return widths
    number, *axes, mean, interval = widths[:-2]
    for cap in reversed(range(MIN_COLUMN, MAX_COLUMN + 1)):
        widths = [number, *(min(axis, cap) for axis in axes), mean, interval]
        if _line_width(widths) <= room:
            break
    return widths


def _fit(text: str, width: int, numeric: bool) -> str:
    """Long names are mostly paths, which differ at their end."""
    if cell_len(text) > width:
        text = "…" + text[1 - width :]
    return text.rjust(width) if numeric else set_cell_size(text, width)
