import errno
import os
import resource
import tracemalloc
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.play.episode import Episode
from match_tui.records import Turn
from match_tui.scenarios import BUILT_IN, load_settings
from match_tui.scenarios.methods import METHODS
from match_tui.scenes import Text
from match_tui.traces import Header, Trace, TraceError, lines
from match_tui.traces.folder import latest, recordings


@contextmanager
def disk_of(size):
    """The kernel refuses to let any file grow past `size`."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def read(path):
    with Trace.open(path) as trace:
        return list(trace)


@pytest.mark.parametrize(
    ("scenario", "method"),
    [*((name, "thompson") for name in BUILT_IN), *(("gridworld", name) for name in METHODS)],
)
def test_a_game_reads_back_as_it_was_played(scenario, method, tmp_path):
    settings = load_settings(scenario, {"method": method})
    episode = Episode(settings)
    own = episode.prompt(0).suggestion
    turn = Turn({0: Override(action=own, commands={})}, humans=(0,))
    played = [episode.step, episode.advance(turn), episode.advance(), episode.advance()]
    header = Header.of(settings, episode.scenario.stage)
    with Trace.create(header, tmp_path / "game.jsonl") as trace:
        for step in played:
            trace.append(step)
    with Trace.open(trace.path) as opened:
        assert list(opened) == played
        assert opened.header == header


def test_a_trace_is_a_sequence(record, steps):
    trace = record(False)
    assert (len(trace), trace[-1], trace[2:9:3]) == (12, steps[-1], steps[2:9:3])
    with pytest.raises(IndexError):
        trace[12]


def test_each_step_is_on_disk_before_the_next(record, steps):
    trace = record(True, steps[:1])
    trace.append(steps[1])
    assert read(trace.path) == steps[:2]


def test_an_existing_file_is_never_overwritten(record, path):
    before = path.read_bytes()
    with pytest.raises(UserError, match="never overwritten"):
        record(path)
    assert path.read_bytes() == before
    assert len({record(True).path for _ in range(3)}) == len(recordings()) == 3


def test_a_missing_folder_is_named(record, tmp_path):
    with pytest.raises(UserError, match=r"nowhere.*No such file"):
        record(tmp_path / "nowhere" / "game.jsonl")


def test_with_recording_off_nothing_is_kept_and_memory_stays_small(record, steps):
    tracemalloc.start()
    trace = record(False, steps * 200)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 50 * len(trace)  # a line is about 3,000 bytes
    assert (trace.path, recordings(), trace[7]) == (None, [], steps[7])


def test_a_full_disk_stops_the_recording_but_not_the_game(record, steps, path, tmp_path):
    header_and_three = len(b"".join(path.read_bytes().splitlines(keepends=True)[:4]))
    with disk_of(header_and_three + 100):
        trace = record(tmp_path / "full.jsonl")
    assert trace.stopped == os.strerror(errno.EFBIG)
    assert list(trace) == steps
    assert trace.path.stat().st_size == header_and_three
    assert read(trace.path) == steps[:3]


@pytest.mark.parametrize("room", [0, 100, 1500])  # the last is enough for the header
def test_a_full_disk_leaves_no_file_without_a_step(record, steps, room):
    original = record(True)
    with disk_of(room):
        branch = original.beside()
        branch.append(steps[0])
    original.beside().close()
    assert (branch.path, branch[0], recordings()) == (None, steps[0], [original.path])
    assert latest() == original.path


def test_after_a_full_disk_only_the_latest_steps_stay_in_memory(record, steps, monkeypatch):
    monkeypatch.setattr(lines, "BYTES_IN_MEMORY", 10_000)
    with disk_of(0):
        trace = record(True)
    assert trace[-2:] == steps[-2:]
    with pytest.raises(TraceError, match="wasn't kept"):
        trace[0]


def test_a_data_folder_that_cannot_be_made_does_not_end_the_game(record, steps, path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(path))
    trace = record(True)
    assert (trace.stopped, trace.path, list(trace)) == ("Not a directory", None, steps)


def test_another_line_of_play_is_recorded_beside_the_first(record, steps, tmp_path):
    with record(tmp_path / "game.jsonl").beside() as branch:
        branch.append(steps[0])
    assert (branch.path, read(branch.path)) == (tmp_path / "game-2.jsonl", steps[:1])
    assert read(tmp_path / "game.jsonl") == steps
    with record(False).beside() as unrecorded:
        assert unrecorded.path is None


def test_finding_a_step(record):
    trace = record(False)
    found = [trace.find(4), trace.find(4, 1), trace.find(6), trace.find(0, 2)]
    assert found == [4, 10, None, None]


def test_a_rerun_is_compared_by_its_digest_where_it_has_one(record, steps):
    redrawn = replace(steps[0], scene=Text(("another release",)))
    assert record(False).holds(0, steps[0])
    assert not record(False).holds(0, redrawn)
    hashed = record(False, [replace(steps[0], digest="a")])
    assert hashed.holds(0, replace(redrawn, digest="a"))
    assert not hashed.holds(0, replace(steps[0], digest="b"))
