"""Agents on a map. A map that is too large shows the part around the chosen agent."""

from collections import defaultdict
from itertools import groupby, product
from string import ascii_lowercase, digits

from match_tui.records import SeatMap
from match_tui.scenes import Place, Tiles
from match_tui.ui.canvas import Canvas, wrap
from match_tui.ui.frame import Frame
from match_tui.ui.words import FAINT, Phrase, Word, chip, colour, faint, hints, joined, strong, who

TRAIL = 5  # steps
CROWD = 10  # agents, of whom only the chosen one leaves a trail
_FILLED = {"o": ("░", "red"), "#": ("█", FAINT)}
_ASCII_FILLED = {"o": ("o", "red"), "#": ("#", FAINT)}
_SEATS = {digit: seat for seat, digit in enumerate(digits + ascii_lowercase)}
_LETTERED = {".": ("·", FAINT), "S": ("S", "bold"), "E": ("E", "bold green")}


def draw_tiles(canvas: Canvas, scene: Tiles, frame: Frame) -> Phrase:
    rows, cells = frame.stage.tiles, _draw_ground(canvas, scene.cells[frame.focus], frame)
    for seat, (row, column) in _trails(frame):
        if (cell := cells.get((row, column))) and cell.width > 2 and rows[row][column] == ".":
            _centre(cell, "•", colour(seat))

    stacks: dict[Place, list[int]] = defaultdict(list)
    for seat, place in enumerate(scene.cells):
        stacks[place].append(seat)
    notes: list[Phrase] = []
    away: list[int] = []
    for place, seats in stacks.items():
        if place not in cells:
            away += seats
        elif not _draw_agents(cells[place], seats, len(scene.cells)):
            letter = ascii_lowercase[len(notes) % 26]
            _fill(cells[place], letter, "bold reverse")
            notes.append([Word(letter, "badge"), " is ", *_runs(seats)])
    if len(cells) < len(rows) * len(rows[0]):
        row, column = scene.cells[frame.focus]
        notes.append([who(frame.focus), faint(f" at {row + 1},{column + 1}")])
    if away:
        notes.append([faint("· out of view "), *_runs(sorted(away))])
    *above, caption = wrap(joined(notes, " "), canvas.width - 2)
    for y, line in enumerate(above, canvas.height - len(above)):
        canvas.write(0, y, [" ", *line, " "])
    return caption


def draw_trust_map(canvas: Canvas, frame: Frame) -> None:
    me, learned = frame.seat, frame.step.agents[frame.seat].trust_map
    inside = canvas.box([strong("Whom "), who(me), strong(" follows")], hints("tab", "next agent"))
    if learned:
        _draw_seat_map(inside, learned, frame)
        canvas.caption([who(me), faint(" means nobody · [ ] it is here")])
    else:
        note = "There is no trust map. It needs a grid, and a method that learns where to trust."
        inside.write_lines(1, 0, wrap([note], inside.width - 2))


def draw_regions(canvas: Canvas, frame: Frame) -> None:
    regions, learned = frame.stage.regions, frame.step.agents[frame.seat].trust_map
    _draw_seat_map(canvas.box([strong("Who knows the way")], hints("esc", "back")), regions, frame)
    cells = zip("".join(regions), "".join(learned), strict=False)
    if matches := [true == guess for true, guess in cells if true in _SEATS and guess in _SEATS]:
        canvas.caption([faint(f"the maps agree in {sum(matches)} of {len(matches)} cells")])


def _draw_seat_map(canvas: Canvas, seats: SeatMap, frame: Frame) -> None:
    """Each cell shows a seat's number. Only the chosen agent's teammates are solid blocks."""
    if not isinstance(scene := frame.step.scene, Tiles):
        return
    cells = _draw_ground(canvas, here := scene.cells[frame.seat], frame)
    for (row, column), cell in cells.items():
        seat = _SEATS.get("".join(seats[row : row + 1])[column : column + 1])
        if seat is not None:
            style = colour(seat) if seat == frame.seat else chip(seat)
            _fill(cell, str(seat + 1), style, cell.width)
    cell, y = cells[here], (cells[here].height - 1) // 2
    cell.put(0, y, "[" * (cell.width > 2), "bold")
    cell.put(max(_body(cell), 2) - 1, y, "]", "bold")


def window(position: int, size: int, room: int) -> range:
    """The rows or columns in view. They move in strides, since each move redraws them all."""
    stride = max(room // 2, 1)
    start = (position - room // 4) // stride * stride
    start = max(min(start, size - room), 0)
    return range(start, min(start + room, size))


def _draw_ground(canvas: Canvas, seen: Place, frame: Frame) -> dict[Place, Canvas]:
    """Draw the part of the map around `seen`, and return the cells that are in view."""
    rows, filled = frame.stage.tiles, _ASCII_FILLED if frame.ascii else _FILLED
    height = min(max(canvas.height // len(rows), 1), 3)
    width = min(max(canvas.width // len(rows[0]), 2), (4, 6, 8)[height - 1])
    height = min(height, width // 2)
    down = window(seen[0], len(rows), canvas.height // height)
    across = window(seen[1], len(rows[0]), canvas.width // width)
    board, cells = canvas.centre(len(across) * width, len(down) * height), {}
    for (y, row), (x, column) in product(enumerate(down), enumerate(across)):
        cell = cells[row, column] = board.part(x * width, y * height, width, height)
        if (tile := rows[row][column]) in filled:
            char, style = filled[tile]
            for line in range(height):
                cell.put(0, line, char * (_body(cell) if tile == "o" else width), style)
        else:
            _centre(cell, *_LETTERED.get(tile, (tile, "")))
    return cells


def _centre(cell: Canvas, char: str, style: str) -> None:
    cell.put((cell.width - 1) // 2, (cell.height - 1) // 2, char, style)


def _trails(frame: Frame) -> list[tuple[int, Place]]:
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
    cell.fill()
    for n, seat in enumerate(seats):
        cell.put(n % per_row * width, n // per_row, f"{seat + 1:^{width}}", chip(seat))
    return True


def _fill(cell: Canvas, text: str, style: str, width: int = 0) -> None:
    for y in range(cell.height):
        line = text if y == (cell.height - 1) // 2 else ""
        cell.put(0, y, f"{line:^{width or _body(cell)}}", style)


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
