"""What the screen looks like. `pytest tests/screen --snapshot-update` takes the pictures anew."""

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from match_tui.play import seat, whatif
from match_tui.ui.app import MatchApp
from match_tui.ui.view import Looking
from tests.play.support import run, start, steps
from tests.screen.support import picture

SIZES = pytest.mark.parametrize("size", [(80, 24), (140, 40)], ids=["80x24", "140x40"])


class Plain(SingleFileSnapshotExtension):
    _write_mode, _file_extension = WriteMode.TEXT, "txt"


def grid(**options):
    return start(**{"experience_strength": 5, "seed": 7, **options})


def your_move():
    session = grid(human=0, broadcast=True)
    for key in ("right", "right", "down"):
        seat.arrow(session, key)
    seat.command_by_arrow(session, 2, "right")
    return session


def over():
    session = run(grid(max_steps=30), +1)
    session.work_out_alone()
    return session


def what_if():
    session = steps(grid(max_steps=30), 5)
    whatif.toggle_mute(session, 3, branch=True)
    return run(session, +1)


SCENES = {
    "your_move": (your_move, "game"),
    "why": (lambda: steps(grid(), 12), "why"),
    "agent": (lambda: steps(grid(), 30), "agent"),
    "over": (over, "game"),
    "what_if": (what_if, "game"),
    "sixteen": (lambda: steps(grid(skills=[n / 15 for n in range(16)]), 12), "game"),
    "cartpole": (lambda: steps(start("cartpole"), 10), "game"),
    "reference": (lambda: steps(start("reference"), 4), "game"),
    "generic": (lambda: steps(start("generic"), 40), "game"),
}


@SIZES
def test_the_app_in_colour(snap_compare, size):
    assert snap_compare(MatchApp(steps(grid(), 12)), terminal_size=size)


@SIZES
@pytest.mark.parametrize("name", SCENES)
def test_the_panels(snapshot, name, size):
    make, page = SCENES[name]
    assert picture(make(), size, Looking(page)) + "\n" == snapshot(extension_class=Plain)
