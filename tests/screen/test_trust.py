"""Trust in the present situation, the trust map and the specialists' regions."""

import re

import pytest
from msgspec.structs import replace

from match_tui.ascii import to_ascii
from match_tui.play.blind import Blindfold
from match_tui.play.snapshot import History
from match_tui.records import Command
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.layout import draw_screen
from tests.play.support import start

LEARNED, REGIONS = ("01 2", "  22"), ("0112", "0122")
FIGURES = {"trust": (0.5, 0.61, 0.32), "trust_here": (0.5, 0.07, 0.98), "trust_map": LEARNED}


@pytest.fixture
def game(tmp_path):
    (tmp_path / "map").write_text("S.o.\n...E")
    return lambda **options: start(map=tmp_path / "map", skills="0,0.5,1", **options)


def situated(step):
    return replace(step, agents=tuple(replace(agent, **FIGURES) for agent in step.agents))


def drawn(person, size=(80, 24), regions=REGIONS, **changes):
    frame, canvas = person.frame, Canvas(*size)
    steps = History(lambda index: situated(frame.steps[index]), len(frame.steps))
    snapshot = replace(frame.snapshot, stage=replace(frame.stage, regions=regions), **changes)
    draw_screen(canvas, Frame(snapshot, frame.ui, replace(frame.branch, steps=steps), frame.index))
    return canvas


def lines(canvas):
    return [to_ascii(canvas.row(y)) for y in range(canvas.height)]


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
def test_a_card_has_trust_here_beside_trust_overall(game, size):
    text = "\n".join(lines(drawn(game(), size)))
    assert re.search(r"overall +here", text) and "T shows the trust map" in text
    assert re.search(r"\|2   61%[#| ]+7%", text) and re.search(r"\|3   32%[#| ]+98%", text)


def test_the_inbox_puts_first_whoever_is_trusted_here(game):
    person = game(human=0)
    inbox = Command(1, 0, 0, "pending"), Command(2, 0, 1, "pending")
    text = "\n".join(
        lines(drawn(person, (140, 40), prompt=replace(person.frame.prompt, inbox=inbox)))
    )
    assert "3 says > (trust 98% here, 32% overall)  2 says ^ (trust 7% here, 61% overall)" in text


def test_the_trust_map_stands_beside_the_regions_and_needs_no_colour(game):
    canvas = drawn(game().press("T"))
    top = lines(canvas)[2:10]
    halves = [[re.sub(r"[^\dE\[\]]", "", line[x : x + 40]) for line in top] for x in (0, 40)]
    learned, regions = ([row for row in half if row] for half in halves)
    assert learned == ["[1]23", "33"] and regions == ["[1]223", "1233"]
    assert "the maps agree in 5 of 5 cells" in "".join(lines(canvas))
    y = next(y for y, line in enumerate(lines(canvas)) if y > 1 and "[" in line)
    assert canvas.styles[y][canvas.row(y).index("2")] == "bold reverse bright_magenta"


def test_the_trust_map_says_when_there_is_none(game):
    assert "There is no trust map" in game().press("T").text
    assert "trust map" not in game().text


def test_a_blind_seat_sees_none_of_it(game):
    person = game()
    blindfold = Blindfold.shuffled(replace(person.frame.stage, regions=REGIONS), 0, 1, 0)
    assert blindfold.stage().regions == ()
    assert not any(
        a.trust_here or a.trust_map for a in blindfold.step(situated(person.step)).agents
    )
    assert game(human=0, blind=True).press("T").ui.page == "game"
