"""Charts as figures for a paper, through matplotlib, which is the extra `plots`."""

from collections.abc import Iterable
from functools import partial
from importlib.util import find_spec
from itertools import cycle
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.tables import shown
from match_tui.files import Outputs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLOTS_HINT = "Figures need matplotlib: pip install matplotlib"
FORMATS = ("png", "pdf")
STYLE = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}
DASHES = ("solid", "dashed", "dotted", "dashdot")
LETTERS_ACROSS = 50


def can_plot() -> bool:
    return find_spec("matplotlib") is not None


def save_figure(outputs: Outputs, chart: Chart, names: Iterable[str]) -> None:
    """The suffix of each name gives its format."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context([STYLE, "tableau-colorblind10"]):
        figure = Figure((7, max(4.2, 1 + len(chart.points) / 4 * (chart.kind == "bars"))), dpi=150)
        draw = {"lines": _lines, "bars": _bars, "heat map": _heat_map}[chart.kind]
        draw(figure.add_subplot(title=fill(shown(chart.title), LETTERS_ACROSS)), chart)
        for name in names:
            with outputs.writing(name) as draft:
                figure.savefig(draft, bbox_inches="tight", metadata={"CreationDate": None})


def _lines(axes: Axes, chart: Chart) -> None:
    lines = []
    for points, dashes in zip(chart.groups.values(), cycle(DASHES)):
        y, low, high = np.array([each.numbers for each in points.values()], float).T
        x, few = list(points), len(points) <= 20
        lines += axes.plot(x, y, linestyle=dashes, marker="o" * few)
        band = axes.vlines if few else partial(axes.fill_between, lw=0)
        band(x, low, high, color=lines[-1].get_color(), alpha=0.5 if few else 0.2)
    axes.locator_params("x", integer=all(isinstance(x, int) for x in chart.labels))
    axes.set(xlabel=shown(chart.columns[1]), ylabel=shown(chart.columns[2]))
    axes.set_ylim(_padded(*chart.scale))
    axes.legend(lines, map(shown, chart.groups), frameon=False)


def _bars(axes: Axes, chart: Chart) -> None:
    """Groups are set apart, and named at their first bar. A label has one colour in all."""
    names: dict[float, str] = {}  # by height
    for gaps, (group, bars) in enumerate(chart.groups.items()):
        for index, (label, estimate) in enumerate(bars.items()):
            row = len(names) + gaps / 2
            axes.barh(row, estimate.value, color=f"C{chart.labels.index(label)}")
            if estimate.ci95:
                axes.plot(estimate.ci95, (row, row), color="black", marker="|")
            names[row] = shown(f"{group}:   {label}" if group and not index else label)
    axes.set_yticks(list(names), names.values())
    axes.axvline(0, color="black", lw=0.8)
    axes.set(xlabel=shown(chart.columns[2]), xlim=_padded(*chart.scale), ymargin=0.02)
    axes.invert_yaxis()


def _heat_map(axes: Axes, chart: Chart) -> None:
    rows, columns, texts, (low, high) = list(chart.groups), chart.labels, chart.texts(), chart.scale
    values = np.array([[each.value for each in row.values()] for row in chart.groups.values()])
    image = axes.imshow(values, "Blues", aspect="auto", interpolation="none", vmin=low, vmax=high)
    axes.figure.colorbar(image, label=shown(chart.columns[2]))
    for y, x in np.argwhere(np.isfinite(values)).tolist():
        colour = "white" if values[y, x] > low + 0.6 * (high - low) else "black"
        axes.text(x, y, texts[rows[y], columns[x]], color=colour, ha="center", va="center")
    slant = 30 if max(map(len, columns)) * len(columns) > LETTERS_ACROSS else 0
    align = "right" if slant else "center"
    axes.set_xticks(range(len(columns)), map(shown, columns), rotation=slant, ha=align)
    axes.set_yticks(range(len(rows)), map(shown, rows))
    axes.set(xlabel=shown(chart.columns[1]), ylabel=shown(chart.columns[0]))


def _padded(low: float, high: float) -> tuple[float, float]:
    return low - (high - low) / 25, high + (high - low) / 25
