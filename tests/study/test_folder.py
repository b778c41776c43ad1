"""Enrolment, resuming and all that must never mix, without the screen."""

import json
import os
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from random import Random

import pytest

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.play.controls import KeyTime
from match_tui.play.requests import GiveOrder, Submit
from match_tui.study import file, folder
from match_tui.study.file import read_study
from match_tui.study.folder import Folder
from match_tui.study.report import Report
from match_tui.study.round import RoundSession
from match_tui.study.simulate import do_task, take_turn
from match_tui.traces import Trace
from tests.study.support import QUESTIONS, SHORT, contents, rows, seated, write_study

UNREPEATABLE = """
import itertools, gymnasium
starts = itertools.count()

class Drift(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(999), gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.at = next(starts)
        return self.at, {}

    def step(self, action):
        return self.at, 1.0, False, False, {}
"""


@pytest.fixture
def study(tmp_path):
    return read_study(write_study(tmp_path, SHORT + QUESTIONS, instructions="Hello"))


@pytest.fixture
def out(tmp_path):
    return Folder(tmp_path / "out")


def enrol(study, out, name):
    with seated(study, out, name) as participant:
        return participant.seating.place


def begin(study, participant):
    return RoundSession(study.games[participant.task.condition], [participant], participant.task)


@contextmanager
def files_limited_to(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        signal.signal(signal.SIGXFSZ, handler)


def test_twenty_who_come_at_once_get_a_place_each(study, out):
    with ThreadPoolExecutor(20) as pool:
        places = pool.map(lambda number: enrol(study, out, f"p{number}"), range(20))
    assert sorted(places) == list(range(20))


def test_an_id_keeps_its_place_in_any_case_and_an_erased_one_frees_it(study, out):
    assert [enrol(study, out, name) for name in ("Ada", "b", "ADA", "c")] == [0, 1, 0, 2]
    shutil.rmtree(out.path / "participants" / "b")
    assert enrol(study, out, "d") == 1
    assert [path.name for path in out.enrolled()] == ["ada", "c", "d"]


def test_one_id_cannot_play_twice_at_once(study, out, monkeypatch):
    monkeypatch.setattr(folder, "HANGUP_SECONDS", 0)
    with seated(study, out):
        before = contents(out.path)
        with pytest.raises(UserError, match="P1 is already playing"):
            enrol(study, out, "P1")
        assert contents(out.path) == before
    assert enrol(study, out, "p1") == 0


@pytest.mark.parametrize(
    "name", ["", "..", "../x", "/tmp/x", "a/b", "a\n", "-a", "a@b.c", "José", "x" * 41]
)
def test_an_id_cannot_name_a_path(cli, tmp_path, name):
    done = cli(
        "study", "run", write_study(tmp_path), "--out", tmp_path / "o", "--participant", name
    )
    assert done.status == 2 and "bad participant" in done.err and "no accents" in done.err
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]


@pytest.mark.parametrize(
    ("name", "old", "new", "part"),
    [
        ("study.toml", '"none"', '"ucb"', "conditions"),
        ("study.toml", "max_steps", "rounds = 2\nmax_steps", "rounds"),
        ("study.toml", "Left", "West", "questions"),
        ("instructions.md", "Hello", "Hi", "pages"),
    ],
)
def test_a_changed_study_never_mixes_with_old_data(study, out, tmp_path, name, old, new, part):
    enrol(study, out, "p1")
    before, path = contents(out.path), tmp_path / name
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UserError, match=f"its {part} changed"):
        enrol(read_study(tmp_path / "study.toml"), out, "p2")
    assert contents(out.path) == before


def test_nor_does_another_release_or_simulated_data(study, out, tmp_path, cli, monkeypatch):
    enrol(study, out, "p1")
    path, before = tmp_path / "study.toml", contents(out.path)
    done = cli("study", "run", path, "--out", out.path, "--simulate", 1)
    assert done.status == 2 and "holds people's data" in done.err
    assert cli("study", "run", path, "--out", tmp_path / "trial", "--simulate", 1).status == 0
    done = cli("study", "run", path, "--out", tmp_path / "trial", "--participant", "p2")
    assert done.status == 2 and "holds simulated data" in done.err
    monkeypatch.setattr(file, "VERSION", "99")
    with pytest.raises(UserError, match="Go on with that release"):
        enrol(read_study(path), out, "p2")
    assert contents(out.path) == before


def test_a_crash_in_any_line_of_a_round_loses_that_line_alone(study, out):
    with seated(study, out) as participant:
        session = begin(study, participant)
        for _ in range(4):
            take_turn(session, Random(0))
        trace = participant.trace(participant.task)
    whole, steps = trace.read_bytes(), session.branch.steps[:]
    ends = [at + 1 for at, byte in enumerate(whole) if byte == ord("\n")]
    for size in (0, *(end + shift for end in ends for shift in (-200, -1, 0))):
        trace.write_bytes(whole[:size])
        lines = max(whole[:size].count(b"\n"), 2)  # the header and step 0 are written anew
        with seated(study, out) as participant:
            assert begin(study, participant).branch.steps[:] == steps[: lines - 1]
        assert trace.read_bytes() == whole[: ends[lines - 1]]


def test_a_line_of_the_log_that_was_cut_is_asked_again(study, out):
    with seated(study, out) as participant:
        while participant.task:
            do_task(study, participant)
    log = participant.folder / "log.jsonl"
    log.write_bytes(log.read_bytes()[:-5])
    with seated(study, out) as participant:
        assert participant.task.question == "notes"
        do_task(study, participant)
    events = [json.loads(line)["event"] for line in log.read_text().splitlines()]
    assert events[-3:] == ["answered", "returned", "answered"]


def test_a_full_disk_stops_a_round_at_its_last_saved_step(study, out):
    with seated(study, out) as participant:
        take_turn(session := begin(study, participant), Random(0))
        saved = (trace := participant.trace(participant.task)).read_bytes()
        with files_limited_to(len(saved) + 100), pytest.raises(UserError, match="disk is full"):
            take_turn(session, Random(0))
    assert trace.read_bytes() == saved
    with seated(study, out) as participant:
        assert begin(study, participant).branch.last.step == 1


def test_a_participant_who_is_deleted_while_playing_is_told_so(study, out):
    with seated(study, out) as participant:
        session = begin(study, participant)
        shutil.rmtree(participant.folder)
        with pytest.raises(UserError, match="data has been deleted"):
            take_turn(session, Random(0))
    assert out.enrolled() == []


def test_a_new_folder_and_all_in_it_are_synced(study, out, monkeypatch):
    synced = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    enrol(study, out, "p1")
    log = out.path / "participants" / "p1" / "log.jsonl"
    for path in (out.path / "study.json", log, *log.parents[:4]):
        assert path.stat().st_ino in synced


def test_who_is_playing_is_known_without_write_access(study, out, monkeypatch):
    def read_only(path, mode="r", *others, usual=Path.open, **options):
        assert mode == "rb"
        return usual(path, mode, *others, **options)

    with seated(study, out) as participant, monkeypatch.context() as patch:
        patch.setattr(Path, "open", read_only)
        assert participant.holds()
    assert not participant.holds()


def test_a_standing_order_is_resumed_until_it_is_done(tmp_path, out, no_figures):
    text = SHORT.replace("gridworld", "kitchen").replace("= 6", "= 40").replace("none", "obey")
    study = read_study(write_study(tmp_path, text.replace("thompson", "obey")))
    with seated(study, out) as participant:
        session = begin(study, participant)
        session.apply(GiveOrder(1, "fetch an onion", KeyTime(0, 0.25)))
        while session.branch.last.scene.cooks[1].holds is None:
            assert session.next.orders == {0: (1, "fetch an onion")}
            session.apply(Submit(session.branch.last.step, Override(4, 0)))
            session = begin(study, participant)
        assert session.next.orders == {}
    Report(out)
    first, second, *_ = rows(out.path, "moves")
    assert (first["order"], first["command_reaction"]) == ("fetch an onion", "0.25")
    assert (second["order"], second["commands_obeyed"]) == ("", "1")


def test_teammates_play_on_once_the_participant_has_finished(tmp_path, out, cli, no_figures):
    (tmp_path / "map.txt").write_text("S.E")
    text = SHORT.replace("max_steps = 6", "map = 'map.txt'\nskills = [1, 0, 0, 0]")
    assert cli("study", "run", write_study(tmp_path, text), "--out", out.path, "--simulate", 1).out
    cli("study", "report", out.path)
    row = next(row for row in rows(out.path, "rounds") if row["condition"] == "quiet")
    with Trace.open(out.path / row["trace"]) as trace:
        turns = sum(step.agents[0].followed is not None for step in trace)
        assert trace[-1].done and turns < trace[-1].step == int(row["steps"])
    assert sum(move["condition"] == "quiet" for move in rows(out.path, "moves")) == turns


def test_a_world_that_cannot_be_resumed_ends_its_round_and_no_path_is_stored(tmp_path, out):
    (code := tmp_path / "drifting.py").write_text(UNREPEATABLE)
    path = write_study(tmp_path, SHORT.replace("gridworld", "drifting:Drift") + QUESTIONS)
    with seated(study := read_study(path), out) as participant:
        take_turn(begin(study, participant), Random(0))
        saved = (trace := participant.trace(participant.task)).read_bytes()
        assert begin(study, participant).over and not participant.events[-1].whole
        assert participant.tasks[1].question == "trust"  # which is no longer asked
        assert (participant.task.number, trace.read_bytes()) == (2, saved)
    for stored in contents(out.path).values():
        assert bytes(tmp_path) not in stored and bytes(Path.home()) not in stored
    code.write_text(UNREPEATABLE + "\n# changed")
    with pytest.raises(UserError, match=r"drifting\.py has changed"):
        enrol(read_study(path), out, "p2")


def test_a_file_that_a_policy_reads_is_part_of_the_study(tmp_path, out):
    (tmp_path / "partner.py").write_text(
        "from pathlib import Path\n"
        "def act(seen): return int(Path(__file__).with_name('weights.json').read_text())"
    )
    path = write_study(tmp_path, "policy = 'partner:act'\n" + SHORT.replace("gridworld", "kitchen"))
    (tmp_path / "weights.json").write_text("1")
    assert [enrol(read_study(path), out, name) for name in ("p1", "p2")] == [0, 1]
    (tmp_path / "weights.json").write_text("2")
    with pytest.raises(UserError, match="seat 1's policy behaves differently"):
        enrol(read_study(path), out, "p3")
