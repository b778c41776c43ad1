"""Maps for the grid world, as users type them."""

from match_tui.core.errors import UserError

START, PATH, PIT, EXIT, WALL = TILES = "S.oE#"
MAX_SIDE = 256

# From the authors' code (github.com/Timothy-Flavin/MATCH, MIT licence).
PAPER_MAP = """\
S.....o.
..o.o...
.o..o..o
...oo.oo
.ooo....
.o...o..
.o.o..o.
...o.ooE
"""

_ANY_CASE = str.maketrans("sOe", "SoE")


def parse_map(text: str) -> tuple[str, ...]:
    """The rows of a playable map. Letter case and blank space around rows don't matter."""
    rows = tuple(line.strip().translate(_ANY_CASE) for line in text.strip().splitlines())
    if not rows:
        raise UserError("the map is empty")
    if len(rows) > MAX_SIDE or max(map(len, rows)) > MAX_SIDE:
        raise UserError(f"the map is over the limit of {MAX_SIDE} rows and {MAX_SIDE} columns")
    for number, row in enumerate(rows, 1):
        for column, tile in enumerate(row, 1):
            if tile not in TILES:
                raise UserError(
                    f"the map has an unknown character {tile!r} at row {number}, column {column};"
                    " use S start, . path, o pit, E exit, # wall"
                )
        if len(row) != len(rows[0]):
            raise UserError(
                f"the map is ragged: row {number} has {len(row)} cells, row 1 has {len(rows[0])}"
            )
    starts = sum(row.count(START) for row in rows)
    if starts != 1:
        raise UserError(f"the map has {starts or 'no'} start cells; it needs exactly one S")
    if not any(EXIT in row for row in rows):
        raise UserError("the map has no exit; it needs an E")
    return rows
