import os
import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def without_matplotlib(tmp_path_factory):
    """A folder that hides matplotlib from a new process, if it is on PYTHONPATH."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "sitecustomize.py").write_text("import sys\nsys.modules['matplotlib'] = None\n")
    return folder


@pytest.fixture(autouse=True)
def no_figures(request, monkeypatch, without_matplotlib):
    """Figures take most of a small sweep's time."""
    if "figures" not in request.node.name:
        monkeypatch.setattr("match_tui.experiments.report.page.can_plot", lambda: False)
        monkeypatch.setenv("PYTHONPATH", str(without_matplotlib), prepend=os.pathsep)


@pytest.fixture
def sweep(cli, tmp_path):
    """Writes a sweep file and runs it in this process, with worker processes."""

    def run(text, *options, out="out"):
        (tmp_path / "sweep.toml").write_text(text)
        return cli("sweep", tmp_path / "sweep.toml", "--out", tmp_path / out, *options)

    return run


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """The toy's module, under a name that no process has imported yet."""
    name = f"toy_{tmp_path.name}"
    shutil.copy(Path(__file__).with_name("toy.py"), tmp_path / f"{name}.py")
    monkeypatch.setattr(sys, "path", [*sys.path])
    return name
