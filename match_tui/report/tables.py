"""Tables as plain data, and as CSV and Markdown in which users' text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from match_tui.report.files import replacing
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
    size = abs(cell)
    return format(cell, ".1f" if 100 <= size < 1e7 else ".2f" if 1 <= size < 100 else "#.3g")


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
