"""Scenarios by name. Each is one module here, with a subclass of `Settings`."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from match_tui.core.errors import UserError
from match_tui.naming import import_source
from match_tui.outside.guard import blamed
from match_tui.scenarios.base import Settings
from match_tui.scenarios.cartpole import Cartpole
from match_tui.scenarios.generic import Generic
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.kitchen import Overcooked
from match_tui.scenarios.options import read_settings, read_toml, tidy_keys
from match_tui.scenarios.outside import Outside
from match_tui.scenarios.reference import Reference

KINDS: tuple[type[Settings], ...] = (Gridworld, Cartpole, Reference, Generic, Overcooked, Outside)
BUILT_IN = {str(kind.__struct_config__.tag): kind for kind in KINDS if kind is not Outside}


def load_settings(
    scenario: str, options: Mapping[str, Any], folder: Path = Path(), also: Sequence[str] = ()
) -> Settings:
    """The settings of the scenario that a user named, with their options applied.

    It is a built-in name, a TOML file, `module:Name` for a subclass of `Settings`, or an
    environment: `[module:]id` or `module:factory`. Paths and modules start from `folder`.
    """
    if not scenario.strip().lower().endswith(".toml"):
        kind, fixed = _find(scenario, folder)
        return read_settings(kind, {**options, **fixed}, folder, also=also)
    path = folder / Path(scenario.strip()).expanduser()
    table = read_toml(path)
    with blamed(scenario):
        written = tidy_keys(table)
        if isinstance(seats := written.get("seats"), list):
            written["seats"] = [tidy_keys(s) if isinstance(s, dict) else s for s in seats]
        kind, fixed = _find(_take_name(written), path.parent)
        settings = read_settings(kind, written | fixed, path.parent)
    return read_settings(kind, options, folder, settings, also)


def store_settings(settings: Settings) -> dict[str, Any]:
    """As plain JSON, in which a number that isn't finite has to be text."""
    return json.loads(json.dumps(msgspec.to_builtins(settings)), parse_constant=str)


def restore_settings(stored: Mapping[str, Any]) -> Settings:
    """The inverse of `store_settings`. It imports and loads nothing: see `runs_code`."""
    stored = json.loads(re.sub(r'(?<!\\)"(-?Infinity|NaN)"(?!:)', r"\1", json.dumps(stored)))
    for kind in KINDS:
        if stored.get("scenario") == kind.__struct_config__.tag:
            try:
                return msgspec.convert(stored, kind)
            except msgspec.ValidationError as error:
                raise UserError(f"the stored settings are damaged: {error}") from None
    raise UserError(f"the scenario {stored.get('scenario')!r} isn't built in; name it again")


def is_built_in(settings: Settings) -> bool:
    """Whether playing them runs none of a user's code."""
    return type(settings) in KINDS and not settings.runs_code


def named_kind(name: str, folder: Path = Path()) -> type[Settings] | None:
    """The user's own subclass of `Settings`, if `name` is `module:Name` for one."""
    source, _, attribute = name.strip().rpartition(":")
    if not source or attribute.lower().endswith(".toml"):
        return None
    with blamed(f"importing {source}"):
        found = getattr(import_source(source, folder), attribute, None)
    return found if isinstance(found, type) and issubclass(found, Settings) else None


def _find(name: str, folder: Path) -> tuple[type[Settings], dict[str, Any]]:
    """A kind of settings, and those of them that follow from the name."""
    name = name.strip()
    if name in BUILT_IN:
        return BUILT_IN[name], {}
    if kind := named_kind(name, folder):
        return kind, {}

    from match_tui.outside.makers import find_maker

    find_maker(name, {}, folder, also=BUILT_IN)  # a misspelt name matters more than its options
    return Outside, {"env": name, "folder": str(folder.resolve())}


def _take_name(written: dict[str, Any]) -> str:
    if isinstance(written.get("grid"), dict):
        raise UserError("it has a [grid], so play it with `match-tui sweep`")
    keys = [key for key in ("env", "scenario") if key in written]
    if len(keys) != 1 or not isinstance(written[keys[0]], str):
        raise UserError(
            'it needs one line such as env = "Acrobot-v1", env = "module:factory" or '
            f'scenario = "gridworld"; its keys are: {", ".join(written) or "none"}'
        )
    name: str = written.pop(keys[0])
    return name
