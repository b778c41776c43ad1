"""Charts as image files, through matplotlib, which is the extra `plots`."""

from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from match_tui.experiments.report.charts import Bars, Chart, HeatMap, Lines
from match_tui.experiments.report.tables import shown
from match_tui.files import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLOTS_HINT = "Figures need matplotlib: pip install matplotlib"
STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
DASHES = ("solid", "dashed", "dotted", "dashdot")
MAX_INCHES = 40
LETTERS_ACROSS = 50


def can_plot() -> bool:
    return find_spec("matplotlib") is not None


def save_figure(chart: Chart, path: Path) -> None:
    """The suffix of `path` gives the format."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(STYLE):
        rows = len(chart.bars) if isinstance(chart, Bars) else 0
        figure = Figure((7, min(max(4.2, 1 + rows / 4), MAX_INCHES)), dpi=150)
        axes = figure.add_subplot(title=shown(chart.title))
        match chart:
            case Lines():
                _lines(axes, chart)
            case Bars():
                _bars(axes, chart)
            case HeatMap():
                _heat_map(axes, chart)
        with replacing(path) as draft:
            figure.savefig(draft, bbox_inches="tight")


def _lines(axes: "Axes", chart: Lines) -> None:
    lines = []
    for index, series in enumerate(chart.series):
        marker = "o" if len(series.x) <= 20 else ""
        lines += axes.plot(series.x, series.y, linestyle=DASHES[index % len(DASHES)], marker=marker)
        if len(series.low):
            colour = lines[-1].get_color()
            axes.fill_between(series.x, series.low, series.high, color=colour, alpha=0.2, lw=0)
    whole = all(isinstance(x, int) for series in chart.series for x in series.x)
    axes.locator_params("x", integer=whole)
    axes.set(xlabel=shown(chart.x_label), ylabel=shown(chart.y_label))
    axes.legend(lines, [shown(series.label) for series in chart.series], frameon=False)


def _bars(axes: "Axes", chart: Bars) -> None:
    """A group stands apart, and is named at its first bar."""
    labels = chart.labels
    names: dict[float, str] = {}  # by height
    for gaps, (group, bars) in enumerate(groupby(chart.bars, lambda bar: bar.group)):
        for index, bar in enumerate(bars):
            row = len(names) + gaps / 2
            axes.barh(row, bar.value, color=f"C{labels.index(bar.label)}")
            if bar.interval:
                axes.plot(bar.interval, (row, row), color="black", marker="|")
            names[row] = shown(f"{group}:   {bar.label}" if group and not index else bar.label)
    axes.set_yticks(list(names), names.values())
    axes.margins(y=0.02)
    axes.axvline(0, color="black", lw=0.8)
    axes.set_xlabel(shown(chart.value_label))
    axes.invert_yaxis()


def _heat_map(axes: "Axes", chart: HeatMap) -> None:
    values, texts = np.array(chart.values, float), chart.texts()
    image = axes.imshow(values, cmap="Blues", aspect="auto")
    depth = np.asarray(image.norm(np.ma.masked_invalid(values)))
    for row, column in np.argwhere(np.isfinite(values)):
        colour = "white" if depth[row, column] > 0.6 else "black"
        axes.text(column, row, texts[row][column], color=colour, ha="center", va="center")
    axes.set_xticks(range(len(chart.columns)), map(shown, chart.columns))
    if max(map(len, chart.columns)) * len(chart.columns) > LETTERS_ACROSS:
        for label in axes.get_xticklabels():
            label.set(rotation=30, horizontalalignment="right")
    axes.set_yticks(range(len(chart.rows)), map(shown, chart.rows))
    axes.set(xlabel=shown(chart.column_label), ylabel=shown(chart.row_label))
