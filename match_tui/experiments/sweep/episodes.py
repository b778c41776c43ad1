"""Plays one of a sweep's episodes again, and checks that it ends with the stored scores."""

from pathlib import Path

import numpy as np
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.experiments.sweep.folder import Cell, SweepPlan
from match_tui.experiments.sweep.grid import read_grid
from match_tui.experiments.sweep.summary import Counted
from match_tui.play.episode import Episode
from match_tui.scenarios import restore_settings, store_settings
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.fingerprint import Fingerprint, hash_files
from match_tui.scenarios.team import keep_practice
from match_tui.version import replaced_method

TOLERANCE = 1e-6  # a cluster's processors may round the last digits differently


class CellSettings:
    """Finds a cell's settings, and knows which the user has allowed to run code."""

    def __init__(self, sweep_file: Path | None = None) -> None:
        points = read_grid(sweep_file).points if sweep_file else ()
        self._trusted = {point.labels: point.settings for point in points}

    def of(self, cell: Cell) -> Settings:
        """This imports and loads nothing. Trusted settings never come from the folder again."""
        try:
            return self._known(cell) or restore_settings(cell.settings)
        except UserError as error:
            raise UserError(f"{error} (browse --sweep FILE.toml)") from None

    def trusts(self, cell: Cell) -> bool:
        return bool(self._known(cell)) or not self.of(cell).runs_code

    def trust(self, cell: Cell) -> None:
        self._trusted[cell.labels] = self.of(cell)

    def _known(self, cell: Cell) -> Settings | None:
        """The trusted settings, if they match. A cell may lack the options of later releases."""
        known = self._trusted.get(cell.labels)
        known = known and keep_practice(known, cell.settings)
        return known if known and cell.settings.items() <= store_settings(known).items() else None


def replay(
    plan: SweepPlan, cell: Cell, settings: Settings, counted: Counted
) -> tuple[Settings, Scenario]:
    """The settings and the scenario that give the episode, after a check of its scores."""
    if method := replaced_method(plan.played_by, settings.method):
        raise UserError(
            f"the method {method} has changed since match-tui {plan.played_by} played this "
            "episode, so it can't be played again; the sweep's numbers are as recorded"
        )
    if change := cell.fingerprint.change(Fingerprint(hash_files(settings))):
        raise UserError(f"the episode can't be played again, since {change}")
    settings = replace(settings, seed=counted.seed)
    episode = Episode(settings, opening=counted.opening)
    while not episode.step.done:
        episode.advance()
    scores = [agent.score for agent in episode.step.agents[: len(counted.scores)]]
    if not np.allclose(scores, counted.scores, rtol=TOLERANCE, atol=0):
        raise UserError(
            f"played again, the episode scores {np.mean(scores):.6g}, "
            f"not the {counted.team:.6g} that was counted: its code or a package has changed, "
            "or it doesn't repeat for one seed"
        )
    return settings, episode.scenario
