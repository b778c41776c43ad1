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


def test_removing_by_name_by_age_and_all(cli, record):
    named, old, recent = (record(True).path for _ in range(3))
    os.utime(old, (0, time.time() - 3 * 24 * 3600))
    assert cli("recordings", "remove", named.stem, named.name).out.startswith("Removed 1 rec")
    assert recordings() == [old, recent]
    cli("recordings", "remove", "--older-than", 2)
    assert recordings() == [recent]
    cli("recordings", "remove", "--all")
    assert recordings() == []


@pytest.mark.parametrize("extra", [None, "missing", "--all", "../../game.jsonl"])
def test_a_doubtful_request_removes_nothing(cli, record, extra):
    kept = record(True).path
    finished = cli("recordings", "remove", *([kept.stem, extra] if extra else []))
    assert (finished.status, recordings()) == (2, [kept])
