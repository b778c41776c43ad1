import subprocess
import sys
from math import inf, nan

import pytest

from match_tui import plot
from match_tui.plot import Curve, Sheet


def drawn(lines, width=12, height=3, ascii=False, x=(0, 10), y=(0, 10)):
    plot.curves(sheet := Sheet(width, height), lines, x, y, ["10", "5", "0"], ascii)
    return [line.plain.rstrip() for line in sheet.lines()]


def test_points_land_where_their_values_say():
    peak = Curve([(0, 0), (5, 10), (7, nan), (10, 5)], "red", mark="o")
    rows = drawn([peak], width=24, ascii=True)
    assert [(row[:3], row.index("o") - 3) for row in rows] == [("10│", 10), (" 5│", 20), (" 0│", 0)]


def test_a_line_has_two_by_four_dots_a_cell():
    assert drawn([Curve([(0, 10), (10, 10)], "")], width=5)[0] == "10│⠉⠉"
    assert [row[3:] for row in drawn([Curve([(0, 0), (0, 10)], "")])] == ["⡇"] * 3


def test_no_mark_or_tip_hides_another():
    marked = "".join(drawn([Curve([(0, 0), (10, 10)], "", mark) for mark in "abc"], width=30))
    assert [marked.count(mark) for mark in "abc"] == [2, 2, 2]
    tipped = drawn([Curve([(0, 0), (10, 10)], "", tip=tip) for tip in "ABC"])
    assert [row[10] for row in tipped] == ["A", "B", "C"]


@pytest.mark.parametrize("size", [0, 1, 4])
def test_any_room_and_any_values_will_do(size):
    odd = [Curve([], "", "o", "A"), Curve([(0, inf), (0, 1e300), (0, nan)], "", "o", "B")]
    rows = drawn(odd, size, size, x=(0, 0), y=plot.round_extent([nan]))
    assert len(rows) == size
    assert all(len(row) <= size for row in rows)


def test_charts_of_one_row():
    assert [plot.bar(share, 4, False) for share in (0, 0.5, 9 / 16, 2)] == [
        "▏",
        "██",
        "██▎",
        "████",
    ]
    assert [plot.thin_bar(3 / 8, 4, ascii) for ascii in (False, True)] == ["━╸", "##"]
    assert plot.intervals([0, 4], [2, 0], 7) == ["──●──", "      ●"]
    assert plot.intervals([1, 1], [0, 0], 7) == ["", ""]
    assert [plot.shade(value, (0, 8), True) for value in (nan, 0, 4, 8)] == [" ", " ", ":", "#"]


def test_a_histogram_shows_a_rare_bin():
    assert plot.histogram([1, 0, 1000], 6, 2, False) == ["    ██", "▁▁  ██"]


def test_scales():
    assert plot.extent([3, nan, -1, inf]) == (-1, 3)
    assert plot.extent([2, 2]) == (2, 4)
    assert plot.round_extent([-12, 47]) == (-20, 50)


def test_it_needs_no_numpy():
    check = "import sys, match_tui.plot; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
