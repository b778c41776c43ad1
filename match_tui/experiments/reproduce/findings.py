"""What an experiment reports, and the one rule that says whether it agrees with the paper."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from math import hypot, sqrt

from match_tui.core.arrays import Array
from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.page import save_page
from match_tui.experiments.report.tables import Table
from match_tui.files import Outputs

RULE = (
    "Two numbers agree if chance, at the 95% level in our trials and in the paper's, and its"
    " rounding can explain the gap. About one true agreement in twenty fails that test."
)


@dataclass(frozen=True)
class Claim:
    what: str
    paper: str  # as it is printed there
    ours: Estimate | float  # a float is exact
    agrees: bool


def compare(what: str, paper: str, trials: Array | float, paper_trials: int = 0) -> Claim:
    """They agree if chance, at the 95% level, and the paper's rounding can explain the gap.

    The paper's number is a mean too: its trials are taken to vary as much as ours do. Without
    `paper_trials` it is taken as exact.
    """
    rounding = 0.5 * 10.0 ** int(Decimal(paper).as_tuple().exponent)
    if isinstance(trials, float):
        return Claim(what, paper, trials, abs(trials - float(paper)) <= rounding)
    ours = Estimate.of(trials)
    below, above = (abs(end - ours.value) for end in ours.ci95 or [ours.value] * 2)
    theirs = min(below, above) * sqrt(len(trials) / paper_trials) if paper_trials else 0.0
    gap = float(paper) - ours.value
    return Claim(
        what, paper, ours, abs(gap) <= hypot(above if gap > 0 else below, theirs) + rounding
    )


def positive(what: str, trials: Array) -> Claim:
    """For a claim that the paper makes in words: it holds if the whole interval is above 0."""
    ours = Estimate.of(trials)
    return Claim(what, "> 0", ours, ours.ci95 is not None and ours.ci95[0] > 0)


@dataclass(frozen=True)
class Findings:
    title: str
    claims: Sequence[Claim] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    notes: Sequence[str] = ()  # how it was measured, and why it differs

    @property
    def verdicts(self) -> list[Table]:
        rows = [(c.what, c.paper, c.ours, "yes" if c.agrees else "no") for c in self.claims]
        return [Table("", ("what", "paper", "ours", "agrees"), rows)] if rows else []

    def save(self, outputs: Outputs, name: str) -> None:
        """NAME.md has it all. The numbers are in CSV files too, in full."""
        source = self.title.partition(":")[0]  # a figure is often seen without its page
        charts = {
            f"{name}-chart{number}": replace(chart, title=f"{source}: {chart.title}")
            for number, chart in enumerate(self.charts, 1)
        }
        for stem, table in (
            *((name, table) for table in self.verdicts),
            *((f"{name}-table{number}", table) for number, table in enumerate(self.tables, 1)),
            *((stem, chart.table()) for stem, chart in charts.items()),
        ):
            outputs.write_csv(f"{stem}.csv", *table.tidy())
        rule = [RULE] if self.claims else []
        parts: list[Table | str] = [*self.verdicts, *rule, *self.tables, *self.notes]
        save_page(outputs, f"{name}.md", self.title, parts, charts)


def claim_files(outputs: Outputs, names: Sequence[str]) -> None:
    """Make sure that `Findings.save` will succeed, however many tables and charts there are."""
    ours = re.compile(rf"({'|'.join(names)})(\.md|(-table\d+)?\.csv|-chart\d+\.(csv|png|pdf))")
    outputs.claim(*filter(ours.fullmatch, (path.name for path in outputs.folder.glob("*"))))
