import pytest

from match_tui.scenarios import practice


@pytest.fixture
def short_practice(monkeypatch):
    """One batch of 24 episodes of 120 steps, in practice and for each leader of the oracle."""
    monkeypatch.setattr(practice, "STEPS", 24 * 120)
