"""The table of cells. The app ends with the episode that the user chose, if any."""

from typing import ClassVar, NamedTuple

from rich.console import Group
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Footer, Static

from match_tui.core.errors import UserError
from match_tui.experiments.report.tables import shown
from match_tui.experiments.report.terminal import Drawn
from match_tui.experiments.sweep.episodes import CellSettings
from match_tui.experiments.sweep.report import SweepReport
from match_tui.text import printable
from match_tui.ui.browser.consent import Consent
from match_tui.ui.browser.detail import Detail, named
from match_tui.ui.browser.table import ORDERS, CellTable
from match_tui.ui.terminal.app import TerminalApp


class Selection(NamedTuple):
    """An episode of a cell, and the table's order, to come back to."""

    cell: int = 1
    order: int = 0
    rank: str = "worst"


class Browser(TerminalApp[Selection]):
    TITLE = "MATCH sweep"
    CSS_PATH = "browser.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("w,enter", "open('worst')", "open worst", key_display="w"),
        Binding("m", "open('median')", "median"),
        Binding("b", "open('best')", "best"),
        Binding("s", "sort", "sort"),
        Binding("c", "chart", "chart"),
        Binding("q", "quit", "quit"),
    ]

    def __init__(
        self,
        report: SweepReport,
        name: str,
        settings: CellSettings,
        last: Selection,
        problem: str = "",
    ) -> None:
        super().__init__()
        self.report, self.settings, self.problem = report, settings, problem
        self.heading = Text.assemble((f" MATCH {shown(name)}", "bold"), f" · {report.headline}")
        self.table = CellTable(report, last.cell, last.order)
        self.detail, self.chart = Static(), Static()

    def compose(self) -> ComposeResult:
        yield Static(self.heading, id="heading")
        yield self.table
        with Horizontal():
            yield VerticalScroll(self.detail, id="detail")
            yield VerticalScroll(self.chart, id="chart")
        yield Footer()

    async def on_event(self, event: events.Event) -> None:
        """A key is dealt with here and now, since routing would let a later one overtake it."""
        if not isinstance(event, events.Key):
            await super().on_event(event)
        elif self.return_code is None and (bound := self.active_bindings.get(event.key)):
            await self.run_action(bound.binding.action, bound.node)

    def on_mount(self) -> None:
        self.screen.set_class(self.report.has_charts, "-charted")
        if self.problem:
            self._complain(self.problem)

    def on_cell_table_moved(self) -> None:
        cell, report = self.table.cell, self.report
        title = Text(f"Cell {cell.number}: {shown(report.plan.name(cell))}")
        panel = self.query_one("#detail")
        panel.border_title = title
        finished = report.summary.finished.get(cell.number)
        panel.border_subtitle = named("IQM", finished.team.iqm) if finished else ""
        self.detail.update(Detail(report, cell, panel.size.height))
        charts = [Drawn(chart) for chart in report.charts_around(cell)]
        self.chart.update(Group(*charts))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "chart" or self.report.has_charts

    def action_sort(self) -> None:
        self.table.sort((self.table.order + 1) % len(ORDERS))

    def action_chart(self) -> None:
        self.screen.toggle_class("-chart")

    def action_open(self, rank: str) -> None:
        cell = self.table.cell
        selection = Selection(cell.number, self.table.order, rank)

        def answered(agreed: bool | None) -> None:
            if agreed:
                self.settings.trust(cell)
                self.exit(selection)

        try:
            if cell.number not in self.report.summary.finished:
                self._complain(f"Cell {cell.number} has no result, so no episode to open")
            elif self.settings.trusts(cell):
                self.exit(selection)
            else:
                self.push_screen(Consent(self.settings.of(cell)), answered)
        except UserError as error:
            self._complain(str(error))

    def _complain(self, problem: str) -> None:
        self.notify(printable(problem), severity="error", timeout=20, markup=False)
