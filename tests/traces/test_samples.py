"""Every release must open the traces of earlier ones. Add samples, but never change one."""

import json
import re
from pathlib import Path

import msgspec
import pytest

from match_tui.traces import Trace

SAMPLES = sorted(Path(__file__).with_name("samples").glob("*.jsonl"))


def is_within(stored, read):
    """A later release may add fields, but must lose none."""
    if isinstance(stored, dict):
        return all(key in read and is_within(stored[key], read[key]) for key in stored)
    if isinstance(stored, list):
        return len(stored) == len(read) and all(map(is_within, stored, read))
    return stored == read


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_a_kept_trace_opens_with_all_that_it_holds(path):
    stored = [json.loads(line) for line in path.read_text().splitlines()]
    with Trace.open(path) as trace:
        assert is_within(stored, json.loads(msgspec.json.encode([trace.header, *trace])))
        assert path.stem.endswith(type(trace[0].scene).__name__.lower())


def test_the_guides_pandas_example(path, steps):
    guide = Path(__file__).parents[2] / "docs" / "traces.md"
    (example,) = re.findall(r"```python\n(.*?)```", guide.read_text(), re.DOTALL)
    exec(example.replace("examples/game.jsonl", str(path)), names := {})
    assert (names["settings"]["seed"], names["settings"]["map"][0]) == (3, "S")
    assert names["scores"].shape == (12, 4)
    assert names["scores"].loc[(1, 5), 2] == pytest.approx(steps[-1].agents[2].score)
