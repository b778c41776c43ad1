"""One cell: how its episodes are spread, the three that can be opened, and how it compares."""

from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.tables import alike, shown, with_interval
from match_tui.experiments.sweep.folder import Cell
from match_tui.experiments.sweep.report import SweepReport
from match_tui.experiments.sweep.summary import Spread
from match_tui.plot import histogram
from match_tui.text import printable

TEXT_ROWS = 6  # the episodes and two differences; the histogram has the rest


@dataclass(frozen=True)
class Detail:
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
