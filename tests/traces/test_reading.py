import base64
import gzip
import os
import tracemalloc
import zlib
from codecs import BOM_UTF8

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from match_tui.play.branch import Branch
from match_tui.play.marks import Mark
from match_tui.traces import Trace, TraceError, index


def read(path):
    with Trace.open(path) as trace:
        return list(trace)


def image(width, height, size):
    data = base64.b64encode(zlib.compress(bytes(size))).decode()
    return {"kind": "pixels", "width": width, "height": height, "data": data}


def plane(shape, corners=((0, 0), (1, 1))):
    return {"kind": "plane", "corners": corners, "shapes": [shape]}


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: BOM_UTF8 + data,
        lambda data: BOM_UTF8 + b"\r\n" + data.replace(b"\n", b"  \n\n") + b"\n",
        lambda data: data.rstrip(),
    ],
    ids=["CRLF", "BOM", "empty lines", "no last newline"],
)
def test_a_resaved_trace_reads_as_the_clean_one(path, steps, resave):
    path.write_bytes(resave(path.read_bytes()))
    assert read(path) == steps


@pytest.mark.parametrize("ending", [b"", b"\n", b"\0" * 4096], ids=["cut", "resaved", "zeros"])
@pytest.mark.parametrize("missing", [2, 7, 1000])
def test_a_cut_last_line_opens_up_to_that_line(path, steps, missing, ending):
    path.write_bytes(path.read_bytes()[:-missing] + ending)
    with Trace.open(path) as trace:
        assert (list(trace), trace.cut) == (steps[:-1], True)


def test_a_last_line_may_be_cut_anywhere(record, steps):
    path = record(True, steps[:2]).path
    whole = path.read_bytes()
    for size in range(len(whole) - 2, whole.rindex(b"\n", 0, -1), -1):
        os.truncate(path, size)
        with Trace.open(path) as trace:
            assert len(trace) == 1


def test_a_last_line_that_is_whole_but_damaged_is_no_cut(path):
    path.write_bytes(path.read_bytes()[:-2] + b",}\n")
    with pytest.raises(TraceError, match="line 13: JSON is malformed"):
        Trace.open(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda line: line[:500] + b"\n", "line 4: "),
        (lambda line: b"\n\nhello\n", "line 6: JSON is malformed"),
        (lambda line: b"", "line 4: step 3 stands where step 2 should"),
        (lambda line: line * 2, "line 5: step 2 stands where step 3 should"),
        (lambda line: line.replace(b"thompson", b"\xe9"), "line 4: .*UTF-8"),
        (lambda line: b'{"x":' + b"[" * 10**7 + b"\n", "line 4: it is nested too deeply"),
        (lambda line: b"{" * index.MAX_LINE_BYTES + b"\n", "line 4: it is over the limit"),
    ],
)
def test_a_damaged_line_is_named(path, change, message):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[:3], change(lines[3]), *lines[4:]]))
    with pytest.raises(TraceError, match=message):
        Trace.open(path)


@pytest.mark.parametrize(
    ("line", "keys", "value", "cause"),
    [
        (1, "version", 2, "version 2, is newer"),
        (1, "stage.seats", [], "1 to 64 seats"),
        (1, "stage.seats", [{"name": "x"}] * 65, "1 to 64 seats"),
        (1, "stage.tiles", ["S.", "E"], "rows differ"),
        (1, "stage.tiles", ["." * 2000], "over 1024"),
        (1, "settings.seed", "\x1b[2J", "no seed"),
        (2, "opening", None, "`opening`"),
        (2, "opening", {"batch": 10**12}, "`batch` is over"),
        (2, "opening", {"column": 1}, "`column`"),
        (2, "opening", {"episode": 7}, "another episode"),
        (5, "agents", [], "0 items for 4 seats"),
        (5, "agents.1.score", "high", r"Expected `float`.*agents\[1\].score"),
        (5, "agents.1.followed", 4, "names seat 4"),
        (5, "agents.1.followed", -1, "names seat -1"),
        (5, "agents.1.action", {"up": 1}, "numbers or text"),
        (5, "agents.1.incoming.chance", [0, 0, 0, 1e300], "from 0 to 1"),
        (5, "agents.1.outgoing.draws", [1, 2], "`draws` has 2"),
        (5, "agents.1.terms", {"advantage": [1]}, "`terms` has 1"),
        (5, "hierarchy", [[0, 1], [1, 3]], "each seat once"),
        (5, "commands.0.listener", 7, "names seat 7"),
        (5, "turn", {"overrides": {"0": {"commands": {"9": 1}}}}, "names seat 9"),
        (5, "turn", {"overrides": {"0": {"trust": 1}}}, "`trust`"),
        (5, "turn", {"overrides": {"0": {"commands": {"1": 99}}}}, "unknown move"),
        (5, "agents.1.incoming.spread", [0, 0, 0, 1e308], "too large"),
        (5, "scene.cells.0", [8, 0], "off the map"),
        (5, "scene", {"kind": "truth", "advantages": [[1]] * 4}, "`advantages`"),
        (5, "scene", plane({"form": "box", "points": [[0, 0]]}), "`points`"),
        (5, "scene", plane({"form": "marker", "points": [[0, 0]]}, [[0, 0], [0, 1]]), "corners"),
        (5, "scene", {"kind": "text", "lines": [], "highlights": [[0, 0, 1, 1, True]]}, "range"),
        (5, "scene", image(10**6, 10**6, 3), "<= 1024.*width"),
        (5, "scene", image(2, 2, 11), "isn't 2×2"),
        (5, "episode", 1, "out of order"),
        (13, "agents", [], "0 items for 4 seats"),
    ],
)
def test_valid_json_that_makes_no_sense_is_named(path, edit, line, keys, value, cause):
    edit(line, keys, value)
    with pytest.raises(TraceError, match=f"line {line}: .*{cause}"):
        Trace.open(path)


def test_an_image_is_never_unpacked_past_its_size(path, edit):
    edit(5, "scene", image(2, 2, 12))
    assert len(read(path)) == 12
    edit(5, "scene", image(2, 2, 30_000_000))
    tracemalloc.start()
    with pytest.raises(TraceError, match="line 5"):
        Trace.open(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000


@pytest.mark.parametrize("skimmed", [0, 10**9])
def test_far_into_a_long_trace_damage_is_named_on_reading(path, edit, steps, monkeypatch, skimmed):
    monkeypatch.setattr(index, "CHECKED_BYTES", 0)
    monkeypatch.setattr(index, "SKIMMED_BYTES", skimmed)
    edit(5, "agents", [])
    path.write_bytes(b"\n" + path.read_bytes()[:-9])
    with Trace.open(path) as trace:
        assert (trace[2], trace[-1]) == (steps[2], steps[-2])
        with pytest.raises(TraceError, match="line 6: `agents` has 0"):
            trace[3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: b"S..\n..E\n", "line 1: this isn't a match-tui trace"),
        (lambda data: b'{"format": "other", "version": 9}\n', "isn't a match-tui trace"),
        (lambda data: data.partition(b"\n")[2], "isn't a match-tui trace"),
        (gzip.compress, "isn't a match-tui trace"),
        (lambda data: data[:200], "line 1: .*truncated"),
        (lambda data: data.partition(b"\n")[0], "holds no whole step"),
    ],
)
def test_the_wrong_kind_of_file(path, content, message):
    path.write_bytes(content(path.read_bytes()))
    with pytest.raises(TraceError, match=message):
        Trace.open(path)


def test_what_is_no_file_at_all(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, message in (("pipe", "isn't a file"), (".", "isn't a file"), ("x", "No such file")):
        with pytest.raises(TraceError, match=message):
            Trace.open(tmp_path / name)


def test_names_stay_text(path, edit):
    edit(1, "stage.seats.0.name", "[b]é\x1b[2J\n")
    edit(3, "method", "\x9b2J")
    edit(3, "agents.0.terms", {"\x07": 1})
    with Trace.open(path) as trace:
        assert trace.header.stage.seats[0].name == r"[b]é\x1b[2J\n"
        assert (trace[1].method, trace[1].agents[0].terms) == (r"\x9b2J", {r"\x07": 1})


def test_fields_from_a_later_release_are_skipped(path, edit, steps):
    edit(1, "author", "x")
    edit(3, "agents.0.mood", [1])
    assert read(path) == steps


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(st.integers(0, 8000), st.integers(0, 20), st.binary(max_size=4))
def test_any_damage_opens_or_gets_a_message(path, start, length, junk):
    data, damaged = path.read_bytes(), path.with_name("damaged.jsonl")
    damaged.write_bytes(data[:start] + junk + data[start + length :])
    try:
        assert len(read(damaged)) == 12
    except TraceError as error:
        assert ", line " in str(error)


@pytest.mark.parametrize(
    "damage", [("commands", [{"listener": 9, "fate": "followed"}]), ("step", "")]
)
def test_a_damaged_step_gets_no_mark_and_spoils_no_other(path, edit, monkeypatch, damage):
    monkeypatch.setattr("match_tui.traces.index.CHECKED_BYTES", 0)
    monkeypatch.setattr("match_tui.traces.index.SKIMMED_BYTES", 0)
    edit(3, *damage)
    with Trace.open(path) as trace:
        branch = Branch("recording", trace)
        branch.mark(len(trace))
    assert [branch.marker.marks[n] for n in (0, 1, 6)] == [Mark.OPENING, 0, Mark.OPENING]
