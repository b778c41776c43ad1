"""What the screen looks like. `pytest tests/screen --snapshot-update` takes the pictures anew."""

from functools import lru_cache

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from match_tui.ui.app import MatchApp
from tests.play.support import start

SIZES = pytest.mark.parametrize("size", [(80, 24), (140, 40)], ids=["80x24", "140x40"])


class Plain(SingleFileSnapshotExtension):
    _write_mode, _file_extension = WriteMode.TEXT, "txt"


def grid(**options):
    return start(**{"experience_strength": 5, "seed": 7, **options})


def over():
    person = grid(max_steps=30).press("r")
    return person.until(lambda: person.snapshot.alone.scores)


def debrief():
    person = grid(human=0, blind=True, max_steps=12).press(*["shift+down", "right"] * 12)
    person.debriefed()
    return person.until(lambda: person.snapshot.alone.scores)


SCENES = {
    "rules": lambda: start("kitchen", human=0, blind=True, tick=6),
    "kitchen": lambda: start("kitchen", human=0).press("4", "left", "down", "left", "space"),
    "blind": lambda: grid(human=0, blind=True).press(*["shift+down", "o", "right", "tab"] * 4),
    "debrief": debrief,
    "your_move": lambda: grid(human=0, broadcast=True).press(
        "right", "right", "down", "c", "3", "right"
    ),
    "why": lambda: grid().press(*"." * 12, "w"),
    "agent": lambda: grid().press(*"." * 30, "d"),
    "over": over,
    "what_if": lambda: grid(max_steps=30).press(*".....", ("mute", 3, True), "r"),
    "sixteen": lambda: grid(skills=[n / 15 for n in range(16)]).press(*"." * 12),
    "cartpole": lambda: start("cartpole").press(*"." * 10),
    "reference": lambda: start("reference").press(*"...."),
    "generic": lambda: start("generic").press(*"." * 40),
    "help": lambda: grid().press("?"),
    "dialog": lambda: grid().press(*"..bfo", "down"),
}


@lru_cache(maxsize=1)
def played(name):
    return SCENES[name]()


@SIZES
def test_the_app_in_colour(snap_compare, size):
    assert snap_compare(MatchApp(grid().press(*"." * 12).controller), terminal_size=size)


@SIZES
@pytest.mark.parametrize("name", SCENES)
def test_the_panels(snapshot, name, size):
    person = played(name)
    person.ui.size = size
    assert person.text + "\n" == snapshot(extension_class=Plain)
