"""The lobby's races, refilled places, and two people in one round."""

import asyncio
import json
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from random import Random
from statistics import mean

import pytest

from match_tui.study import lobby
from match_tui.study.file import read_study
from match_tui.study.folder import Folder
from match_tui.study.joint import JointRound
from match_tui.study.lobby import IN_LOBBY, meet
from match_tui.study.participant import Participant, Played, Timing
from match_tui.study.round import RoundSession
from match_tui.study.schedule import Meet
from match_tui.study.simulate import do_task, take_turn
from match_tui.ui.state import UiState
from match_tui.ui.study.course import Course
from tests.browser import Browser, Server, synchronous
from tests.study.support import SHORT, contents, rows, seated, write_study
from tests.terminal import ENTER, LEFT, UP, Terminal

PAIRS = SHORT.replace("human = 1", "human = [1, 3]")
CODES = "\n[endings]\nno_partner.code = 'ALONE'\npartner_left.code = 'LEFT'\nfinished.code = 'DONE'"
ONE_ROUND = "scenario = 'kitchen'\nhuman = [1, 2]\n{}\n[conditions.a]\nmethod = 'none'" + CODES
# From the moment that the file `hurry` exists, a wait for a partner runs out at once. A loaded
# machine may leave a terminal unanswered for seconds, which mustn't count as a dropped link.
HURRIED_CLOCK = """
import os, time, types
from match_tui.study import joint
from match_tui.ui.study import rounds, viewer

viewer.ABSENT = viewer.HOLD = 60

def monotonic():
    return time.monotonic() * (10_000 if os.path.exists("hurry") else 1)

joint.time = rounds.time = types.SimpleNamespace(monotonic=monotonic)
"""


@pytest.fixture
def out(tmp_path, no_figures):
    return Folder(tmp_path / "out")


def study_of(tmp_path, text=PAIRS, **pages):
    return read_study(write_study(tmp_path, text, **pages))


def person(study, out, name):
    return Participant(study.plan, out.path / "participants" / name)


def later(monkeypatch, seconds):
    monkeypatch.setattr(lobby, "time", type("Clock", (), {"time": lambda: time.time() + seconds}))


def test_a_burst_of_arrivals_forms_whole_groups_in_distinct_places(tmp_path, out):
    study, names = study_of(tmp_path), [f"p{n}" for n in range(21)]
    with ExitStack() as stack:
        with ThreadPoolExecutor(21) as pool:
            list(pool.map(lambda name: stack.enter_context(seated(study, out, name)), names))
        people = [person(study, out, name) for name in names]
    seats = Counter((p.seating.place, p.seating.member) for p in people if p.seating)
    assert seats == {(place, member): 1 for place in range(10) for member in (0, 1)}
    assert len({(p.seating.place, p.seating.group) for p in people if p.seating}) == 10


def test_nobody_is_seated_who_timed_out_left_or_is_still_reading(tmp_path, out):
    study = study_of(tmp_path, instructions="Hello")
    with seated(study, out, "gone"):
        pass
    with out.visit(study.plan, "reader", Timing.now()), seated(study, out, "late") as late:
        meet(out, late, give_up=True)
        with seated(study, out, "a") as first:
            assert first.task == Meet()
            with seated(study, out, "b") as second:
                meet(out, first, give_up=True)  # its time ran out just after it was seated
    assert (late.ending, first.ending) == ("no_partner", None)
    assert (first.seating.group, first.seating.member) == (second.seating.group, 0)
    assert not any(person(study, out, name).seating for name in ("gone", "reader", "late"))


def test_a_silent_terminal_leaves_the_lobby_and_the_wait_has_an_end(tmp_path, out):
    study = study_of(tmp_path, "lobby_timeout = 60\n" + PAIRS + CODES)
    with Course(study, out, "p1") as course, pytest.MonkeyPatch.context() as patch:
        course.resume()
        views = course.views(UiState())
        for course.connected in (True, False, True):
            assert "Waiting for a partner" in next(views).markdown
            assert course.participant.holds(IN_LOBBY) == course.connected
        patch.setattr(time, "monotonic", lambda now=time.monotonic: now() + 61)
        assert "ALONE" in next(views).markdown and course.outcome.reason == "no_partner"


def test_a_drop_outs_place_is_refilled_and_a_late_return_is_balanced(tmp_path, out, monkeypatch):
    study = study_of(tmp_path, SHORT)

    def play(name):
        with seated(study, out, name) as participant:
            while participant.task:
                do_task(study, participant)
        return participant.seating.place

    with seated(study, out, "quitter") as quitter:
        do_task(study, quitter)
    kept = contents(quitter.folder)
    assert play("a") == 1  # the quitter may only be reloading
    later(monkeypatch, 121)
    assert [play("b"), play("c")] == [0, 2] and contents(quitter.folder) == kept
    assert [play("quitter"), play("d"), play("e")] == [0, 1, 3]


def test_the_group_is_the_unit_of_the_statistics(tmp_path, out, cli):
    path = write_study(tmp_path, PAIRS + "human = 2\n[questions.fun]\ntext = '?'\nscale = 9")
    assert "participants: 6" in cli("study", "run", path, "--out", out.path, "--simulate", 5).out
    shutil.rmtree(out.path / "participants" / "simulated-6")
    assert "(4 of 5 people)" in " ".join(cli("study", "report", out.path).out.split())
    rounds = [row for row in rows(out.path, "rounds") if row["group"] != "3"]
    seats = Counter((row["condition"], row["seat"]) for row in rounds)
    assert seats == {("paper", "1"): 2, ("paper", "3"): 2, ("quiet", "2"): 4}
    orders = [row["order"] for row in rows(out.path, "participants")]
    assert orders[0] == orders[1] != orders[2] == orders[3]
    means = {(row["measure"], row["condition"]): row for row in rows(out.path, "conditions")}
    answers = [int(row["answer"]) for row in rows(out.path, "answers")[:4]]
    assert float(means["fun", "(all)"]["mean"]) == pytest.approx(mean(answers))
    assert {means[key]["groups"] for key in means if key[0] in ("fun", "score")} == {"2"}
    assert rows(out.path, "differences")[0]["pairs"] == "2"


def test_between_groups_of_one_and_of_two_a_pair_is_one_of_each(tmp_path, out, cli):
    study = study_of(tmp_path, 'design = "between"\n' + PAIRS + "human = 2")
    with ExitStack() as stack:
        people = [stack.enter_context(seated(study, out, f"p{n}")) for n in range(6)]
        for each in people:
            each.refresh()
        for group in lobby.groups_of(people):
            do_task(study, group.members[0], group.members)
    places = [(each.seating.place, each.rounds[0].condition) for each in people]
    assert places == sorted(places)  # nobody overtakes someone who waits for a partner
    assert sorted((condition, n) for (_, condition), n in Counter(places).items()) == [
        *[("paper", 2)] * 2,
        *[("quiet", 1)] * 2,
    ]
    assert "(6 of 6 people)" in " ".join(cli("study", "report", out.path).out.split())
    rounds = rows(out.path, "rounds")
    paper, quiet = (
        mean(float(row["score"]) for row in rounds if row["condition"] == condition)
        for condition in ("paper", "quiet")
    )
    score = rows(out.path, "differences")[0]
    assert (score["pairs"], float(score["difference"])) == ("2", pytest.approx(quiet - paper))
    assert len({row["seed"] for row in rounds}) == 2


def test_a_host_that_is_killed_between_two_members_files_loses_nothing_that_was_seen(tmp_path, out):
    study = study_of(tmp_path)
    with seated(study, out, "a") as first, seated(study, out, "b") as second:
        first.refresh()
        round, game = first.task, study.games[first.task.condition]
        session = RoundSession(game, [first, second], round)
        while session.branch.last.step < 3:
            take_turn(session, Random(session.branch.last.step))
        *kept, _ = second.trace(round).read_bytes().splitlines(keepends=True)
        second.trace(round).write_bytes(b"".join(kept))
        assert (
            RoundSession(game, [first, second], round).branch.steps[:] == session.branch.steps[:3]
        )
        assert first.trace(round).read_bytes().count(b"\n") == len(kept)
        first.record(Played(Timing.now(), round.number, whole=True))
        assert JointRound(out, game, second, round).connect(present=False) is None
        assert second.played == {1: True}


def join(stack, tmp_path, name):
    arguments = "study", "run", "study.toml", "--out", "out", "--participant", name
    return stack.enter_context(Terminal(*arguments, cwd=tmp_path, setup=HURRIED_CLOCK))


def until(terminals, condition):
    """Both terminals must go on answering, or one would count as silent."""
    terminals[0].wait_until(lambda: [each.read(0) for each in terminals] and condition())


def all_show(terminals, text):
    until(terminals, lambda: all(text in each.text for each in terminals))


def form_pair(stack, tmp_path):
    host = join(stack, tmp_path, "ann")
    host.wait_for("Waiting for a partner")
    all_show(both := [host, join(stack, tmp_path, "bob")], "The next screen")
    return both


def move(both, step):
    until(both, lambda: all(each.step == step - 1 for each in both))
    both[0].press(UP)
    both[1].press(LEFT)


def test_a_pair_waits_for_a_reader_and_survives_the_death_of_either(tmp_path, out, cli):
    write_study(tmp_path, ONE_ROUND.format("max_steps = 3"))
    with ExitStack() as stack:
        both = form_pair(stack, tmp_path)
        both[0].press(ENTER)
        until(both, lambda: "Waiting for your partner" in both[0].text)
        assert not list(out.path.glob("participants/*/round-*"))
        both[1].press(ENTER)
        for victim, name in enumerate(("ann", "bob")):
            move(both, victim + 1)
            until(both, lambda victim=victim: all(each.step == victim + 1 for each in both))
            both[victim].process.kill()
            both[1 - victim].wait_for("Waiting for your partner")
            both[victim] = join(stack, tmp_path, name)
        move(both, 3)
        all_show(both, "is over")
        for each in both:
            each.press(ENTER, ENTER)
            assert each.wait_for_exit() == 0 and b"code is DONE" in each.output
            assert b"match-tui join" not in each.output
    cli("study", "report", out.path)
    moves = [(row["participant"], row["step"], row["action"]) for row in rows(out.path, "moves")]
    assert moves == [(n, s, a) for n, a in (("ann", "go up"), ("bob", "go left")) for s in "123"]
    assert b"ann" not in b"".join(contents(out.path / "participants" / "bob").values()).split(b'"')


def test_three_play_together_and_wait_for_the_one_who_drops(tmp_path, out, cli):
    text = ONE_ROUND.format("max_steps = 2").replace("kitchen", "gridworld")
    write_study(tmp_path, text.replace("[1, 2]", "[4, 1, 2]"))
    with ExitStack() as stack:
        three = []
        for name in ("ann", "bob", "cy"):
            three.append(join(stack, tmp_path, name))
            all_show(three, "The next screen" if name == "cy" else "Waiting for")
        for each in three:
            each.press(ENTER)
        for step in (0, 1):
            until(three, lambda step=step: all(each.step == step for each in three))
            if step:
                three.pop().process.kill()
                all_show(three, "Waiting for your partner")
                three.append(join(stack, tmp_path, "cy"))
                until(three, lambda: all(each.step == 1 for each in three))
            for each, key in zip(three, (UP, LEFT, UP), strict=True):
                each.press(key)
        all_show(three, "is over")
    cli("study", "report", out.path)
    seats = [(row["participant"], row["seat"]) for row in rows(out.path, "rounds")]
    assert seats == [("ann", "4"), ("bob", "1"), ("cy", "2")]
    assert "".join(row["action"] for row in rows(out.path, "moves")) == "↑↑←←↑↑"
    assert {row["groups"] for row in rows(out.path, "conditions")} == {"1"}


@pytest.mark.parametrize("leaves", [True, False], ids=["leaves", "never moves"])
def test_a_lost_partner_ends_the_study_for_the_other(tmp_path, out, cli, leaves):
    write_study(tmp_path, ONE_ROUND.format("tick = 20\ndropout_timeout = 600"))
    with ExitStack() as stack:
        ann, bob = both = form_pair(stack, tmp_path)
        for each in both:
            each.press(ENTER)
        until(both, lambda: ann.step == bob.step == 0)
        ann.press(UP)
        if leaves:
            bob.press(UP)
            until(both, lambda: ann.step >= 3)
            bob.process.kill()
            ann.wait_for("Waiting for your partner")
        (tmp_path / "hurry").touch()
        all_show([ann] if leaves else both, "LEFT")
    cli("study", "report", out.path)
    statuses = [row["status"] for row in rows(out.path, "participants")]
    assert statuses == ["partner left", "dropped out" if leaves else "partner left"]
    last = (out.path / "participants/ann/round-1.jsonl").read_bytes().splitlines()[-1]
    assert (json.loads(last)["step"] >= 3) == leaves and not json.loads(last).get("done")
    study = read_study(tmp_path / "study.toml")
    with seated(study, out, "cy"), seated(study, out, "di") as newcomer:
        assert newcomer.seating.place == 0


@synchronous
async def test_a_pair_of_browsers_resumes_after_the_server_is_killed(tmp_path, out):
    path = write_study(tmp_path, ONE_ROUND.format("max_steps = 2"))

    async def visit(browser, name, first_time):
        tab = await browser.open(server.link_of(name))
        if first_time:
            await tab.wait_for("The next screen")
            await tab.press(ENTER)
        await tab.wait_for("step 0" if first_time else "step 1")
        await tab.press(UP)
        await tab.wait_for("step 1" if first_time else "is over")
        if first_time:
            return tab
        await tab.press(ENTER, ENTER)
        return (await tab.wait_for_ending())["code"]

    async with Browser() as one, Browser() as two:
        for first_time in (True, False):
            with Server("study", "serve", path, "--out", out.path) as server:
                ends = await asyncio.gather(
                    visit(one, "a", first_time), visit(two, "b", first_time)
                )
    assert ends == ["DONE", "DONE"]
