"""The canvas is checked against a terminal emulator that is sent every frame whole."""

import pyte
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from match_tui.ascii import to_ascii, wants_ascii
from match_tui.ui.terminal.canvas import Canvas

WIDTH, HEIGHT = 12, 3
STYLES = ["", "1", "7;31", "4;92;44", "38;5;200;48;5;7", "1;3;38;2;1;48;3", "39;49", "101"]

spans = st.tuples(st.sampled_from(STYLES), st.text("ab █漢", min_size=1, max_size=4))
rows = st.tuples(st.integers(1, HEIGHT), st.lists(spans, max_size=6))


def row(line, spans):
    """A whole row, as Textual writes one."""
    output, room = f"\x1b[{line};1H", WIDTH
    for style, text in spans:
        if cell_len(text) <= room:
            output += f"\x1b[{style}m{text}\x1b[0m" if style else text
            room -= cell_len(text)
    return output + " " * room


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
    canvas, whole, sent = Canvas(), "", ""
    for (line, spans), dropped in frames:
        canvas.draw(row(line, spans))
        whole += row(line, spans)
        sent += "" if dropped else canvas.changes()
    assert look(sent + canvas.changes()) == look(whole)


def test_only_changed_cells_are_sent():
    canvas = Canvas()
    canvas.draw("\x1b[2;3H\x1b[31mstep 19 of the game\x1b[0m")
    assert canvas.changes() == "\x1b[2;3H\x1b[31mstep 19 of the game\x1b[0m"
    canvas.draw("\x1b[2;3H\x1b[31mstep 20 of the name\x1b[0m")
    assert canvas.changes() == "\x1b[2;8H\x1b[31m20\x1b[18Gn\x1b[0m"
    canvas.draw("\x1b[2;3H\x1b[31mstep\x1b[0m")
    assert canvas.changes() == ""


def test_a_late_frame_of_the_old_size_is_cut_to_the_new():
    canvas = Canvas()
    canvas.resize(4, 1)
    canvas.draw("\x1b[1;1Hwide frame\x1b[2;1Hsecond row")
    assert canvas.changes() == "\x1b[1;1Hwide"


def test_no_other_escape_code_gets_through():
    canvas = Canvas()
    canvas.draw("\x1b[1;1H\x1b]0;title\x07\x9b2J")
    assert canvas.changes() == "\x1b[1;1H]0;title2J"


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
