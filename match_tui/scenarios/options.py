"""Reads a user's options, from the command line, a TOML file or Python, into settings."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from match_tui.core.errors import UserError
from match_tui.naming import suggestion
from match_tui.outside.member import anchored
from match_tui.scenarios.base import Settings

MAX_FILE_BYTES = 1_000_000
MAX_NESTING = 20


@dataclass(frozen=True)
class Option:
    """A field of a settings class, with what `option` said of it."""

    name: str
    help: str
    default: Any
    type: inspect.Type
    metavar: str
    file: bool
    path: bool
    inert: bool
    names: tuple[str, ...]

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def repeats(self) -> bool:
        """A list of text is given an item at a time, since an item may hold a comma."""
        kind = self.type
        return isinstance(kind, inspect.VarTupleType) and isinstance(
            kind.item_type, inspect.StrType
        )


def options_of(kind: type[Settings]) -> Iterator[Option]:
    """The fields of a settings class that were described with `option`."""
    info = inspect.type_info(kind)
    assert isinstance(info, inspect.StructType)
    for field in info.fields:
        meta = field.type.types[0] if isinstance(field.type, inspect.UnionType) else field.type
        if isinstance(meta, inspect.Metadata) and meta.extra and meta.extra_json_schema:
            help = meta.extra_json_schema["description"]
            yield Option(field.name, help, field.default, meta.type, **meta.extra)


def read_text(path: Path) -> str:
    """A small text file that a user typed."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UserError(f"can't read {str(path)!r}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{str(path)!r} isn't UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_FILE_BYTES:
        raise UserError(f"{str(path)!r} is over the limit of {MAX_FILE_BYTES:,} characters")
    return text


def tidy_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """The table with its keys stripped, in lower case, and with underscores for dashes."""
    tidy = {key.strip().lower().replace("-", "_"): value for key, value in table.items()}
    if len(tidy) < len(table):
        raise UserError(f"one of these keys is given twice: {', '.join(table)}")
    return tidy


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file that a user typed. Deep nesting is refused, so that other code may recurse."""
    text = read_text(path)
    try:
        level: list[Any] = [table := tomllib.loads(text)]
        for _ in range(MAX_NESTING + 1):
            lists = (list(each.values()) if isinstance(each, dict) else each for each in level)
            level = [item for items in lists for item in items if isinstance(item, dict | list)]
        if not level:
            return table
    except RecursionError:
        pass
    except ValueError as error:
        raise UserError(f"{path}: this isn't valid TOML: {error}") from None
    raise UserError(f"{path}: lists or tables are nested over the limit of {MAX_NESTING} deep")


def read_settings[S: Settings](
    kind: type[S],
    given: Mapping[str, Any],
    folder: Path = Path(),
    over: S | None = None,
    also: Sequence[str] = (),
) -> S:
    """Check and convert options. Text stands for any type, and paths start from `folder`.

    What isn't given comes from `over`, or else is the default. `also` has more names to suggest
    for a misspelt option, such as the other keys of the file that the options come from.
    """
    options = {option.name: option for option in options_of(kind)}
    values = msgspec.structs.asdict(over) if over else {}
    typed = dict(values)
    by_lower_case = {name.lower(): name for name in kind.__struct_fields__}  # see `tidy_keys`
    for key, value in given.items():
        name = key.replace("-", "_")
        name = name if name in kind.__struct_fields__ else by_lower_case.get(name, name)
        typed[name] = value
        if name not in kind.__struct_fields__:
            hint = suggestion(name, [*kind.__struct_fields__, *also])
            if (world := kind.__struct_config__.tag) == "outside":
                world = "this scenario"
                hint = hint or "; the environment's own arguments go in `args` or --arg"
            raise UserError(f"{world} has no option {key!r}{hint}")
        values[name] = _prepare(options[name], value, folder) if name in options else value
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at `$.")
        if not where:
            raise UserError(cause) from None
        name = re.split(r"\W", where)[0]
        cause = cause.replace("`", "").replace(" | null", "").replace(", got str", "")
        raise UserError(f"bad {name.replace('_', '-')} {typed[name]!r}: {cause}") from None


def _prepare(option: Option, value: Any, folder: Path) -> Any:
    if option.file and isinstance(value, str | Path):
        return _name_or_text(option, value, folder)
    if option.repeats and isinstance(value, str | list | tuple):
        items = [value] if isinstance(value, str) else value
        return [_locate(item, folder) if option.path else item for item in items]
    if option.path:
        return _locate(value, folder)
    return _parse(option.type, value, option.name) if isinstance(value, str) else value


def _name_or_text(option: Option, value: str | Path, folder: Path) -> str:
    if (name := str(value).strip().lower()) in option.names:
        return name
    try:
        return read_text(folder / Path(value).expanduser())
    except UserError as error:
        names = f"; the built-in ones are {', '.join(option.names)}" if option.names else ""
        raise UserError(f"{error}{names}") from None


def _locate(value: Any, folder: Path) -> Any:
    return anchored(str(value), folder) if isinstance(value, str | Path) else value


def _parse(kind: inspect.Type, text: str, name: str) -> Any:
    match kind:
        case inspect.Metadata():
            return _parse(kind.type, text, name)
        case inspect.VarTupleType():
            return [_parse(kind.item_type, item.strip(), name) for item in text.split(",")]
        case inspect.LiteralType() if text.strip().lower() not in map(str, kind.values):
            raise UserError(f"bad {name} {text!r}: choose from {', '.join(map(str, kind.values))}")
        case inspect.LiteralType():
            return text.strip().lower()
        case inspect.FloatType() | inspect.IntType():
            # msgspec reads numbers as JSON does, which refuses ".5" and "007".
            with suppress(ValueError):
                return (float if isinstance(kind, inspect.FloatType) else int)(text)
    return text
