"""From a number to its episode: plays a counted episode again, and checks that it is the same."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.game.episode import Episode
from match_tui.scenarios import restore_settings
from match_tui.scenarios.base import Scenario, Settings
from match_tui.sweep.grid import read_grid
from match_tui.sweep.plan import identify
from match_tui.sweep.sources import Sources, digest
from match_tui.sweep.study import Cell, Study
from match_tui.sweep.summary import Counted

# Another processor may round differently in the last digits.
TOLERANCE = 1e-6


class Casting:
    """Finds a cell's settings. Those from a sweep file that the user named again are trusted."""

    def __init__(self, file: Path | None = None) -> None:
        points = read_grid(file).points if file else ()
        hashed = cache(digest)
        self._named = {identify(point.settings, hashed)[0]: point.settings for point in points}

    def settings(self, cell: Cell) -> Settings:
        """This imports and loads nothing."""
        return self._named.get(cell.key) or restore_settings(cell.settings)

    def needs_consent(self, cell: Cell) -> bool:
        return cell.key not in self._named and self.settings(cell).runs_code


def replay(
    study: Study,
    cell: Cell,
    settings: Settings,
    counted: Counted,
    cancelled: Callable[[], bool] = lambda: False,
) -> tuple[Settings, Scenario] | None:
    """What opens the counted episode, once that has ended with its stored scores again."""
    files = Sources((study.sources | cell.sources).files)
    if change := files.change():
        raise UserError(f"the episode can't be had again: {change}")
    settings = replace(settings, seed=counted.seed)
    episode = Episode(settings, opening=counted.opening)
    while not episode.step.done:
        if cancelled():
            return None
        episode.advance()
    scores = [agent.score for agent in episode.step.agents[: len(counted.scores)]]
    if not np.allclose(scores, counted.scores, rtol=TOLERANCE, atol=0):
        raise UserError(
            f"played again, the episode scores {np.mean(scores):.6g} and not the counted "
            f"{counted.team:.6g}: "
            + (study.sources.change() or "its code has changed, or doesn't repeat for one seed")
        )
    return settings, episode.scenario
