"""Tables as plain data, and as CSV and Markdown in which users' text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import floor, isfinite, log10
from pathlib import Path

from match_tui.files import replacing
from match_tui.text import printable

Cell = str | int | float | None

_NUMBER = re.compile(r"[-+]?([0-9]*\.)?[0-9]+(e[-+]?[0-9]+)?")


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def is_numeric(self, column: int) -> bool:
        """Whether the column holds numbers, or intervals such as "1.5 to 2"."""
        cells = (shown(row[column]).split(" to ") for row in self.rows)
        return any(all(map(_NUMBER.fullmatch, ends)) for ends in cells)


def shown(cell: Cell) -> str:
    """A cell as a person reads it, on one line."""
    match cell:
        case None:
            return ""
        case str():
            return printable(cell).replace("\n", "\\n")
        case int():
            return str(cell)
    return alike(cell)[0]


def alike(*numbers: float) -> list[str]:
    """Numbers that are read together, each to the decimals that suit the largest."""
    size = max((abs(number) for number in numbers if isfinite(number)), default=0) or 1
    if not 1e-4 <= size < 1e7:
        return [f"{number:z#.3g}" for number in numbers]
    decimals = 1 if size >= 100 else max(2 - floor(log10(size)), 2)
    return [f"{number:z.{decimals}f}" for number in numbers]


def with_interval(value: float, interval: tuple[float, float] | None) -> tuple[str, str]:
    """An estimate as two cells of a table."""
    shown_value, *ends = alike(value, *(interval or ()))
    return shown_value, " to ".join(ends) or "-"


def safe_cell(cell: Cell) -> Cell:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    if not isinstance(cell, str):
        return cell
    text = shown(cell)
    is_formula = text.lstrip().startswith(tuple("=+-@")) and not _NUMBER.fullmatch(text)
    return "'" + text if is_formula else text


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(safe_cell, columns))
        writer.writerows(map(safe_cell, row) for row in rows)


def markdown(table: Table) -> str:
    """The table without its title."""
    rules = ["--:" if table.is_numeric(column) else "---" for column in range(len(table.columns))]
    head, *body = ([escaped(shown(cell)) for cell in row] for row in (table.columns, *table.rows))
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (head, rules, *body))


def escaped(text: str) -> str:
    """Text that Markdown leaves as it is."""
    return re.sub(r"([\\`*_\[\]<>|~&$])", r"\\\1", text)
