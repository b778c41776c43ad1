import json

import pytest

from match_tui.play.episode import Episode
from match_tui.scenarios import load_settings
from match_tui.traces import Header, Trace


@pytest.fixture(scope="session")
def game():
    """A header, and two episodes of steps 0 to 5 with the bandits kept."""
    settings = load_settings("gridworld", {"method": "thompson", "seed": 3, "max_steps": 5})
    first = Episode(settings)
    steps = [first.step, *(first.advance() for _ in range(5))]
    second = Episode(settings, first.scenario, first.next_opening(keep_bandits=True))
    steps += [second.step, *(second.advance() for _ in range(5))]
    return Header.of(settings, first.scenario.stage), steps


@pytest.fixture
def steps(game):
    return game[1]


@pytest.fixture
def record(game):
    """Records the game, or other steps, and gives the trace still open."""
    traces = []

    def create(where, steps=game[1]):
        traces.append(Trace.create(game[0], where))
        for step in steps:
            traces[-1].append(step)
        return traces[-1]

    yield create
    for trace in traces:
        trace.close()


@pytest.fixture
def path(record, tmp_path):
    return record(tmp_path / "game.jsonl").path


@pytest.fixture
def edit(path):
    """Sets one value in a line of the file, as `edit(3, "agents.0.followed", 9)`."""

    def change(line, keys, value):
        lines = path.read_text().splitlines()
        record = node = json.loads(lines[line - 1])
        *parents, last = (int(key) if key.isdigit() else key for key in keys.split("."))
        for key in parents:
            node = node[key]
        node[last] = value
        lines[line - 1] = json.dumps(record)
        path.write_text("\n".join(lines) + "\n")

    return change
