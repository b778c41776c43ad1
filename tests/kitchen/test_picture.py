from types import SimpleNamespace

import pytest

from match_tui.ascii import to_ascii
from match_tui.core.arrays import take
from match_tui.envs.kitchen import DISH, EAST, ONION, READY, SOUP, WEST
from match_tui.envs.kitchen_layout import LAYOUTS
from match_tui.envs.kitchen_scene import picture
from match_tui.ui.canvas import Canvas
from match_tui.ui.panels.kitchen import draw_cooking
from match_tui.ui.words import plain
from tests.kitchen.support import arrange

PANEL = 42, 8  # the room that 80×24 leaves beside a human's seat


def drawn(kitchen, shift, size=PANEL, seat=0):
    """In ASCII, with the caption last."""
    canvas = Canvas(*size)
    view = SimpleNamespace(stage=SimpleNamespace(tiles=kitchen.layout.rows), focus=seat, ascii=True)
    caption = draw_cooking(canvas, picture(kitchen.layout, take(shift, 0)), view)
    lines = [*(canvas.row(y).strip() for y in range(canvas.height)), plain(caption)]
    return "\n".join(to_ascii(line) for line in lines if line)


def test_the_ring_in_words():
    contents = {(0, 3): 2, (1, 4): READY - 7, (2, 2): DISH}
    kitchen, shift = arrange("ring", None, (EAST, WEST), (ONION, SOUP), contents)
    shift.served[:] = 3
    assert drawn(kitchen, shift) == (
        "::::::::::::::::::::::::pot 2/3:::::::::\n"
        "::::::::           1>           ::soup::\n"
        "::::::::         onion          ::in 7::\n"
        "::::::::   <2   ::::::::        ::::::::\n"
        ":dishes:  soup  :(dish):        ::::::::\n"
        "::::::::                        ::::::::\n"
        ":onions:                        ::::::::\n"
        ":::::::::onions::serve::::::::::::::::::\n"
        "3 soups served"
    )


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("size", [PANEL, (36, 6), (75, 17)])
def test_every_classic_layout_shows_both_cooks_and_a_pot(name, size):
    kitchen, shift = arrange(name, facing=(EAST, WEST))
    shift.contents[1] = READY - 12
    text = drawn(kitchen, shift, size)
    assert "1>" in text and "<2" in text and "in12" in text.replace(" ", "")


def test_a_narrow_cell_has_signs_which_the_caption_explains():
    text = drawn(*arrange("asymmetric", contents={(2, 4): READY, (2, 0): SOUP}))
    assert "done" in text and "(@)" in text and text.endswith("o onion, u dish, @ soup")


def test_a_large_kitchen_shows_the_part_around_the_chosen_cook():
    hall = ["XPODS".ljust(20, "X"), f"X1{' ' * 17}X", *[f"X{' ' * 18}X"] * 16, f"X{' ' * 17}2X"]
    kitchen, shift = arrange("\n".join([*hall, "X" * 20]))
    first, second = (drawn(kitchen, shift, seat=seat) for seat in (0, 1))
    assert ("1^" in first, "2^" in first, "1^" in second, "2^" in second) == (1, 0, 0, 1)
