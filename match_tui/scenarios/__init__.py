"""Scenarios by name. Each is one module here, with a subclass of `Settings`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from match_tui.core.errors import UserError
from match_tui.scenarios.base import Settings
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.options import read_settings

BUILT_IN: dict[str, type[Settings]] = {
    str(kind.__struct_config__.tag): kind for kind in (Gridworld,)
}


def load_settings(scenario: str, options: Mapping[str, Any], folder: Path = Path()) -> Settings:
    """The settings of the scenario that a user named, with their options applied."""
    if scenario not in BUILT_IN:
        raise UserError(f"unknown scenario {scenario!r}; choose from {', '.join(BUILT_IN)}")
    return read_settings(BUILT_IN[scenario], options, folder)
