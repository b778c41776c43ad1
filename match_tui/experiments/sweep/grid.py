"""Reads a sweep file, and spreads its grid into the settings of each cell."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import isfinite, prod
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.experiments.runner import MAX_EPISODES, check_trials
from match_tui.scenarios import BUILT_IN, load_settings
from match_tui.scenarios.base import MAX_SEATS, Settings
from match_tui.scenarios.options import read_toml, tidy_keys

MAX_CELLS = 10_000
MAX_RUNS = 100_000  # cells times seeds
MAX_CELL_EPISODES = 20_000_000  # the report holds one cell's team scores in memory

OWN_KEYS = ("scenario", "episodes", "shots", "grid", "cross_play")
ROLES = Settings.roles
HINTS = {
    "got array": "to vary an option, list it under [grid]",
    "Expected array": "under [grid], each value is a whole list, as in [[0, 1], [0, 0.5, 1]]",
    "no option 'listener'": "for cross-play, name the option that fills the seats, as in "
    "cross_play.policy = [...], and give cross_play.seats if there are more than two",
}

Label = str | int | float


@dataclass(frozen=True)
class Point:
    """A cell as the sweep file asks for it. Its settings have seed 0, and `seeds` are played."""

    labels: tuple[Label, ...]
    settings: Settings
    seeds: tuple[int, ...]


@dataclass(frozen=True)
class Grid:
    axes: tuple[str, ...]  # the method comes last, so that cells to compare are neighbours
    points: tuple[Point, ...]
    episodes: int  # trials for each seed
    shots: int


@dataclass(frozen=True)
class CrossPlay:
    """The entrants fill the seats of `option`, or else the options `listener` and `speaker`."""

    entrants: Any
    option: str | None = None
    seats: int = 2

    def seat(self, choice: dict[str, Any]) -> dict[str, Any]:
        if self.option is None:
            return choice
        listener, speaker = (choice.pop(role) for role in ROLES)
        return {**choice, self.option: [listener, *[speaker] * (self.seats - 1)]}


def read_grid(path: Path) -> Grid:
    fixed, folder = tidy_keys(read_toml(path)), path.parent
    episodes = _whole("episodes", fixed.pop("episodes", 5000))
    shots = _whole("shots", fixed.pop("shots", 1))
    check_trials(episodes, shots)
    varied = fixed.pop("grid", {})
    if not isinstance(varied, dict):
        raise UserError("grid must be a table: a line [grid], and below it a list for each option")
    varied = tidy_keys(varied)
    if twice := fixed.keys() & {name for name in varied if not isinstance(varied[name], dict)}:
        raise UserError(f"{min(twice)} is set both above and under [grid]")
    cross = _cross_play(varied.pop("cross_play", fixed.pop("cross_play", None)), fixed)
    axes = dict(_axes(varied))
    if cross:
        if taken := {*ROLES, cross.option} & {*axes, *fixed}:
            raise UserError(f"cross_play sets {min(map(str, taken))}, so it can't be given too")
        axes |= dict.fromkeys(ROLES, _values("cross_play", cross.entrants))

    is_empty = not axes
    seeds = tuple(dict.fromkeys(_whole("seed", seed) for seed in axes.pop("seed", ())))
    if "method" in axes:
        axes["method"] = axes.pop("method")
    _check_size(prod(map(len, axes.values())), len(seeds) or 1, episodes * shots)

    points = []
    for values in product(*axes.values()):
        choice = dict(zip(axes, values, strict=True))
        settings = _settings(fixed, cross.seat(choice) if cross else choice, folder)
        labels = tuple(map(_label, values))
        points.append(Point(labels, replace(settings, seed=0), seeds or (settings.seed,)))
    if is_empty:  # only now, so that a misspelt [grid] is named as such
        raise UserError('the grid is empty; under [grid], write e.g. method = ["none", "thompson"]')
    roles = {point.settings.roles for point in points}
    renamed = dict(zip(ROLES, roles.pop(), strict=True)) if len(roles) == 1 else {}
    return Grid(tuple(renamed.get(axis, axis) for axis in axes), tuple(points), episodes, shots)


def _whole(name: str, value: Any) -> int:
    """TOML reads 1e6 as a float."""
    try:
        return msgspec.convert(value, Annotated[int, msgspec.Meta(ge=0)], strict=False)
    except msgspec.ValidationError:
        raise UserError(f"{name} must be a whole number from 0 up, not {value!r}") from None


def _cross_play(given: Any, fixed: Mapping[str, Any]) -> CrossPlay | None:
    if given is None:
        return None
    if not isinstance(given, dict):
        kind = BUILT_IN.get(str(fixed.get("scenario")), Settings)
        return CrossPlay(given, kind.option_for(_values("cross_play", given)))
    options = tidy_keys(given)
    seats = options.pop("seats", 2)
    if len(options) != 1:
        raise UserError('cross_play takes one option, as in cross_play.policy = ["a.zip", "b.zip"]')
    if type(seats) is not int or not 2 <= seats <= MAX_SEATS:
        raise UserError(f"cross_play.seats must be from 2 to {MAX_SEATS}, not {seats!r}")
    [(option, entrants)] = options.items()
    return CrossPlay(entrants, option, seats)


def _axes(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """An entry of an option that is a table gets a dotted name."""
    for key, values in table.items():
        name = prefix + key
        if name in ("episodes", "shots"):
            raise UserError(f"{name} is the same for every cell; put it above [grid]")
        if isinstance(values, dict):
            yield from _axes(values, f"{name}.")
        else:
            yield name, _values(name, values)


def _values(name: str, values: Any) -> list[Any]:
    if not isinstance(values, list):
        raise UserError(f"{name} needs a list of values; a fixed option goes above [grid]")
    if not values:
        raise UserError(f"the grid is empty, since {name} has no values")
    seen = set()
    for label in map(_label, values):
        if label in seen:
            raise UserError(f"{name} lists {label!r} twice")
        seen.add(label)
    return values


def _label(value: Any) -> Label:
    if isinstance(value, list):
        return ",".join(str(_label(item)) for item in value)
    if isinstance(value, float) and not isfinite(value):
        return str(value)  # which JSON has no number for
    return value if type(value) in (str, int, float) else msgspec.json.encode(value).decode()


def _check_size(cells: int, seeds: int, episodes: int) -> None:
    for count, limit, what in (
        (cells, MAX_CELLS, "cells"),
        (cells * seeds, MAX_RUNS, "runs (cells × seeds)"),
        (seeds * episodes, MAX_CELL_EPISODES, "episodes a cell (episodes × shots × seeds)"),
        (cells * seeds * episodes, MAX_EPISODES, "episodes in all"),
    ):
        if count > limit:
            raise UserError(f"the grid has {count:,} {what}, over the limit of {limit:,}")


def _settings(fixed: Mapping[str, Any], choice: Mapping[str, Any], folder: Path) -> Settings:
    options = dict(fixed)
    for name, value in choice.items():
        options = _with(options, name.split("."), value)
    scenario = options.pop("scenario", None)
    if not isinstance(scenario, str):
        raise UserError('the file must name one scenario, as in scenario = "gridworld"')
    try:
        return load_settings(scenario.strip(), options, folder, OWN_KEYS)
    except UserError as error:
        hints = (hint for sign, hint in HINTS.items() if sign in str(error))
        raise UserError("; ".join([str(error), *hints])) from None


def _with(table: Any, path: list[str], value: Any) -> dict[str, Any]:
    first, *rest = path
    if not isinstance(table, dict) or (not rest and first in table):
        raise UserError(f"{first} is set both above and under [grid]")
    return {**table, first: _with(table.get(first, {}), rest, value) if rest else value}
