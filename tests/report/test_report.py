import csv
import io
from math import inf, nan

import pytest
from rich.console import Console

from match_tui.experiments.report.charts import Bar, Bars, HeatMap, Lines, Series
from match_tui.experiments.report.figures import save_figure
from match_tui.experiments.report.tables import Table, alike, markdown, write_csv
from match_tui.experiments.report.terminal import Drawn

NASTY = "[red]$\\frac{$\x1b[2J"
CHARTS = [
    Lines(
        NASTY, NASTY, NASTY, [Series(NASTY, [1, 2], [3, 5], [2, 4], [4, 6]), Series("b", [1], [3])]
    ),
    Bars(NASTY, NASTY, [Bar(NASTY, -2, (-3, -1), NASTY), Bar("b", 0)]),
    HeatMap(NASTY, NASTY, NASTY, [NASTY, "b"], ["c", NASTY], [[1, None], [nan, -4]]),
]


@pytest.fixture(autouse=True)
def utf8_locale(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")


def drawn(item, width=40, encoding="utf-8"):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    Console(file=file, width=width).print(Drawn(item))
    file.seek(0)
    return [line.rstrip() for line in file]


def test_points_land_where_their_values_say():
    lines = drawn(Lines("", "x", "y", [Series("up", [0, 5, 10], [0, 10, 5])]), width=18)
    marks = [(row - 1, line.index("●") - 7) for row, line in enumerate(lines[:12]) if "●" in line]
    assert marks == [(0, 5), (5, 10), (10, 0)]
    assert [lines[row][:5].strip() for row in (1, 6, 11)] == ["10.00", "5.00", "0.00"]


def test_the_c_locale_gets_ascii_with_a_different_mark_for_each_series(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    lines = drawn(Lines("", "", "", [Series("s", [0, 1], [n, n]) for n in range(8)]), width=80)
    assert "".join(lines).isascii()
    assert len(set(lines[-1].split()[::2])) == 8


def test_a_point_never_hides_another():
    twins = [Series(name, [0, 1], [0, 1]) for name in "ab"]
    canvas = "".join(drawn(Lines("", "", "", twins))[:-1])
    assert (canvas.count("●"), canvas.count("○")) == (2, 2)


def test_numbers_that_are_read_together_share_their_decimals():
    assert alike(-0.006, 214.63) == ["0.0", "214.6"]
    assert alike(7.741, 0.074, 15.41) == ["7.74", "0.07", "15.41"]
    assert alike(0.09436, nan) == ["0.0944", "nan"]
    assert alike(2e-9, 0.0) == ["2.00e-09", "0.00"]


def test_bars_grow_from_zero_in_both_directions():
    chart = Bars("", "score", [Bar("a", -4), Bar("b", 2, (1, 6))])
    assert drawn(chart, width=20) == ["score", " a -4.00 ████│", " b  2.00     │██────"]


def test_a_heat_map_shades_by_value_and_wraps_to_the_width():
    chart = HeatMap("", "r", "c", ["a"], ["x", "y", "z"], [[0.0, None, 8.0]])
    assert [line.split() for line in drawn(chart, width=20)[1:]] == [
        ["x", "y"],
        ["a", "0.00", "-"],
        ["z"],
        ["a", "██", "8.00"],
    ]


@pytest.mark.parametrize("item", [*CHARTS, Table(NASTY, [NASTY, "n"], [[NASTY, 1.5], [None, 2]])])
def test_labels_stay_text_at_any_width_and_encoding(item):
    text = "\n".join(drawn(item, 120, "ascii"))
    assert "[red]$\\frac{$\\x1b[2J" in text
    assert "?" not in text
    for width in 1, 10, 30:
        assert max(map(len, drawn(item, width))) <= width


@pytest.mark.parametrize(
    "chart",
    [
        Lines("empty", "", "", []),
        Lines("empty", "", "", [Series("gaps", [1, 2, 3], [1, nan, inf])]),
        Bars("empty", "", []),
        Bars("empty", "", [Bar("gap", nan)]),
        HeatMap("empty", "", "", ["a"], ["b"], [[None]]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_chart_with_nothing_to_show_still_draws(chart):
    assert drawn(chart)[0] == "empty"


@pytest.mark.parametrize("chart", CHARTS)
def test_a_figure_takes_any_label(chart, tmp_path):
    save_figure(chart, tmp_path / "chart.svg")
    assert "frac{$" in (tmp_path / "chart.svg").read_text()


def test_only_long_text_folds_in_a_narrow_table():
    table = Table("", ["team", "method", "prior_strength"], [["x" * 60, "thompson", 1]])
    lines = drawn(table, width=28)
    assert lines[3].split()[1:] == ["thompson", "1"]
    assert "".join(lines).count("x") == 60


def test_csv_keeps_numbers_whole_and_text_from_being_a_formula(tmp_path):
    cells = ["=1+1", " @a", "-2+3", "\t=1", "-9.3", -1 / 3, None, 'a,"b"']
    write_csv(tmp_path / "t.csv", ["+name"], [cells])
    with (tmp_path / "t.csv").open() as file:
        assert list(csv.reader(file)) == [
            ["'+name"],
            ["'=1+1", "' @a", "'-2+3", "\\t=1", "-9.3", repr(-1 / 3), "", 'a,"b"'],
        ]


def test_markdown_escapes_text_and_aligns_numbers():
    table = Table("", ["name", "score"], [["a|<b>\n*", -0.5]])
    assert markdown(table) == "| name | score |\n| --- | --: |\n| a\\|\\<b\\>\\\\n\\* | -0.500 |\n"
