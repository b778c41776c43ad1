import io
from math import inf, nan

import pytest
from rich.console import Console

from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Chart
from match_tui.experiments.report.page import markdown, save_page
from match_tui.experiments.report.tables import Missing, Table, alike
from match_tui.experiments.report.terminal import Drawn
from match_tui.files import Outputs

NASTY = "[red]$\\frac{$\x1b[2J"


def chart_of(kind, points, name="", scale=None):
    points = [(a, b, Estimate(float(value), *rest)) for a, b, value, *rest in points]
    return Chart(kind, name, (name,) * 3 if name else ("s", "x", "y"), points, scale)


def lines_of(*series):
    return chart_of(
        "lines", [("abcdefgh"[n], *p) for n, ys in enumerate(series) for p in enumerate(ys)]
    )


CHARTS = [
    chart_of("lines", [(NASTY, 1, 3, (2.0, 4.0)), ("b", 2, 3)], NASTY),
    chart_of("bars", [(NASTY, NASTY, -2, (-3.0, -1.0)), ("", "b", 0)], NASTY),
    chart_of("heat map", [(NASTY, "c", 1), ("b", "c", nan)], NASTY, (-5, 7)),
]


@pytest.fixture(autouse=True)
def utf8_locale(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


def drawn(item, width=40, encoding="utf-8"):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    Console(file=file, width=width).print(Drawn(item), crop=False)
    file.seek(0)
    return [line.rstrip() for line in file]


def test_curves_have_ticks_ends_and_a_key():
    lines = drawn(lines_of([0, 10, 5]), width=38)
    marks = [(row - 1, line.index("●") - 7) for row, line in enumerate(lines[:12]) if "●" in line]
    assert marks == [(0, 15), (5, 30), (10, 0)]
    assert [lines[row][:5].strip() for row in (1, 6, 11)] == ["10.00", "5.00", "0.00"]
    assert [line.split() for line in lines[-2:]] == [["0", "x", "2"], ["●", "a"]]


def test_the_c_locale_gets_ascii_with_a_different_mark_for_each_series(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    lines = drawn(lines_of(*([n, n] for n in range(8))), width=80)
    assert "".join(lines).isascii()
    assert len(set(lines[-1].split()[::2])) == 8


def test_numbers_that_are_read_together_share_their_decimals():
    assert alike(-0.006, 214.63) == ["0.0", "214.6"]
    assert alike(7.741, 0.074, 15.41) == ["7.74", "0.07", "15.41"]
    assert alike(0.09436, nan) == ["0.0944", "nan"]
    assert alike(2e-9, 0.0) == ["2.00e-09", "0.00"]


def test_bars_grow_from_zero_in_both_directions():
    chart = chart_of("bars", [("", "a", -4), ("", "b", 2, (1, 6))])
    assert drawn(chart, width=20) == ["y", " a -4.00 ████│", " b  2.00     │██────"]


def test_a_heat_map_shades_on_its_scale_and_wraps_to_the_width():
    chart = chart_of("heat map", [("a", "x", 0), ("a", "y", nan), ("a", "z", 8)], scale=(0, 16))
    rows = [line.split() for line in drawn(chart, width=20) if line.startswith("a")]
    assert rows == [["a", "0.00", "-"], ["a", "▒▒", "8.00"]]


@pytest.mark.parametrize("item", [*CHARTS, Table(NASTY, [NASTY, "n"], [[NASTY, 1.5], [None, 2]])])
def test_labels_stay_text_at_any_width_and_encoding(item):
    text = "\n".join(drawn(item, 120, "ascii"))
    assert "[red]$\\frac{$\\x1b[2J" in text
    assert "?" not in text
    for width in 30, 50:
        assert max(map(len, drawn(item, width))) <= width


@pytest.mark.parametrize(
    "chart",
    [
        chart_of("lines", [], "empty"),
        chart_of("lines", [("gaps", 0, 1), ("gaps", 1, nan), ("gaps", 2, inf)], "empty"),
        chart_of("bars", [], "empty"),
        chart_of("bars", [("", "gap", nan)], "empty"),
        chart_of("heat map", [("a", "b", nan)], "empty"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_chart_with_nothing_to_show_still_draws(chart):
    assert drawn(chart)[0] == "empty"


def test_figures_take_any_label_and_a_heat_map_has_a_colour_bar_of_its_scale(tmp_path, monkeypatch):
    from matplotlib.figure import Figure

    saved = []
    monkeypatch.setattr(
        Figure,
        "draw",
        lambda self, *rest, draw=Figure.draw: (saved.append(self), draw(self, *rest)),
    )
    charts = dict(zip("abc", CHARTS, strict=True))
    save_page(Outputs(tmp_path), "page.md", NASTY, [], charts)
    assert {path.name for path in tmp_path.glob("?.*")} == {
        f"{a}.{b}" for a in "abc" for b in ("png", "pdf")
    }
    assert "frac{$" in saved[-1].axes[0].get_title()
    assert saved[-1].axes[1].get_ylim() == (-5, 7)


def test_only_long_text_folds_in_a_narrow_table():
    table = Table("", ["team", "method", "prior_strength"], [["x" * 60, "thompson", 1]], labels=2)
    lines = drawn(table, width=32)
    assert lines[3].split()[1:] == ["thompson", "1"]
    assert "".join(lines).count("x") == 60


@pytest.mark.parametrize("width", [5, 30, 45, 80])
def test_a_split_table_keeps_each_estimate_beside_its_interval_and_its_labels(width):
    row = ["name", Estimate(1.0, (0.5, 2.0)), Estimate(3.0, (2.5, 4.0)), 12345678]
    lines = drawn(Table("", ["a", "b", "c", "d"], [row]), width)
    rows = "\n".join(" ".join(line.split()) for line in lines if line.startswith("name"))
    assert all(text in rows for text in ("1.00 0.50 to 2.00", "3.00 2.50 to 4.00", "12345678"))
    assert max(map(len, lines)) <= max(width, 24)


def test_one_table_as_markdown_and_as_csv():
    rows = [["a|<b>\n*", Estimate(-0.5, (-1.0, 0.25))], ["c", 2.0], ["d", Missing("failed")]]
    table = Table("", ["name", "score"], rows)
    assert next(markdown(table)).splitlines() == [
        "| name | score | 95% interval |",
        "| --- | --: | --: |",
        "| a\\|\\<b\\>\\\\n\\* | -0.50 | -1.00 to 0.25 |",
        "| c | 2.00 | exact |",
        "| d |  | failed |",
    ]
    assert table.tidy() == (
        ["name", "score", "low", "high"],
        [["a|<b>\n*", -0.5, -1, 0.25], ["c", 2, 2, 2], ["d", None, None, None]],
    )
