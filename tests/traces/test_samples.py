"""Every release must open the traces of earlier ones. Add samples, but never change one."""

import json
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
