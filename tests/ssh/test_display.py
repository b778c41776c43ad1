"""The display is checked against a terminal emulator that is sent every frame whole."""

import pyte
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.color import ColorSystem
from rich.segment import Segment
from rich.style import Style

from match_tui.ascii import to_ascii, wants_ascii
from match_tui.ui.canvas import Canvas
from match_tui.ui.terminal.display import Display

WIDTH, HEIGHT = 12, 3
STYLES = ["", "b", "r red", "u bright_green on blue", "color(200) on color(70)", "b i #013003"]
RED = Style(color="red")

styles = st.sampled_from([*STYLES, "default on default", "on bright_red"]).map(Style.parse)
segments = st.builds(Segment, st.text("ab █漢", min_size=1, max_size=4), styles, st.none())
rows = st.tuples(st.integers(0, HEIGHT - 1), st.lists(segments, max_size=6))


def blank(width=WIDTH, height=HEIGHT):
    display = Display(ascii=False, colours=ColorSystem.TRUECOLOR)
    display.reset(width, height)
    return display


def look(output):
    screen = pyte.Screen(WIDTH, HEIGHT)
    pyte.Stream(screen).feed(output)
    cells = [screen.buffer[y][x] for y in range(HEIGHT) for x in range(WIDTH)]
    return [
        cell.bg if cell.data == " " and not (cell.reverse or cell.underscore) else cell
        for cell in cells
    ]


@settings(max_examples=150)
@given(st.lists(st.tuples(rows, st.booleans()), max_size=8))
def test_the_terminal_ends_up_as_if_no_frame_had_been_dropped(frames):
    display, whole, sent = blank(), "", ""
    for (y, row), dropped in frames:
        row = Segment.adjust_line_length(row, WIDTH, Style())
        display.draw(0, y, row)
        whole += f"\x1b[{y + 1};1H" + "".join(style.render(text) for text, style, _ in row)
        sent += "" if dropped else display.changes()
    assert look(sent + display.changes()) == look(whole)


@given(rows)
def test_a_row_of_cells_is_sent_as_its_segments_are(row):
    canvas, x = Canvas(WIDTH, HEIGHT), 0
    for text, style, _ in row[1]:
        x = canvas.put(x, 0, text, str(style))
    by_cells, by_segments = blank(), blank()
    by_cells.draw_cells(0, canvas.chars[0], canvas.styles[0])
    by_segments.draw(0, 0, canvas.segments(0))
    assert by_cells.changes() == by_segments.changes()


def test_only_changed_characters_are_sent():
    display = blank(30)
    display.draw(2, 1, [Segment("step-19-of-the-game", RED)])
    assert display.changes() == "\x1b[2;3H\x1b[31mstep-19-of-the-game\x1b[m"
    display.draw(2, 1, [Segment("step-20-of-the-name", RED)])
    assert display.changes() == "\x1b[2;8H\x1b[31m20\x1b[8Cn\x1b[m"
    display.draw(2, 1, [Segment("step", RED)])
    assert display.changes() == ""


def test_a_late_frame_of_the_old_size_is_cut_to_the_new():
    display = blank(4, 1)
    for y in range(2):
        display.draw(0, y, [Segment("wide frame")])
    assert display.changes() == "\x1b[1;1Hwide"


def test_no_other_escape_code_gets_through():
    display = blank()
    display.draw(0, 0, [Segment("\x1b]0;title\x07\x9b2J")])
    assert display.changes() == "\x1b[1;1H]0;title2J"


def test_ascii_looks_alike_and_is_as_wide():
    assert to_ascii("╭─┬━╮│┆ ←↑→↓ ▶◀ █▌░ −0.5 é 漢") == "+-+-+|| <^>v >< ##. -0.5 e ? "


@pytest.mark.parametrize(
    ("names", "ascii"),
    [
        ({}, False),
        ({"LANG": "xx_XX.utf8"}, False),
        ({"LANG": "C", "LC_CTYPE": "UTF-8"}, False),
        ({"LANG": "en_US.UTF-8", "LC_ALL": "POSIX"}, True),
        ({"LANG": "de_DE.ISO-8859-1", "LC_ALL": ""}, True),
    ],
)
def test_the_locale_decides_by_its_name(monkeypatch, names, ascii):
    for name in ("LC_ALL", "LC_CTYPE", "LANG"):
        monkeypatch.delenv(name, raising=False)
    for name, value in names.items():
        monkeypatch.setenv(name, value)
    assert wants_ascii() == ascii
