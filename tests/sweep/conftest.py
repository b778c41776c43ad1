import shutil
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

import pytest

from match_tui.experiments.sweep import engines
from match_tui.experiments.sweep.folder import Failure

providers = cache(metadata.packages_distributions)  # it reads every installed package


@pytest.fixture(autouse=True)
def no_figures(request, monkeypatch):
    """Figures take most of a small sweep's time."""
    if "figures" not in request.node.name:
        monkeypatch.setattr("match_tui.experiments.report.page.can_plot", lambda: False)


@pytest.fixture
def sweep(cli, tmp_path, monkeypatch):
    """Writes a sweep file and runs it in this process. Only `--jobs` starts worker processes."""
    monkeypatch.setattr(metadata, "packages_distributions", providers)

    def run(text, *options, out="out"):
        (tmp_path / "sweep.toml").write_text(text)
        with pytest.MonkeyPatch.context() as patch:
            if not options:
                patch.setattr(engines, "on_this_machine", in_this_process)
                patch.setattr("match_tui.experiments.shards._imported", {})  # as in a new worker
            return cli("sweep", tmp_path / "sweep.toml", "--out", tmp_path / out, *options)

    def in_this_process(tasks, **options):
        yield from ((name, Failure.catching(task)) for name, task in tasks)

    return run


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """The toy's module, under a name that no process has imported yet."""
    name = f"toy_{tmp_path.name}"
    shutil.copy(Path(__file__).with_name("toy.py"), tmp_path / f"{name}.py")
    monkeypatch.setattr(sys, "path", [*sys.path])
    return name
