"""Reads a study file, and refuses all that would go wrong once somebody plays."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.moves import STAY_KEY, key_moves
from match_tui.naming import suggestion
from match_tui.outside.guard import blamed
from match_tui.play.game import Game
from match_tui.scenarios import load_settings, store_settings
from match_tui.scenarios.fingerprint import Fingerprint
from match_tui.scenarios.options import read_text, read_toml, tidy_keys
from match_tui.scenarios.team import fix_practice, keep_practice, make_minds
from match_tui.study.plan import PRACTICE, Condition, Design, Ending, Pages, Plan, Question, Reason
from match_tui.version import VERSION

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")  # safe as a file's name, and in a CSV cell
NAME_RULE = (
    "use up to 40 ASCII letters (A to Z, with no accents), digits, - and _, "
    "and begin with a letter or a digit"
)

Table = dict[str, Any]


class _Top(Design, Struct, frozen=True):
    """The file's own keys. All others at its top are options that every condition begins with."""

    conditions: Annotated[dict[str, Table], Meta(max_length=32)] = {}
    practice: Table | None = None
    pages: Table = {}
    questions: dict[str, Table] = {}
    endings: dict[str, Table] = {}


class _Seating(Struct):
    """The keys of a condition that aren't options of its scenario."""

    scenario: str
    human: int | tuple[int, ...]
    tick: Annotated[float, Meta(ge=0, le=30)] = 0  # 0 for a world that waits
    instructions: str | tuple[str, ...] = ()


@dataclass(frozen=True)
class Study:
    plan: Plan
    games: dict[str, Game]  # by condition
    timed: list[str]  # the conditions for which the file gives no steps of practice

    def fix_practice(self, begun: Plan | None) -> None:
        """Take the steps of practice of the study that has `begun`, or else measure them."""
        for name in self.timed:
            game, earlier = self.games[name], begun and begun.conditions.get(name)
            unfixed = replace(game.settings, practice_steps=None)
            kept = keep_practice(unfixed, earlier.settings if earlier else {})
            game.settings = fix_practice(game.scenario, kept)
            self.plan.conditions[name].settings["practice_steps"] = game.settings.practice_steps

    def practise(self) -> None:
        """Before any round, so that no wait reveals which condition is being played."""
        for game in self.games.values():
            make_minds(game.scenario, game.settings)


def read_study(path: Path, simulated: bool = False) -> Study:
    table, folder = read_toml(path), path.parent
    with blamed(str(path)):
        shared = tidy_keys(table)
        own = {key: shared.pop(key) for key in _Top.__struct_fields__ if key in shared}
        if any(isinstance(own.get(key), list) for key in ("conditions", "questions")):
            raise UserError("give each one a table of its own: [conditions.NAME], [questions.NAME]")
        if "instructions" in shared:
            raise UserError("instructions belong under [pages], or under one condition")
        top = _read(own, _Top)
        games, conditions = _read_conditions(top, shared, folder)
        with blamed("pages"):
            pages = _read_pages(tidy_keys(top.pages), folder)
        endings = _read_each(tidy_keys(top.endings), Ending, "endings")
        if unknown := endings.keys() - get_args(Reason):
            known = ", ".join(get_args(Reason))
            raise UserError(f"there is no ending {min(unknown)!r}; choose from {known}")
        plan = Plan(
            **{key: getattr(top, key) for key in Design.__struct_fields__},
            release=VERSION,
            simulated=simulated,
            conditions=conditions,
            pages=pages,
            questions=_read_each(top.questions, Question, "questions"),
            endings={reason: endings[reason] for reason in get_args(Reason) if reason in endings},
            fingerprints={name: _fingerprint(game, folder) for name, game in games.items()},
        )
    timed = [name for name, game in games.items() if game.settings.practice_steps is None]
    return Study(plan, games, timed)


def _read_conditions(
    top: _Top, shared: Table, folder: Path
) -> tuple[dict[str, Game], dict[str, Condition]]:
    if not top.conditions:
        _seat(dict(shared), top.seed, folder)  # the key may be misspelt
        raise UserError('it needs a condition: [conditions.NAME], then e.g. method = "none"')
    _check_names(top.conditions, "conditions")
    if PRACTICE in map(str.lower, top.conditions):
        raise UserError("a practice round is written as [practice], and isn't a condition")
    games, conditions = {}, {}
    practice = {} if top.practice is None else {PRACTICE: top.practice}
    for name, options in (practice | top.conditions).items():
        try:
            games[name], conditions[name] = _seat(shared | tidy_keys(options), top.seed, folder)
        except UserError as error:
            if str(error) == _mistake_in(shared, folder):
                raise
            where = name if name == PRACTICE else f"conditions.{name}"
            raise UserError(f"{where}: {error}") from None
    if len({len(condition.humans) for condition in conditions.values()} - {1}) > 1:
        raise UserError("every condition for several people must seat the same number of them")
    return games, conditions


def _seat(options: Table, seed: int, folder: Path) -> tuple[Game, Condition]:
    if "seed" in options:
        raise UserError("all conditions share their seeds; set seed at the top of the file")
    if misplaced := options.keys() & _Top.__struct_fields__:
        raise UserError(f"{min(misplaced)} belongs at the top of the file")
    own = {key: options.pop(key) for key in _Seating.__struct_fields__ if key in options}
    seating = _read(own, _Seating)
    keys = *_Top.__struct_fields__, *_Seating.__struct_fields__
    settings = load_settings(seating.scenario, options, folder, also=keys)
    game = Game(replace(settings, seed=seed), record=False)
    game.check_method(game.settings.method)
    seats = game.scenario.stage.seats
    numbers = seating.human if isinstance(seating.human, tuple) else (seating.human,)
    if not numbers:
        raise UserError("human needs at least one seat")
    for number in numbers:
        if not 1 <= number <= len(seats):
            raise UserError(f"there is no seat {number}: the seats are 1 to {len(seats)}")
        if numbers.count(number) > 1:
            raise UserError(f"human lists seat {number} twice")
        moves = [move for move in seats[number - 1].moves if move.key != STAY_KEY]
        keyed = key_moves(seats[number - 1])
        if not any(move.key for move in moves) and len(keyed) < max(len(moves), 1):
            raise UserError(
                "a round has no menus, so bind the seat's moves to keys under [actions]"
            )
    return game, Condition(
        tuple(number - 1 for number in numbers) if numbers[1:] else numbers[0] - 1,
        seating.tick or None,
        _relative(store_settings(game.settings), folder),
        _read_markdown(seating.instructions, folder),
    )


def _fingerprint(game: Game, folder: Path) -> Fingerprint:
    whole = Fingerprint.of(game.settings, game.scenario)
    return replace(whole, files=_relative(whole.files, folder))


def _mistake_in(options: Table, folder: Path) -> str | None:
    try:
        _seat(dict(options), 0, folder)
    except UserError as error:
        return str(error)
    return None


def _read_pages(table: Table, folder: Path) -> Pages:
    if isinstance(table.get("instructions"), str):
        table["instructions"] = [table["instructions"]]
    names = _read(table, Pages)
    consent, thanks = (
        name if name is None else _read_markdown(name, folder)[0]
        for name in (names.consent, names.thanks)
    )
    return Pages(consent, _read_markdown(names.instructions, folder), thanks)


def _read_markdown(names: str | tuple[str, ...], folder: Path) -> tuple[str, ...]:
    pages = []
    for name in [names] if isinstance(names, str) else names:
        pages.append(read_text(folder / Path(name.strip()).expanduser()).strip())
        if not pages[-1]:
            raise UserError(f"{name!r} is empty")
    return tuple(pages)


def _read_each[T: Struct](tables: Mapping[str, Table], kind: type[T], what: str) -> dict[str, T]:
    _check_names(tables, what)
    read = {}
    for name, table in tables.items():
        with blamed(f"{what}.{name}"):
            read[name] = _read(tidy_keys(table), kind)
    return read


def _read[T: Struct](table: Table, kind: type[T]) -> T:
    known = {field.name: field.type for field in msgspec.structs.fields(kind)}
    for key, value in table.items():
        if key not in known:
            hint = suggestion(key, known) or f"; choose from {', '.join(known)}"
            raise UserError(f"there is no key {key!r}{hint}")
        if get_origin(known[key]) is Literal:
            table[key], words = str(value).strip().lower(), get_args(known[key])
            if table[key] not in words:
                raise UserError(f"bad {key} {value!r}: choose {' or '.join(words)}")
    try:
        return msgspec.convert(table, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).replace("`", "").partition(" - at $.")
        cause = cause.replace("Object missing required field", "it needs a line for")
        raise UserError(f"bad {where}: {cause}" if where else cause) from None


def _check_names(tables: Mapping[str, Table], what: str) -> None:
    for name in tables:
        if not NAME.fullmatch(name):
            raise UserError(f"bad name {name!r} under {what}: {NAME_RULE}")


def _relative(data: Table, folder: Path) -> Table:
    """Make paths start from the study file's folder, so that it may move and no user is named."""
    text = json.dumps(data)
    for root, short in ((folder.resolve(), "."), (Path.home(), "~")):
        text = re.sub(rf'(?<=[":]){re.escape(json.dumps(str(root))[1:-1])}(?=["/\\])', short, text)
    return json.loads(text)
