"""Reads a study file, and refuses all that would go wrong once somebody plays."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.moves import key_moves
from match_tui.play.game import Game
from match_tui.scenarios import load_settings, store_settings
from match_tui.scenarios.fingerprint import Fingerprint
from match_tui.scenarios.options import read_text, read_toml, tidy_keys
from match_tui.study.plan import PRACTICE, Condition, Ending, Label, Pages, Plan, Question, Reason
from match_tui.version import VERSION

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")  # safe as a file's name, and in a CSV cell
NAME_RULE = "use up to 40 letters, digits, - and _, and begin with a letter or a digit"

Table = dict[str, Any]
T = TypeVar("T", bound=Struct)


class _Design(Struct, forbid_unknown_fields=True):
    """The file's own keys. All others at its top are options that every condition begins with."""

    title: Label = "Study"
    design: Literal["within", "between"] = "within"
    rounds: Annotated[int, Meta(ge=1, le=100)] = 1
    seed: Annotated[int, Meta(ge=0)] = 0
    conditions: Annotated[dict[str, Table], Meta(max_length=32)] = {}
    practice: Table | None = None
    pages: Table = {}
    questions: dict[str, Table] = {}
    id_parameter: Label = "id"
    endings: dict[Reason, Ending] = {}


class _Seating(Struct):
    scenario: str
    human: Annotated[int, Meta(ge=1)]
    tick: Annotated[float, Meta(ge=0, le=30)] = 0  # 0 for a world that waits


@dataclass(frozen=True)
class Study:
    plan: Plan
    games: dict[str, Game]  # by condition


def read_study(path: Path, simulated: bool = False) -> Study:
    table, folder = read_toml(path), path.parent
    with _blaming(str(path)):
        table = tidy_keys(table)
        own = {key: table.pop(key) for key in _Design.__struct_fields__ if key in table}
        if any(isinstance(own.get(key), list) for key in ("conditions", "questions")):
            raise UserError("give each one a table of its own: [conditions.NAME], [questions.NAME]")
        design = _read(own, _Design)
        _refuse_misspelt(table)
        if not design.conditions:
            raise UserError('it needs a condition: [conditions.NAME], then e.g. method = "none"')
        _check_names(design.conditions, "conditions")
        _check_names(design.questions, "questions")
        games, conditions, questions = {}, {}, {}
        practice = {} if design.practice is None else {PRACTICE: design.practice}
        for name, options in (practice | design.conditions).items():
            try:
                games[name], conditions[name] = _seat(
                    table | tidy_keys(options), design.seed, folder
                )
            except UserError as error:
                if str(error) == _mistake_in(table, folder):
                    raise
                where = name if name == PRACTICE else f"conditions.{name}"
                raise UserError(f"{where}: {error}") from None
        for name, question in design.questions.items():
            with _blaming(f"questions.{name}"):
                questions[name] = _read(tidy_keys(question), Question)
        with _blaming("pages"):
            pages = _read_pages(tidy_keys(design.pages), folder)
    plan = Plan(
        release=VERSION,
        simulated=simulated,
        title=design.title,
        design=design.design,
        rounds=design.rounds,
        seed=design.seed,
        conditions=conditions,
        pages=pages,
        questions=questions,
        fingerprints={name: _fingerprint(game, folder) for name, game in games.items()},
        id_parameter=design.id_parameter,
        endings=design.endings,
    )
    return Study(plan, games)


def _seat(options: Table, seed: int, folder: Path) -> tuple[Game, Condition]:
    if "seed" in options:
        raise UserError("all conditions share their seeds; set seed at the top of the file")
    if misplaced := options.keys() & _Design.__struct_fields__:
        raise UserError(f"{min(misplaced)} belongs at the top of the file")
    own = {key: options.pop(key) for key in _Seating.__struct_fields__ if key in options}
    seating = _read(own, _Seating)
    game = Game(replace(load_settings(seating.scenario, options, folder), seed=seed), record=False)
    game.check_method(game.settings.method)
    seats = game.scenario.stage.seats
    if seating.human > len(seats):
        raise UserError(f"there is no seat {seating.human}: the seats are 1 to {len(seats)}")
    seat = seats[seating.human - 1]
    if not any(move.key for move in seat.moves) and len(key_moves(seat)) < max(len(seat.moves), 1):
        raise UserError("a round has no menus, so bind the seat's moves to keys under [actions]")
    stored = _relative(store_settings(game.settings), folder)
    return game, Condition(seating.human - 1, seating.tick or None, stored)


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
    def read(name: str) -> str:
        if not (text := read_text(folder / Path(name.strip()).expanduser()).strip()):
            raise UserError(f"{name!r} is empty")
        return text

    if isinstance(table.get("instructions"), str):
        table["instructions"] = [table["instructions"]]
    names = _read(table, Pages)
    consent, thanks = (
        name if name is None else read(name) for name in (names.consent, names.thanks)
    )
    return Pages(consent, tuple(map(read, names.instructions)), thanks)


def _read(table: Table, kind: type[T]) -> T:
    known = {field.name: field.type for field in msgspec.structs.fields(kind)}
    for key, value in table.items():
        if key not in known:
            near = get_close_matches(key, known, n=1)
            hint = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(known)}"
            raise UserError(f"there is no key {key!r}; {hint}")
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


def _refuse_misspelt(options: Table) -> None:
    """Else one of the study's own keys would be reported as an option that the scenario lacks."""
    known = [*_Design.__struct_fields__, *_Seating.__struct_fields__]
    for key in options:
        if key not in known and (near := get_close_matches(key, known, n=1, cutoff=0.8)):
            raise UserError(f"there is no key {key!r}; did you mean {near[0]!r}?")


def _check_names(tables: Mapping[str, Table], what: str) -> None:
    for name in tables:
        if not NAME.fullmatch(name):
            raise UserError(f"bad name {name!r} under {what}: {NAME_RULE}")
        if name.lower() == PRACTICE and what == "conditions":
            raise UserError("a practice round is written as [practice], and isn't a condition")


def _relative(data: Table, folder: Path) -> Table:
    """With paths from the study file's folder, which may then move, and names no user."""
    text = json.dumps(data)
    for root, short in ((folder.resolve(), "."), (Path.home(), "~")):
        text = re.sub(rf'(?<=[":]){re.escape(json.dumps(str(root))[1:-1])}(?=["/\\])', short, text)
    return json.loads(text)


@contextmanager
def _blaming(where: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{where}: {error}") from None
