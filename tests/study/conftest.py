import pytest

from match_tui.experiments.report import page


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(page, "can_plot", lambda: False)
