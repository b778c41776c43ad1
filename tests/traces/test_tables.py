"""A trace as columns and as CSV, against its lines as the standard library reads them."""

import io
import json

import pandas as pd
import pytest

from match_tui.core.errors import UserError
from match_tui.traces import Trace


def test_the_columns_hold_what_the_lines_do(path):
    lines = [json.loads(line) for line in path.read_text().splitlines()[1:]]
    with Trace.open(path) as trace:
        agents = pd.DataFrame(trace.columns()).set_index(["episode", "step", "seat"])
        pairs = pd.DataFrame(trace.columns("pairs"))
        with pytest.raises(UserError, match="choose from agents, pairs"):
            trace.columns("steps")
    assert agents.score.tolist() == [agent["score"] for line in lines for agent in line["agents"]]
    assert agents.action[1, 5, 2] == lines[-1]["agents"][2]["action"]
    assert len(pairs) == len(lines) * 4 * 3
    last = pairs.tail(12).set_index(["speaker", "listener"])
    assert last.trust[3, 0] == lines[-1]["agents"][0]["trust"][3]
    assert last.fate.dropna().to_dict() == {
        (command["speaker"], command["listener"]): command["fate"]
        for command in lines[-1]["commands"]
    }


def test_csv_has_the_same_numbers_and_no_formula_or_escape_code(cli, path, edit):
    edit(1, "stage.seats.0.name", "=cmd()")
    edit(3, "agents.0.action", "@sum\x1b[2J")
    table = pd.read_csv(io.StringIO(cli("export").out))
    assert (table.name[0], table.action[4]) == ("'=cmd()", r"'@sum\x1b[2J")
    with Trace.open(path) as trace:
        assert table.score.tolist() == pytest.approx(trace.columns()["score"], rel=1e-12)


def test_export_replaces_only_its_own_file(cli, path):
    out = path.with_suffix(".csv")
    for _ in range(2):
        assert cli("export", path, "--table", "pairs", "--out", out).status == 0
    assert out.read_text().startswith("episode,step,speaker,listener,")
    before = path.read_bytes()
    assert cli("export", path, "--out", path).status == 2
    assert path.read_bytes() == before
