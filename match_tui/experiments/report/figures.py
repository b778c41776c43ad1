"""Charts as figures for a paper, through matplotlib, which is the extra `plots`."""

from collections.abc import Iterable
from importlib.util import find_spec
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from match_tui.experiments.report.charts import Bars, Chart, HeatMap, Lines, scale_of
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
MARGIN = 0.04  # of a scale, at each end
LETTERS_ACROSS = 50


def can_plot() -> bool:
    return find_spec("matplotlib") is not None


def save_figure(outputs: Outputs, chart: Chart, names: Iterable[str]) -> None:
    """The suffix of each name gives its format."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context([STYLE, "tableau-colorblind10"]):
        rows = len(chart.bars) if isinstance(chart, Bars) else 0
        figure = Figure((7, max(4.2, 1 + rows / 4)), dpi=150)
        axes = figure.add_subplot(title=shown(chart.title))
        low, high = chart.scale or scale_of(chart)
        limits = low - MARGIN * (high - low), high + MARGIN * (high - low)
        match chart:
            case Lines():
                _lines(axes, chart)
                axes.set_ylim(limits)
            case Bars():
                _bars(axes, chart)
                axes.set_xlim(limits)
            case HeatMap():
                _heat_map(axes, chart, low, high)
        for name in names:
            with outputs.writing(name) as draft:
                figure.savefig(draft, bbox_inches="tight", metadata={"CreationDate": None})


def _lines(axes: "Axes", chart: Lines) -> None:
    lines = []
    for index, points in enumerate(chart.series.values()):
        y, low, high = np.array([each.numbers for each in points.values()], float).T
        x, marker = list(points), "o" if len(points) <= 20 else ""
        lines += axes.plot(x, y, linestyle=DASHES[index % len(DASHES)], marker=marker)
        axes.fill_between(x, low, high, color=lines[-1].get_color(), alpha=0.2, lw=0)
    whole = all(isinstance(x, int) for points in chart.series.values() for x in points)
    axes.locator_params("x", integer=whole)
    axes.set(xlabel=shown(chart.x_label), ylabel=shown(chart.y_label))
    axes.legend(lines, map(shown, chart.series), frameon=False)


def _bars(axes: "Axes", chart: Bars) -> None:
    """A group stands apart, and is named at its first bar."""
    names: dict[float, str] = {}  # by height
    for gaps, (group, bars) in enumerate(groupby(chart.bars, lambda bar: bar[0])):
        for index, (_, label, estimate) in enumerate(bars):
            row = len(names) + gaps / 2
            axes.barh(row, estimate.value, color=f"C{chart.labels.index(label)}")
            if estimate.ci95:
                axes.plot(estimate.ci95, (row, row), color="black", marker="|")
            names[row] = shown(f"{group}:   {label}" if group and not index else label)
    axes.set_yticks(list(names), names.values())
    axes.margins(y=0.02)
    axes.axvline(0, color="black", lw=0.8)
    axes.set_xlabel(shown(chart.value_label))
    axes.invert_yaxis()


def _heat_map(axes: "Axes", chart: HeatMap, low: float, high: float) -> None:
    (rows, columns), texts = chart.axes, chart.texts()
    values = np.array([[chart.values[row, column] for column in columns] for row in rows])
    image = axes.imshow(values, "Blues", aspect="auto", interpolation="none", vmin=low, vmax=high)
    axes.figure.colorbar(image, label=shown(chart.value_label))
    for y, x in np.argwhere(np.isfinite(values)):
        colour = "white" if values[y, x] > low + 0.6 * (high - low) else "black"
        axes.text(x, y, texts[rows[y], columns[x]], color=colour, ha="center", va="center")
    slant = 30 if max(map(len, columns)) * len(columns) > LETTERS_ACROSS else 0
    align = "right" if slant else "center"
    axes.set_xticks(range(len(columns)), map(shown, columns), rotation=slant, ha=align)
    axes.set_yticks(range(len(rows)), map(shown, rows))
    axes.set(xlabel=shown(chart.column_label), ylabel=shown(chart.row_label))
