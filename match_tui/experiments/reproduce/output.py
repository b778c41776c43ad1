"""A report on the terminal, and as files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from rich.console import Console
from rich.text import Text

from match_tui.experiments.report.charts import Bars, Chart, HeatMap, Lines
from match_tui.experiments.report.figures import can_plot, save_figure
from match_tui.experiments.report.tables import (
    Cell,
    Table,
    escaped,
    markdown,
    with_interval,
    write_csv,
)
from match_tui.experiments.report.terminal import Drawn
from match_tui.experiments.reproduce.findings import Claim, Report
from match_tui.files import replacing

RULE = (
    "Two numbers agree if chance, at the 95% level in our trials and in the paper's, and its"
    " rounding can explain the gap. About one true agreement in twenty fails that test."
)


def show(console: Console, report: Report) -> None:
    console.print(Drawn(Text(report.title, "bold reverse")), "")
    claims = [_claims_table(report.claims)] if report.claims else []
    for item in (*report.charts, *claims, *report.tables, *map(Text, report.notes)):
        console.print(Drawn(item), "")


def summary(reports: Mapping[str, Report]) -> Table:
    rows = [
        (name, report.title, sum(claim.agrees for claim in report.claims), len(report.claims))
        for name, report in reports.items()
    ]
    return Table("Summary", ("experiment", "what", "agree", "of"), rows)


def save(folder: Path, name: str, report: Report) -> None:
    """NAME.md has it all. The numbers are in CSV files too, in full, and the charts in PNG."""
    page = [f"# {escaped(report.title)}\n"]
    if report.claims:
        rows = [
            (claim.what, claim.paper, claim.ours.mean, *claim.ours.interval, _verdict(claim))
            for claim in report.claims
        ]
        write_csv(folder / f"{name}.csv", ("what", "paper", "ours", "low", "high", "agrees"), rows)
        page += [markdown(_claims_table(report.claims)), RULE + "\n"]
    for number, table in enumerate(report.tables, 1):
        write_csv(folder / f"{name}-table{number}.csv", table.columns, table.rows)
        page += [f"## {escaped(table.title)}\n", markdown(table)]
    for number, chart in enumerate(report.charts, 1):
        stem = f"{name}-chart{number}"
        write_csv(folder / f"{stem}.csv", *_numbers(chart))
        if can_plot():
            source = report.title.partition(":")[0]  # a figure is often seen without its page
            save_figure(replace(chart, title=f"{source}: {chart.title}"), folder / f"{stem}.png")
            page.append(f"![{escaped(chart.title)}]({stem}.png)\n")
    page += [escaped(note) + "\n" for note in report.notes]
    with replacing(folder / f"{name}.md") as draft:
        draft.write_text("\n".join(page), encoding="utf-8")


def _claims_table(claims: Sequence[Claim]) -> Table:
    rows = []
    for claim in claims:
        ours = claim.ours
        cells = with_interval(ours.mean, ours.interval) if ours.margin else (ours.mean, "exact")
        rows.append((claim.what, claim.paper, *cells, _verdict(claim)))
    return Table("", ("what", "paper", "ours", "95% interval", "agrees"), rows)


def _verdict(claim: Claim) -> str:
    return "yes" if claim.agrees else "no"


def _numbers(chart: Chart) -> tuple[Sequence[str], Sequence[Sequence[Cell]]]:
    """The columns and rows of all that a chart draws."""
    match chart:
        case Lines():
            return ("series", chart.x_label, chart.y_label, "low", "high"), [
                (series.label, *point)
                for series in chart.series
                for point in zip_longest(series.x, series.y, series.low, series.high)
            ]
        case Bars():
            return ("group", "label", chart.value_label, "low", "high"), [
                (bar.group, bar.label, bar.value, *(bar.interval or (None, None)))
                for bar in chart.bars
            ]
        case HeatMap():
            return (chart.row_label, chart.column_label, "value"), [
                (row, column, value)
                for row, values in zip(chart.rows, chart.values, strict=True)
                for column, value in zip(chart.columns, values, strict=True)
            ]
