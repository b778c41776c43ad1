"""What must hold of any picture."""

import random
import re
import zlib
from copy import deepcopy

import pytest
from msgspec.structs import replace
from rich.cells import cell_len

from match_tui.play.snapshot import History
from match_tui.records import Command
from match_tui.scenes import Highlight, Pixels, Text
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.keys import KEYS
from match_tui.ui.panels.graph import draw_graph
from match_tui.ui.panels.world import draw_world
from tests.play.support import start


def drawn(panel, person, size, **changes):
    canvas, frame, step = Canvas(*size), person.frame, replace(person.step, **changes)
    branch = replace(frame.branch, steps=History(lambda index: step, frame.index + 1))
    panel(canvas, Frame(frame.snapshot, frame.ui, branch, frame.index))
    return canvas


def text(canvas):
    return "\n".join(map("".join, canvas.chars))


def seats_named(world):
    """The numbers in a world's panel, below its title, with runs such as 3-5 spelled out."""
    runs = re.findall(r"(\d+)(?:-(\d+))?", world.partition("\n")[2])
    return {n for first, last in runs for n in range(int(first), int(last or first) + 1)}


def test_agents_on_one_cell_can_all_be_seen():
    assert "1234" in start().text
    person = start(skills=[0.5] * 16)
    for _ in range(12):
        world = "\n".join(line[:28] for line in person.text.splitlines()[1:12])
        assert seats_named(world) == set(range(1, 17))
        person.press(".")


def test_a_large_map_follows_the_chosen_agent_and_names_those_out_of_view(tmp_path):
    (tmp_path / "map").write_text("\n".join(["S" + "." * 63, *["." * 64] * 62, "." * 63 + "E"]))
    person = start(map=tmp_path / "map", skills="0,1")
    scene = replace(person.step.scene, cells=((0, 1), (62, 63)))
    for person.ui.seat, landmark, other in ((0, "S", 2), (1, "E", 1)):
        world = text(drawn(draw_world, person, (40, 10), scene=scene))
        assert landmark in world and f"out of view {other}" in world


def test_a_human_does_not_see_their_own_goal_until_they_ask():
    def secrets_of_seat_1(person):
        frames = [person.frame, person.frame.beside()]
        steps = [step for frame in frames for step in frame.steps[:]]
        return sum(shape.hidden_from == 0 for step in steps for shape in step.scene.shapes)

    person = start("reference", human=0).press("up", "up", ",", "down")
    assert secrets_of_seat_1(person) == 0 and "h reveals" in person.text
    assert secrets_of_seat_1(person.press("h")) > 0 and "h hides" in person.text
    assert secrets_of_seat_1(start("reference", human=1).press("up", ",", "down")) > 0


def test_opposite_edges_stay_apart_and_their_fates_differ_without_colour():
    commands = Command(0, 1, 1, "followed"), Command(1, 0, 2, "ignored")
    rows = text(drawn(draw_graph, start(skills="0,1"), (30, 7), commands=commands)).splitlines()
    assert re.search("┏━+ → ━┓", rows[1]) and "▼" in rows[2]
    assert "△" in rows[4] and re.search("╰┄ ↓ ┄+╯", rows[5])


def test_pixels_are_half_blocks_or_else_shades():
    red_over_blue = Pixels(1, 2, zlib.compress(bytes([255, 0, 0, 0, 0, 255])))
    canvas = drawn(draw_world, start(), (3, 3), scene=red_over_blue)
    assert (canvas.chars[1][1], canvas.styles[1][1]) == ("▀", "#ff0000 on #0000ff")
    dot = Pixels(3, 2, zlib.compress(bytes([0] * 3 + [255] * 6) * 2))
    (person := start()).ui.colour = False
    canvas = drawn(draw_world, person, (5, 3), scene=dot)
    assert "".join(canvas.chars[1]) == "│@  │"


def test_a_highlight_shows_without_colour():
    scene = Text(("a b",), (Highlight(0, 1, 2, 3, True),))
    canvas = drawn(draw_world, start(), (18, 3), scene=scene)
    assert "reverse" in canvas.styles[1][canvas.chars[1].index("a") + 1]


def test_a_users_text_stays_text():
    person, name = start(skills="0,1"), "[red]漢\x1b[2J"
    stage = person.frame.stage
    seats = tuple(replace(seat, name=name) for seat in stage.seats)
    stage = replace(stage, seats=seats, notes=(name,))
    person.controller.actions.snapshot = replace(person.snapshot, stage=stage)

    async def script(pilot):
        await pilot.pause()
        lines = [pilot.app.board.render_line(y).text for y in range(24)]
        assert r"[red]漢\x1b[2J" in "".join(lines) and "\x1b" not in "".join(lines)
        assert set(map(cell_len, lines)) == {80}

    person.in_app(script)


def test_a_small_terminal_gets_the_size_that_is_needed():
    person = start()
    for person.ui.size, shown in (((20, 5), "60x20"), ((60, 20), "World")):
        assert shown in person.text


def sixty_four(tmp_path):
    rows = (" ".join(str((speaker - n) / 64) for n in range(64)) for speaker in range(64))
    (tmp_path / "matrix").write_text("\n".join(rows))
    return {"matrix": tmp_path / "matrix", "max_steps": 3}


@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        ("gridworld", {"method": "adaptive", "reward_scale": 1e-6}),
        ("gridworld", {"skills": [0.5] * 16, "broadcast": True, "max_steps": 4}),
        ("cartpole", {"human": 1, "method": "adaptive"}),
        ("reference", {"human": 0, "reward_scale": 1e6}),
        ("generic", {"human": 2, "method": "none"}),
        ("generic", sixty_four),
        ("Taxi-v4", {"human": 0}),
        ("Pendulum-v1", {"max_steps": 3}),
        ("mpe2:mpe/simple_speaker_listener-v4", {"human": 0, "max_steps": 3}),
    ],
)
def test_any_keys_in_any_world_at_any_size_leave_the_step_in_sight(scenario, options, tmp_path):
    options = options(tmp_path) if callable(options) else options
    options = {"max_steps": 8, "no_practice": True, **options}
    person, rng = start(scenario, **options), random.Random(0)
    keys = [key for key in KEYS if "q" not in key] + [".", "escape"] * 5
    for _ in range(100 if len(person.frame.seats) < 64 else 20):
        person.press(rng.choice(keys))
        while person.ui.menu:
            person.press(*["down"] * rng.randrange(12), rng.choice(["enter", "enter", "escape"]))
        person.ui.ascii = rng.random() < 0.3
        person.ui.size = rng.choice([(80, 24), (rng.randint(60, 200), rng.randint(20, 60))])
        before = deepcopy(person.ui)
        assert f"step {person.step.step} " in person.text.splitlines()[0]
        assert person.ui == before
    assert person.game.divergences == []


def test_a_score_that_stays_at_zero_has_a_plain_scale():
    text = start("kitchen").press(*"..C", *"none", "enter", ".").text
    assert "Team score" in text and "e-12" not in text
