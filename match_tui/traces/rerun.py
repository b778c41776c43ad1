"""The settings that play on from a trace. Code and files are named by the user, never by it."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.scenarios import BUILT_IN, load_settings
from match_tui.scenarios.base import Settings
from match_tui.scenarios.options import Option, options_of
from match_tui.scenarios.outside import Outside
from match_tui.traces.format import Header


def settings_to_play_on(
    header: Header, scenario: str | None = None, typed: Mapping[str, Any] = {}
) -> Settings:
    """`scenario` and the options in `typed` are what the user has named again."""
    stored = header.settings
    tag = str(stored.get("scenario"))
    if scenario is None and tag not in BUILT_IN:
        name = str(stored["env"]) if "env" in stored else "FILE.py:CLASS"
        raise _name_again(f"--scenario {shlex.quote(name)}", *_missing(Outside(env=name), stored))
    named = load_settings(scenario or tag, typed)
    if missing := [*_missing(named, stored)]:
        raise _name_again(*missing)
    taken = {
        option.name: stored[option.name]
        for option in options_of(type(named))
        if option.name in stored.keys() - typed.keys() and _is_plain(option, stored[option.name])
    }
    return replace(named, **{name: _convert(named, name, value) for name, value in taken.items()})


def _is_plain(option: Option, value: Any) -> bool:
    """Whether a value is safe to take from a trace, as a number, a file's text or one word is."""
    if isinstance(value, str):
        return option.file or option.inert or bool(re.fullmatch(r"[\w-]*", value))
    if isinstance(value, list):
        return bool(value) and not option.repeats and all(_is_plain(option, v) for v in value)
    return not isinstance(value, dict)


def _missing(named: Settings, stored: Mapping[str, Any]) -> Iterator[str]:
    """The options that the user must give again, since they can't be taken from the trace."""
    for option in options_of(type(named)):
        value = stored.get(option.name)
        unset = getattr(named, option.name) == option.default != value
        if value and unset and not _is_plain(option, value):
            for item in value if isinstance(value, list) else [value]:
                yield f"{option.flag} {shlex.quote(str(item))}"


def _convert(named: Settings, name: str, value: Any) -> Any:
    (field,) = (field for field in msgspec.structs.fields(named) if field.name == name)
    try:
        return msgspec.convert(value, field.type)
    except msgspec.ValidationError as error:
        raise UserError(f"the trace's setting {name} is damaged: {error}") from None


def _name_again(*options: str) -> UserError:
    return UserError(
        "a trace never loads code or files. If you trust this one's, play on by running replay "
        f"again with {' '.join(options)[:600]}"
    )
