import os
import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from match_tui.cli import main
from tests.terminal import Terminal

# Tests run side by side, and torch's results depend on its number of threads.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

os.environ.pop("NO_COLOR", None)  # the snapshots are in colour

Terminal.forks = True

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def private_data_folder(tmp_path_factory, monkeypatch):
    """No test writes to the real user's data folder."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
    monkeypatch.setenv(
        "XDG_STATE_HOME", str(tmp_path_factory.mktemp("s"))
    )  # sockets' paths are short


@pytest.fixture
def cli(monkeypatch, capfd):
    """Runs the command line in this process, as `cli("run", "gridworld")`."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["match-tui", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return Finished(exit.value.code, *capfd.readouterr())

    return run
