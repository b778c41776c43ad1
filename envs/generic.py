"""The paper's smallest world: it has no task, only a matrix of what each command is worth."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats, Ints, one_hot
from match_tui.core.errors import UserError
from match_tui.core.world import Mail, Transition, World

OWN_WAY, ADVICE = 0, 1
DEVIATION = 0.25
MAX_ENTRY = 1e12

# From the authors' code (github.com/Timothy-Flavin/MATCH, MIT licence), but for its first entry,
# which is 0.1 there and 0 in the paper.
PAPER_MATRIX = """\
0    -0.9  -0.9
0.3   0    -0.3
0.9   0.5   0
"""


class Advantages(World[Ints]):
    """A state is the agent whose turn it is to speak, [episodes]. Nobody observes anything."""

    max_steps = 100

    def __init__(self, matrix: Floats) -> None:
        self.matrix, self.seats = matrix, len(matrix)  # [speakers, listeners]

    def reset(self, episodes: int, rng: Generator) -> Ints:
        return rng.integers(self.seats, size=episodes)

    def playing(self, speaker: Ints) -> Bools:
        return np.ones((self.seats, len(speaker)), bool)

    def speaking(self, speaker: Ints) -> Bools:
        return one_hot(speaker, self.seats)

    def observe(self, speaker: Ints) -> Sequence[Floats]:
        return [np.empty((0, len(speaker)))] * self.seats

    def step(self, speaker: Ints, actions: Ints, mail: Mail, rng: Generator) -> Transition[Ints]:
        advised = (actions == ADVICE) & mail.sent.any(axis=0)
        draw = self.matrix.T.take(speaker, axis=1) + rng.normal(0, DEVIATION, actions.shape)
        reward = np.where(advised, draw, self.matrix.diagonal()[:, None])
        return Transition(self.reset(len(speaker), rng), reward, np.zeros_like(advised))


def parse_matrix(given: str | Sequence[Sequence[float]], max_agents: int) -> Floats:
    """A square matrix of finite numbers, from its rows or from text with one row a line."""
    rows: Sequence[Sequence[str | float]] = _split(given) if isinstance(given, str) else given
    if not 2 <= len(rows) <= max_agents:
        raise UserError(
            f"the matrix needs a row for each of 2 to {max_agents} agents, and has {len(rows)}"
        )
    matrix = [
        [_entry(cell, number, column) for column, cell in enumerate(row, 1)]
        for number, row in enumerate(rows, 1)
    ]
    for number, row in enumerate(matrix, 1):
        if len(row) != len(matrix):
            raise UserError(
                f"the matrix isn't square: it has {len(matrix)} rows,"
                f" and row {number} has {len(row)} numbers"
            )
    return np.array(matrix)


def _split(text: str) -> list[list[str]]:
    """Cells lie between commas, semicolons or blanks. Brackets may wrap rows, as in JSON."""
    text = re.sub(r"#(?![A-Z][A-Z/]).*", "", text)  # comments, but not a spreadsheet's #N/A
    text = text.replace("−", "-").replace('"', "")
    lines = re.split(r"[\[\]]", text) if text.count("[") > 1 else text.splitlines()
    rows = [row for line in lines if (row := line.strip().lstrip("[").rstrip("],; \t\r\n"))]
    return [_cells(row.strip()) for row in rows]


def _cells(row: str) -> list[str]:
    if not re.search(r"[^,][;\t]", row):
        return re.split(r"\s*,\s*|\s+", row)
    # Between semicolons or tabs, 0,5 is a half. But 1,500 could be either, and is left to fail.
    cells = re.split(r"\s*;\s*|\s+", row)
    return [
        cell if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) else cell.replace(",", ".")
        for cell in cells
    ]


def _entry(cell: str | float, row: int, column: int) -> float:
    try:
        value = float(cell)
    except ValueError:
        value = math.nan
    if not abs(value) <= MAX_ENTRY:
        raise UserError(
            f"the matrix holds {cell!r} at row {row}, column {column}; it takes only numbers"
            f" such as -1.5, up to {MAX_ENTRY:g} in size, and no headings"
        )
    return value
