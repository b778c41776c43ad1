"""A blind seat: nothing that it may not see is in a snapshot, on a frame, or printed."""

import random
import re
from dataclasses import replace as replace_field
from itertools import permutations

import pytest

from examples.corridor import Corridor
from match_tui.core.override import Override
from match_tui.play import requests
from match_tui.play.blind import Blind, Blindfold
from match_tui.play.branch import Branch
from match_tui.play.controls import Controls
from match_tui.play.game import Game, Refused
from match_tui.play.session import Session
from match_tui.play.visibility import take_snapshot
from match_tui.records import Opening, Seat, Stage
from match_tui.scenarios import load_settings
from match_tui.scenes import Plane, Shape, Text
from match_tui.traces import Trace
from match_tui.traces.folder import recordings
from match_tui.ui.keys import KEYS, SEAT_KEYS
from tests.play.support import Person, start
from tests.terminal import RIGHT, Terminal

SEED = 987654
WORDS = f"{SEED}|seed|thompson|adaptive|oracle|bandit|trust|hierarchy|advantage|belief|%|secret"
WORLDS = {
    "gridworld": {"skills": "0.13,0.37,0.61,0.89"},
    "kitchen": {},
    "reference": {"malicious": True},
    "generic": {},
    "cartpole": {},
    "examples/corridor.py:Corridor": {},
    "Taxi-v4": {},
    "Pendulum-v1": {},
    "mpe2:mpe/simple_spread-v4": {},
}


def frames(person, presses):
    """After any keys but those that quit, on every page and in every dialog."""
    rng = random.Random(0)
    keys = [key for key in KEYS if "q" not in key and key not in ("space", "f", "p", "r")]
    keys += ["left", "right", "down", "W", "escape"] * 4
    for _ in range(presses):
        if person.step.done:
            return
        person.ui.size = rng.choice([(80, 24), (140, 40)])
        yield person.text
        click = "click", rng.randrange(80), rng.randrange(24)
        person.press(rng.choice([*keys, click, click, click]))
        while person.ui.menu:
            yield person.text
            person.press(*["down"] * rng.randrange(4), rng.choice(["enter", "escape"]))
            person.ui.ended = False  # the palette has Quit


@pytest.mark.parametrize("world", WORLDS)
def test_no_frame_names_a_teammate_the_method_the_seed_or_a_file(world, tmp_path):
    person = start(world, 0, tmp_path / "secret", blind=True, seed=SEED, **WORLDS[world])
    stage = person.game.scenario.stage
    names = {seat.name for seat in stage.seats} - {"agent"}
    leak = re.compile("|".join([WORDS, r"\.py", *map(re.escape, names)]), re.IGNORECASE)
    seen = [*frames(person, 150)]
    assert [found[0] for text in seen if (found := leak.search(text))] == []
    assert person.step.step > 3 and len(person.game.traces) == 1
    assert all(any(page in text for text in seen) for page in ("Rules", "Teammates", "Help"))


def test_the_search_would_find_a_leak():
    assert re.search(WORDS, start(human=0, seed=SEED).text)


@pytest.mark.parametrize("world", ["gridworld", "reference", "generic"])
def test_a_snapshot_holds_nothing_of_a_bandit_a_policy_or_others_talk(world):
    person = start(world, 1, blind=True, broadcast=True).press(*["down"] * 5)
    snapshot = person.snapshot
    assert (snapshot.seed, snapshot.prompt.suggestion, snapshot.branch.marks) == (None, None, b"")
    for step in person.steps:
        assert (step.method, step.digest, len(step.hierarchy)) == ("", "", 1)
        assert all(1 in (command.speaker, command.listener) for command in step.commands)
        assert "advantages" not in repr(step.scene)
        for seat, agent in enumerate(step.agents):
            bandits = agent.incoming, agent.outgoing
            assert not any(
                agent.trust + sum((b.chance + b.estimate + b.draws for b in bandits), ())
            )
            assert (agent.own, agent.terms) == (None, {})
            assert seat == 1 or (agent.score, agent.action, agent.followed) == (0, None, None)


def test_the_owner_refuses_a_blind_seat_all_but_playing():
    game = Game(load_settings("gridworld", {"method": "ucb", "max_steps": 1}), record=False)
    session = Session(game, Branch.begin(game, "", Opening()), Blind(debrief=False))
    session.branch.controls = Controls((0,))
    session.apply(requests.Submit(0, Override(1, 0)))
    for request in (
        requests.Unblind(),
        requests.ToggleReveal(),
        requests.NewEpisode(True),
        requests.SetControls(Controls()),
        requests.Fork(0, ""),
        requests.Compare(0, "none"),
        requests.ListMethods(),
    ):
        with pytest.raises(Refused):
            session.apply(request)
    snapshot = take_snapshot(session, refusal="seat 4 (expert.zip) failed")
    assert snapshot.blind and snapshot.debrief is None and "expert" not in snapshot.refusal


def test_the_numbers_on_screen_stand_for_the_right_seats():
    orders = set()
    for seed in range(8):
        person = start(human=1, blind=True, broadcast=True, seed=seed, max_steps=3)
        said = {command.speaker: command.action for command in person.snapshot.prompt.inbox}
        seen = person.press("c", "4", "left", "3").press("up").step
        person.press("up")
        seat = {each.number: each.seat for each in person.snapshot.debrief.teammates} | {1: 1}
        first, second = person.game.traces[0][1:3]
        assert (first.agents[1].followed, first.agents[1].action) == (seat[2], said[2])
        assert first.turn.overrides[1].commands == {seat[3]: 3}
        assert seen.scene.cells == tuple(second.scene.cells[seat[n]] for n in range(4))
        orders.add(tuple(seat.values()))
    assert len(orders) > 3


def test_every_order_of_teammates_is_as_likely_and_roles_stay():
    stage = Stage("", (*[Seat("")] * 4, *[Seat("", adviser=True)] * 2))
    orders = [Blindfold.shuffled(stage, 0, 0, episode).seats for episode in range(600)]
    assert all(order[0] == 0 and {*order[4:]} == {4, 5} for order in orders)
    counts = [sum(order[1:4] == each for order in orders) for each in permutations((1, 2, 3))]
    assert min(counts) > 70


def named_plane(places):
    names = "Lost", "Dizzy", "Fair", "Guide"
    shapes = [Shape("marker", ((x, n),), names[n][0], n) for n, x in enumerate(places)]
    signs = Shape("marker", ((0, 0),), "door"), Shape("marker", ((1, 1),), "walker 3")
    return Plane(((-13, 0), (13, 5)), (*signs, *shapes), "the guide is ahead")


def in_the_corridor(scene):
    settings = Corridor(method="thompson", seed=2)
    scenario = replace_field(settings.build(), scene=scene)
    return Person(Game(settings, scenario, record=False), human=0, blind=True)


def test_a_users_plane_loses_its_names_its_numbers_and_its_order():
    scene = in_the_corridor(named_plane).step.scene
    assert [shape.label for shape in scene.shapes] == ["door", "", "1", "2", "3", "4"]
    assert scene.caption == "" and [s.points[0][1] for s in scene.shapes[2:]] != [0, 1, 2, 3]


def test_text_of_several_players_gives_way_to_the_seats_own_observation():
    person = in_the_corridor(lambda places: Text(("the best one is on the left",)))
    assert "best one" not in person.text and "Your seat observes" in person.text
    person = start("mpe2:mpe/simple_speaker_listener-v4", 1, blind=True)
    heard = " ".join(person.step.scene.lines[1:]).strip("()").split()
    assert len(heard) == 11  # the listener's numbers, and not the speaker's 3, which tell the goal


def test_a_goal_stays_hidden_and_enter_does_not_ask_the_policy():
    person = start("reference", 0, blind=True).press("h")
    assert [shape.seat for shape in person.step.scene.shapes if shape.form == "line"] == [1, 2]
    person = start(human=0, blind=True).press("enter")
    assert (person.step.step, person.ui.notice) == (0, "It is your move.")


def test_a_restricted_key_map_has_no_dialog_no_pause_and_no_way_out():
    person = start("kitchen", 0, blind=True, tick=1)
    person.ui.keys = SEAT_KEYS - {"?", "f1"}
    person.press("left", *KEYS).press("a", "ctrl+p", "p", "q", "?")
    assert person.ui.run and not (person.ui.menu or person.ui.ended)
    assert not re.search("pause|quit|help", person.text)


def test_a_blind_game_replays_exactly(tmp_path):
    person = start("kitchen", 1, tmp_path / "game", blind=True, seed=5)
    person.press("5", *["left", "up", "E", "o", "."] * 4)
    with Trace.open(tmp_path / "game") as trace:
        again = Person(Game(person.game.settings, record=False), trace, at=len(trace) - 1)
        assert again.press("p").ui.notice.startswith("The rerun matches") and len(trace) > 12


def test_the_terminal_gets_no_leak_no_title_and_a_new_seed_each_time(tmp_path):
    (tmp_path / "secret.py").write_text("def act(seen):\n    print('secret')\n    return 0")
    arguments = "watch", "FrozenLake-v1", "--policy", "secret:act", "--method", "thompson"
    for _ in range(2):
        with Terminal(*arguments, "--human", 1, "--blind", cwd=tmp_path) as terminal:
            terminal.wait_for("YOUR MOVE")
            terminal.press("\x1b[1;2C", RIGHT, "q")
            assert terminal.wait_for_exit() == 0
        assert not re.search(f"{WORDS}|jsonl|\x1b]", terminal.output.decode())
    seeds = {Trace.open(path).header.seed for path in recordings()}
    assert len(seeds - {0}) == 2
