"""The settings that play on from a trace. Code and files are named by the user, never by it."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.scenarios import BUILT_IN, load_settings, restore_settings
from match_tui.scenarios.base import Settings
from match_tui.scenarios.options import read_settings
from match_tui.traces.format import Header

# The common settings that can only be numbers, flags or the name of a method.
PLAIN = tuple(name for name in Settings.__struct_fields__ if name not in ("add_method", "critic"))


def settings_to_play_on(
    header: Header, scenario: str | None = None, typed: Mapping[str, Any] = {}
) -> Settings:
    """`scenario` and the options in `typed` are what the user has named again."""
    stored = header.settings
    if scenario is not None:
        plain = {name: stored[name] for name in PLAIN if stored.get(name) is not None}
        if stored.get("critic") == "none":
            plain["critic"] = "none"
        return load_settings(scenario, {**plain, **typed})

    if str(stored.get("scenario")) not in BUILT_IN:
        raise _name_again("an environment", "--scenario and --policy")
    unasked = restore_settings({name: stored[name] for name in stored.keys() - typed.keys()})
    if unasked.runs_code or unasked.files() or not unasked.critic.isidentifier():
        raise _name_again("code or files", "--add-method or --critic")
    given = read_settings(type(unasked), typed)
    return replace(unasked, **{name: getattr(given, name) for name in typed})


def _name_again(what: str, options: str) -> UserError:
    return UserError(
        f"a trace never loads {what}; to play on, run replay again with the game's {options}"
    )
