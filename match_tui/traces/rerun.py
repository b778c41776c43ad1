"""The settings that play on from a trace. Code and checkpoints are named by the user, never it."""

import msgspec
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.scenarios import BUILT_IN
from match_tui.scenarios.base import Settings
from match_tui.traces.format import Header


def settings_to_play_on(header: Header, named: Settings | None = None) -> Settings:
    kind = BUILT_IN.get(str(header.settings.get("scenario")))
    if kind is None:
        raise UserError("to play on, name the environment and policies again")
    return msgspec.convert(header.settings, kind)
