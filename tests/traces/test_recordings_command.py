import os
import time

import pytest

from match_tui.traces.folder import data_folder, recordings


def test_the_list_states_the_disk_use(cli, record):
    assert cli("recordings").out.startswith("0 recordings, 0 bytes")
    first, second = record(True).path, record(True).path
    (data_folder() / "z\x1b[2J.jsonl").write_text("")
    *rows, total = cli("recordings").out.splitlines()
    assert rows[0].startswith(first.stem)
    assert rows[0].endswith(f"{first.stat().st_size / 1000:.1f} kB  4 seats, thompson, seed 3")
    assert rows[2].startswith(r"z\x1b[2J") and rows[2].endswith("can't be read")
    assert total == f"3 recordings, {second.stat().st_size / 500:.1f} kB, in {data_folder()}"


def finished(trace):
    trace.close()
    return trace.path


def test_removing_by_name_by_age_and_all(cli, record):
    named, old, recent = (finished(record(True)) for _ in range(3))
    os.utime(old, (0, time.time() - 3 * 24 * 3600))
    assert cli("recordings", "remove", named.stem, named.name).out.startswith("Removed 1 rec")
    assert recordings() == [old, recent]
    cli("recordings", "remove", "--older-than", 2)
    assert recordings() == [recent]
    cli("recordings", "remove", "--all")
    assert recordings() == []


def test_a_running_games_trace_and_a_strangers_file_are_kept(cli, record):
    running, _ = record(True), finished(record(True))
    (notes := data_folder() / "notes.jsonl").write_text('{"mine": 1}\n')
    for request in (["--all"], ["--older-than", 0], [running.path.stem]):
        assert "still running" in cli("recordings", "remove", *request).out
        assert set(recordings()) == {running.path, notes}
    cli("recordings", "remove", finished(running).stem, "notes")
    assert recordings() == []


@pytest.mark.parametrize("extra", [None, "missing", "--all", "../../game.jsonl"])
def test_a_doubtful_request_removes_nothing(cli, record, extra):
    kept = finished(record(True))
    result = cli("recordings", "remove", *([kept.stem, extra] if extra else []))
    assert (result.status, recordings()) == (2, [kept])
