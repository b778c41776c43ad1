import io
from dataclasses import replace
from math import inf, nan

import pytest
from rich.console import Console

from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.charts import Bars, HeatMap, Lines
from match_tui.experiments.report.page import markdown, save_page
from match_tui.experiments.report.tables import Missing, Table, alike
from match_tui.experiments.report.terminal import Drawn
from match_tui.files import Outputs

NASTY = "[red]$\\frac{$\x1b[2J"
CHARTS = [
    Lines(NASTY, NASTY, NASTY, {NASTY: {1: Estimate(3.0, (2.0, 4.0))}, "b": {2: Estimate(3.0)}}),
    Bars(NASTY, NASTY, [(NASTY, NASTY, Estimate(-2.0, (-3.0, -1.0))), ("", "b", Estimate(0.0))]),
    HeatMap(*[NASTY] * 4, {(NASTY, "c"): 1.0, ("b", "c"): nan}),
]


def lines_of(*series):
    points = ({x: Estimate(float(y)) for x, y in enumerate(each)} for each in series)
    return Lines("", "x", "y", dict(zip("abcdefgh", points, strict=False)))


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
    chart = Bars("", "score", [("", "a", Estimate(-4.0)), ("", "b", Estimate(2.0, (1.0, 6.0)))])
    assert drawn(chart, width=20) == ["score", " a -4.00 ████│", " b  2.00     │██────"]


def test_a_heat_map_shades_on_its_scale_and_wraps_to_the_width():
    chart = HeatMap("", "r", "c", "", {("a", "x"): 0.0, ("a", "y"): nan, ("a", "z"): 8.0}, (0, 16))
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
        Lines("empty", "", "", {}),
        Lines("empty", "", "", {"gaps": dict(enumerate(map(Estimate, [1.0, nan, inf])))}),
        Bars("empty", "", []),
        Bars("empty", "", [("", "gap", Estimate(nan))]),
        HeatMap("empty", "", "", "", {("a", "b"): nan}),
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
    charts = dict(zip("abc", [*CHARTS[:2], replace(CHARTS[2], scale=(-5, 7))], strict=True))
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
