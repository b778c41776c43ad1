"""A table of two scores for each player, and their difference."""

from collections.abc import Sequence
from math import isclose

from match_tui.ui.canvas import Canvas, length
from match_tui.ui.frame import Frame
from match_tui.ui.words import Phrase, faint, number, signed, strong

COLUMN, NARROWEST, WIDEST = 7, 25, 46


def draw_scores(
    canvas: Canvas,
    frame: Frame,
    headings: tuple[str, str, str],
    scores: Sequence[float],
    others: Sequence[float | None],
    gain: int = 1,
) -> bool:
    """False if only some of the players fit.

    `others` is empty, or holds None where they aren't known. With a `gain` of −1, the difference
    is theirs.
    """
    titles: list[Phrase] = [*map(frame.title, frame.players), [strong(" team")]]
    cells: list[list[Phrase]] = [[[number(score)]] for score in _with_mean(scores)]
    known = [other for other in others if other is not None]
    others = _with_mean(known) if len(known) == len(others) else others
    for row, score, other in zip(cells, _with_mean(scores), others, strict=False):
        if other is None:
            continue
        difference = 0 if isclose(score, other) else score - other  # not a rounding error
        row += [[number(other)], [signed(gain * difference)]]
    *rows, team = zip(titles, cells, strict=True)

    size = max(COLUMN, *(length(cell) + 1 for row in cells for cell in row))
    height = max(canvas.height - 1, 1)
    count = max(min(-(-len(titles) // height), canvas.width // (3 * size + 4)), 1)
    page = max(count * height - 1, 1)
    first = min(frame.seat, len(rows) - 1) // page * page
    shown = [*rows[first : first + page], team]
    height = -(-len(shown) // count)  # so that the columns are about as long
    for n, column in enumerate(canvas.columns(count)):
        width = min(column.width - 2 + (count > 1), WIDEST)
        table = column.centre(width, height + 1)
        _draw_row(table, 0, [], [[faint(heading)] for heading in headings], size)
        for y, (title, row) in enumerate(shown[n * height :][:height], 1):
            _draw_row(table, y, title, row, size)
    return len(rows) <= page


def _with_mean(scores: Sequence[float]) -> list[float]:
    return [*scores, sum(scores) / len(scores)] if scores else []


def _draw_row(table: Canvas, y: int, title: Phrase, cells: list[Phrase], size: int) -> None:
    room = table.width - 3 * size
    table.part(0, y, room + 1).write(0, 0, title if room >= 8 else title[:1])
    for n, cell in enumerate(cells):
        table.write_right(y, cell, (2 - n) * size)
