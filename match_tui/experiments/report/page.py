"""Tables, paragraphs and figures as a page of Markdown, in which users' text stays text."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.figures import FORMATS, can_plot, save_figure
from match_tui.experiments.report.tables import Table, shown
from match_tui.files import Outputs
from match_tui.progress import Progress, no_progress


def save_page(
    outputs: Outputs,
    name: str,
    title: str,
    parts: Iterable[Table | str],
    charts: Mapping[str, Chart],
    progress: Progress = no_progress,
    wanted: Callable[[str], bool] = lambda name: True,
) -> None:
    """Write the page `name`, and a figure for each chart under its key and a format's suffix."""
    blocks = [f"# {_escaped(title)}", *(block for part in parts for block in markdown(part))]
    with progress("Drawing figures", len(charts)) as advance:
        for stem, chart in charts.items() if can_plot() else ():
            if names := list(filter(wanted, (f"{stem}.{suffix}" for suffix in FORMATS))):
                save_figure(outputs, chart, names)
            blocks.append(f"![{_escaped(chart.title)}]({stem}.png)")
            advance(1)
    if wanted(name):
        outputs.write(name, ("\n\n".join(blocks) + "\n").encode())


def as_html(*parts: Table | str) -> str:
    """How a notebook shows these."""
    from markdown_it import MarkdownIt

    page = "\n\n".join(block for part in parts for block in markdown(part))
    return MarkdownIt(options_update={"html": False}).enable("table").render(page)


def markdown(part: Table | str) -> Iterator[str]:
    if isinstance(part, str):
        yield _escaped(part)
        return
    if part.title:
        yield f"## {_escaped(part.title)}"
    table = part.printed()
    rules = ["--:" if table.is_numeric(column) else "---" for column in range(len(table.columns))]
    head, *body = ([_escaped(str(text)) for text in row] for row in (table.columns, *table.rows))
    yield "\n".join(f"| {' | '.join(row)} |" for row in (head, rules, *body))
    yield from part.notes


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~&$])", r"\\\1", shown(text))
