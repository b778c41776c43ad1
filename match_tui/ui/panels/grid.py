"""Agents on a map. A map that is too large shows the part around the chosen agent."""

from collections import defaultdict
from itertools import groupby
from string import ascii_lowercase

from match_tui.scenes import Tiles
from match_tui.ui.canvas import Canvas, wrap
from match_tui.ui.frame import Frame
from match_tui.ui.words import FAINT, Phrase, Word, chip, colour, faint, joined, who

TRAIL = 5  # steps
CROWD = 10  # agents, of whom only the chosen one leaves a trail
_FILLED = {"o": ("░", "red"), "#": ("█", FAINT)}
_ASCII_FILLED = {"o": ("o", "red"), "#": ("#", FAINT)}
_LETTERED = {".": ("·", FAINT), "S": ("S", "bold"), "E": ("E", "bold green")}


def draw_tiles(canvas: Canvas, scene: Tiles, frame: Frame) -> Phrase:
    rows = frame.stage.tiles
    height = min(max(canvas.height // len(rows), 1), 3)
    width = min(max(canvas.width // len(rows[0]), 2), (4, 6, 8)[height - 1])
    height = min(height, max(width // 2, 1))
    row, column = scene.cells[frame.focus]
    down = window(row, len(rows), canvas.height // height)
    across = window(column, len(rows[0]), canvas.width // width)
    board = canvas.centre(len(across) * width, len(down) * height)

    def area(row: int, column: int) -> Canvas:
        x, y = (column - across.start) * width, (row - down.start) * height
        return board.part(x, y, width, height)

    _draw_ground(board, [rows[n][across.start : across.stop] for n in down], width, height, frame)
    for seat, (row, column) in _trails(frame) if width > 2 else ():
        if row in down and column in across and rows[row][column] == ".":
            area(row, column).put((width - 1) // 2, (height - 1) // 2, "•", colour(seat))

    stacks: dict[tuple[int, int], list[int]] = defaultdict(list)
    for seat, cell in enumerate(scene.cells):
        stacks[cell].append(seat)
    notes: list[Phrase] = []
    away: list[int] = []
    for (row, column), seats in stacks.items():
        if row not in down or column not in across:
            away += seats
        elif not _draw_agents(area(row, column), seats, len(scene.cells)):
            letter = ascii_lowercase[len(notes) % 26]
            _fill(area(row, column), letter, "bold reverse")
            notes.append([Word(letter, "badge"), *_runs(seats)])
    if len(down) < len(rows) or len(across) < len(rows[0]):
        row, column = scene.cells[frame.focus]
        notes.append([who(frame.focus), faint(f" at {row + 1},{column + 1}")])
    if away:
        notes.append([faint("· out of view "), *_runs(sorted(away))])
    *above, caption = wrap(joined(notes, " "), canvas.width - 2)
    for y, line in enumerate(above, canvas.height - len(above)):
        canvas.write(0, y, [" ", *line, " "])
    return caption


def window(position: int, size: int, room: int) -> range:
    """It moves in strides, since each move draws the whole picture afresh."""
    stride = max(room // 2, 1)
    start = (position - room // 4) // stride * stride
    start = max(min(start, size - room), 0)
    return range(start, min(start + room, size))


def _draw_ground(board: Canvas, rows: list[str], width: int, height: int, frame: Frame) -> None:
    filled = _ASCII_FILLED if frame.ascii else _FILLED
    for n, row in enumerate(rows):
        for m, tile in enumerate(row):
            if tile in filled:
                char, style = filled[tile]
                for y in range(n * height, (n + 1) * height):
                    board.put(m * width, y, char * (width - (tile == "o" and width > 3)), style)
            else:
                char, style = _LETTERED.get(tile, (tile, ""))
                board.put(m * width + (width - 1) // 2, n * height + (height - 1) // 2, char, style)


def _trails(frame: Frame) -> list[tuple[int, tuple[int, int]]]:
    recent = frame.steps[frame.index - min(frame.step.step, TRAIL) : frame.index]
    scenes = [step.scene for step in recent if isinstance(step.scene, Tiles)]
    seats = frame.seats if len(frame.seats) < CROWD else [frame.focus]
    return [(seat, scene.cells[seat]) for scene in scenes for seat in seats]


def _draw_agents(cell: Canvas, seats: list[int], team: int) -> bool:
    """Share the cell out among its agents. False if they don't fit."""
    if len(seats) == 1:
        _fill(cell, str(seats[0] + 1), chip(seats[0]))
        return True
    per_row = -(-len(seats) // cell.height)
    # In a team of ten or more, 1 beside 2 would read as 12, so numbers need a space between them.
    need = 1 if team < 10 else len(str(seats[-1] + 1)) + 1
    width = max(_body(cell) // per_row, need)
    if per_row * width > cell.width:
        return False
    cell.clear()
    for n, seat in enumerate(seats):
        cell.put(n % per_row * width, n // per_row, f"{seat + 1:^{width}}", chip(seat))
    return True


def _fill(cell: Canvas, text: str, style: str) -> None:
    for y in range(cell.height):
        cell.put(0, y, f"{text if y == (cell.height - 1) // 2 else '':^{_body(cell)}}", style)


def _body(cell: Canvas) -> int:
    """A wide cell leaves a gap before the next."""
    return cell.width - (cell.width > 3)


def _runs(seats: list[int]) -> Phrase:
    """Sorted seats, as `1-4,7`."""
    alike = groupby(enumerate(seats), lambda pair: pair[1] - pair[0])
    groups = ([seat for _, seat in run] for _, run in alike)
    runs: list[Phrase] = [
        [who(run[0]), "-" if len(run) > 2 else ",", who(run[-1])] if run[1:] else [who(run[0])]
        for run in groups
    ]
    return joined(runs, ",")
