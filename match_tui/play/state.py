"""An episode's state."""

from typing import Any

from match_tui.core.arrays import take
from match_tui.play.episode import Episode


def state_of(episode: Episode) -> Any:
    """With no episode axis."""
    return take(episode._loop.batch.state, episode._recorder().column)
