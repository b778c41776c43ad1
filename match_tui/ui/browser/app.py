"""Shows a sweep's cells, and opens the episode that the user picks in the debugger."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from msgspec import json, structs
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.table import Table
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, Static

from match_tui.core.errors import UserError
from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.tables import alike, shown, with_interval
from match_tui.experiments.report.terminal import Drawn
from match_tui.experiments.sweep.episodes import CellSettings, replay
from match_tui.experiments.sweep.folder import Cell
from match_tui.experiments.sweep.report import SweepReport
from match_tui.experiments.sweep.summary import Spread
from match_tui.plot import histogram
from match_tui.scenarios.base import Settings
from match_tui.text import printable
from match_tui.ui.browser.table import ORDERS, CellTable
from match_tui.ui.launch import ScreenOptions, open_screen
from match_tui.ui.terminal.app import TerminalApp
from match_tui.ui.terminal.device import Terminal

TEXT_ROWS = 6  # the episodes and two differences; the histogram has the rest
WARNING = (
    "To play this episode again, match-tui must import and load what the folder names below. "
    "That can run any code, so say yes only if you trust the folder. "
    "With --sweep FILE.toml, the cells of your own sweep file open without this question.\n"
)


class Selection(NamedTuple):
    """An episode of a cell. The table's order is kept for when the user comes back."""

    cell: int = 1
    order: int = 0
    rank: str = "worst"


def browse(report: SweepReport, folder: Path, settings: CellSettings, ascii: bool = False) -> None:
    last, problem = Selection(), ""
    while True:
        with Terminal(ascii) as terminal:
            selection = Browser(report, str(folder), settings, last, problem).show(terminal)
        if selection is None:
            return
        last, problem = selection, ""
        try:
            _debug(report, settings, selection, ascii)
        except UserError as error:
            problem = str(error)
        except KeyboardInterrupt:
            pass


def _debug(report: SweepReport, settings: CellSettings, selection: Selection, ascii: bool) -> None:
    cell = report.cell(selection.cell)
    counted = report.summary.finished[cell.number].spread.episodes[selection.rank]
    name = f"{selection.rank} episode of cell {cell.number}"
    print(f"Playing the {name} again, to check its score ...", file=sys.stderr)
    played, scenario = replay(report.plan, cell, settings.of(cell), counted)
    note = f"The {name}, which ends with a score of {shown(counted.team)}. q goes back."
    options = ScreenOptions(paused=True, ascii=ascii, note=note)
    open_screen(played, scenario, counted.opening, options=options)


class Browser(TerminalApp[Selection]):
    """The app ends with the episode that the user picked, if there is one."""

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
        """Handle each key at once, since Textual's routing would let a later key overtake it."""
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
                self._complain(f"Cell {cell.number} has no result, so it has no episode to open")
            elif self.settings.trusts(cell):
                self.exit(selection)
            else:
                self.push_screen(Consent(self.settings.of(cell)), answered)
        except UserError as error:
            self._complain(str(error))

    def _complain(self, problem: str) -> None:
        self.notify(printable(problem), severity="error", timeout=20, markup=False)


class Consent(ModalScreen[bool]):
    """Asks before a folder's settings may run code."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "yes, run it"),
        Binding("n,escape,q", "dismiss(False)", "no", key_display="n"),
    ]

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings

    def compose(self) -> ComposeResult:
        with VerticalScroll() as box:
            box.border_title = "Run this code?"
            yield Static(Text(WARNING))
            yield Static(Text("\n".join(_given(self.settings)), "bold"))
        yield Footer()


def _given(settings: Settings) -> Iterator[str]:
    for field in structs.fields(settings):
        value = getattr(settings, field.name)
        if value != field.default and value != {}:
            yield shown(f"{field.name} = {json.encode(value).decode()}")


@dataclass(frozen=True)
class Detail:
    """One cell: a histogram of its episodes, the three that can be opened, and its differences."""

    report: SweepReport
    cell: Cell
    height: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        report, number = self.report, self.cell.number
        if not (finished := report.summary.finished.get(number)):
            failure = report.summary.missing.get(number)
            yield Text(printable(f"Failed: {failure}") if failure else "Not finished yet.")
            return
        yield from _histogram(finished.spread, options.max_width, max(self.height - TEXT_ROWS, 1))
        yield self._episodes(finished.spread)
        for difference in report.summary.differences:
            if difference.cell == number:
                yield named(report.versus(difference), difference.team.mean)

    def _episodes(self, spread: Spread) -> Table:
        table = Table(box=None, pad_edge=False, header_style="dim")
        table.add_column()
        for heading in ("team", "seed", "trial", "shot"):
            table.add_column(heading, justify="right")
        table.add_column("each agent", overflow="fold")
        for rank, counted in spread.episodes.items():
            table.add_row(
                Text.assemble((rank[0], "bold underline"), rank[1:]),
                Text(shown(counted.team), "bold"),
                *map(str, (counted.seed, counted.trial + 1, counted.opening.episode + 1)),
                "  ".join(alike(*counted.scores)),
            )
        return table


def named(name: str, estimate: Estimate) -> Text:
    value, interval = with_interval(estimate)
    return Text.assemble(f"{shown(name)}: ", (value, "bold"), f" ({interval})")


def _histogram(spread: Spread, width: int, rows: int) -> RenderResult:
    low, high = (shown(spread.episodes[rank].team) for rank in ("worst", "best"))
    *upper, base = histogram(spread.histogram, width - len(low + high) - 2, rows, ascii=False)
    for left, bars, right in [*((" " * len(low), row, "") for row in upper), (low, base, high)]:
        yield Text.assemble(f"{left} ", (bars, "cyan"), f" {right}", no_wrap=True)
