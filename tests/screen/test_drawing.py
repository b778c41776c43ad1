"""What must hold of any picture."""

import random
import re
import zlib
from contextlib import suppress

import pytest
from msgspec.structs import replace
from rich.cells import cell_len

from match_tui.play.game import Refused
from match_tui.records import Command
from match_tui.scenes import Highlight, Pixels, Text
from match_tui.ui import menus
from match_tui.ui.canvas import Canvas
from match_tui.ui.desk import Desk
from match_tui.ui.keys import KEYS
from match_tui.ui.panels.graph import draw_graph
from match_tui.ui.panels.world import draw_world
from match_tui.ui.view import Looking, View
from tests.play.support import start
from tests.screen.support import picture, use


def drawn(panel, session, size, looking=None, **changes):
    canvas, step = Canvas(*size), replace(session.step, **changes)
    panel(canvas, View(session, looking or Looking(), session.line, session.index, step))
    return canvas


def text(canvas):
    return "\n".join(map("".join, canvas.chars))


def seats_named(world):
    """The numbers in a world's panel, below its title, with runs such as 3-5 spelled out."""
    runs = re.findall(r"(\d+)(?:-(\d+))?", world.partition("\n")[2])
    return {n for first, last in runs for n in range(int(first), int(last or first) + 1)}


def test_agents_on_one_cell_can_all_be_seen():
    assert "1234" in picture(start())
    session = start(skills=[0.5] * 16)
    for _ in range(12):
        world = "\n".join(line[:28] for line in picture(session).splitlines()[1:12])
        assert seats_named(world) == set(range(1, 17))
        session.forward()


def test_a_large_map_follows_the_chosen_agent_and_names_those_out_of_view(tmp_path):
    (tmp_path / "map").write_text("\n".join(["S" + "." * 63, *["." * 64] * 62, "." * 63 + "E"]))
    session = start(map=tmp_path / "map", skills="0,1")
    scene = replace(session.step.scene, cells=((0, 1), (62, 63)))
    for session.seat, landmark, other in ((0, "S", 2), (1, "E", 1)):
        world = text(drawn(draw_world, session, (40, 10), scene=scene))
        assert landmark in world and f"out of view {other}" in world


def test_a_human_does_not_see_their_own_goal_until_they_ask():
    def lines_of_seat_1(session, revealed=False):
        canvas = drawn(draw_world, session, (80, 30), Looking(revealed=revealed))
        return sum(row.count("cyan") for row in canvas.styles)

    assert lines_of_seat_1(start("reference", human=0)) == 0
    assert lines_of_seat_1(start("reference", human=0), revealed=True) > 0
    assert lines_of_seat_1(start("reference", human=1)) > 0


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
    canvas = drawn(draw_world, start(), (5, 3), Looking(colour=False), scene=dot)
    assert "".join(canvas.chars[1]) == "│@  │"


def test_a_highlight_shows_without_colour():
    scene = Text(("a b",), (Highlight(0, 1, 2, 3, True),))
    canvas = drawn(draw_world, start(), (18, 3), scene=scene)
    assert "reverse" in canvas.styles[1][canvas.chars[1].index("a") + 1]


def test_a_users_text_stays_text():
    session, name = start(skills="0,1"), "[red]漢\x1b[2J"
    seats = tuple(replace(seat, name=name) for seat in session.stage.seats)
    session.stage = replace(session.stage, seats=seats, notes=(name,))

    async def script(person):
        await person.sees(r"[red]漢\x1b[2J")
        assert "\x1b" not in person.text
        assert {cell_len(line) for line in person.text.splitlines()} == {80}

    use(session, script)


def test_a_small_terminal_gets_the_size_that_is_needed():
    assert "60x20" in picture(start(), (20, 5))
    assert "World" in picture(start(), (60, 20))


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
    session, rng = start(scenario, **{"max_steps": 8, **options}), random.Random(0)
    desk = Desk(session, Looking())

    def pick(name):
        menu = getattr(menus, name)(session, desk.looking)
        if menu.choices:
            desk.take(rng.choice(menu.choices).take)

    actions = {"do": lambda name, *arguments: getattr(desk, name)(*arguments), "pick": pick}
    keys = [key.action for key in KEYS if "(" in key.action] + ["do('step')", "do('escape')"] * 5
    for _ in range(100 if len(session.stage.seats) < 64 else 20):
        session.notice, desk.looking.ascii = "", rng.random() < 0.3
        with suppress(Refused):
            eval(rng.choice(keys), actions)
            session.tick()
        session.ask()
        session.catch_up()
        size = rng.choice([(80, 24), (rng.randint(60, 200), rng.randint(20, 60))])
        assert f"step {session.step.step} " in picture(session, size, desk.looking).splitlines()[0]
    assert session.divergences == []
