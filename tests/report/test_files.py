import csv
import io

import numpy as np
import pytest

from match_tui.core.errors import UserError
from match_tui.files import RECORD, Outputs, write_rows


@pytest.fixture
def written(tmp_path):
    Outputs(tmp_path, "train", 1).write("a/b.txt", b"first")
    return tmp_path / "a/b.txt"


def test_the_same_command_replaces_and_removes_its_own_file_in_a_moved_folder(tmp_path):
    Outputs(tmp_path / "here", "train", 1).write("a.txt", b"first")
    again = Outputs((tmp_path / "here").rename(tmp_path / "there"), "train", 1)
    again.claim("a.txt", "new.txt")
    again.write("a.txt", b"second")
    assert (tmp_path / "there/a.txt").read_bytes() == b"second"
    again.remove("a.txt", "absent.txt")
    assert [path.name for path in (tmp_path / "there").iterdir()] == [RECORD]


@pytest.mark.parametrize(
    ("listener", "change", "cause"),
    [
        (2, lambda path: None, "different command"),
        (1, lambda path: path.write_text("first, with notes"), "changed since"),
        (1, lambda path: (path.parents[1] / RECORD).unlink(), "no record"),
        (1, lambda path: path.symlink_to(path.rename(path.with_name("c"))), "plain file"),
    ],
)
def test_no_other_file_is_replaced_or_removed(written, tmp_path, listener, change, cause):
    change(written)
    before, outputs = written.read_bytes(), Outputs(tmp_path, "train", listener)
    with pytest.raises(UserError, match=cause):
        outputs.claim("a/b.txt")
    with pytest.raises(UserError, match=cause):
        outputs.write("a/b.txt", b"second")
    outputs.remove("a/b.txt")
    assert written.read_bytes() == before


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with pytest.raises(UserError, match="no record"), Outputs(tmp_path).writing("a") as draft:
        draft.write_text("ours")
        (tmp_path / "a").write_text("theirs")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["theirs"]


def test_an_interruption_leaves_the_old_file_whole_and_still_ours(written, tmp_path):
    with (
        pytest.raises(KeyboardInterrupt),
        Outputs(tmp_path, "train", 1).writing("a/b.txt") as draft,
    ):
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in written.parent.iterdir()] == ["first"]
    with (tmp_path / RECORD).open("ab") as record:
        record.write(b"\ntorn \xff")
    for content in b"second", b"third":
        Outputs(tmp_path, "train", 1).write("a/b.txt", content)
    assert written.read_bytes() == b"third"


def test_a_folder_that_cannot_be_written_is_named(written):
    with pytest.raises(UserError, match=r"can't write to .*b\.txt"):
        Outputs(written).claim()


def test_csv_keeps_numbers_whole_and_text_from_being_a_formula():
    cases = [
        *((text, "'" + text) for text in ("=1+1", " @a", "-2+3", "+a", "＝1", '"=1')),
        ("a;=1", "a;'=1"),
        ("\t=1\r\n\x1b[2J", "\\t=1\\r\\n\\x1b[2J"),
        *((text, text) for text in ("-9.3", 'a,"b"', "a-b=c", "très\xa0bien")),
        (-1 / 3, repr(-1 / 3)),
        (np.float64(-np.inf), "-inf"),
        (np.int8(-3), "-3"),
        (None, ""),
    ]
    given, expected = zip(*cases, strict=True)
    write_rows(file := io.StringIO(), [given])
    assert list(csv.reader(io.StringIO(file.getvalue()))) == [list(expected)]
