"""A kitchen. Things are named in words where the cells have room, and otherwise in signs."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate

from match_tui.envs.kitchen_layout import COUNTER, FLOOR, beside
from match_tui.moves import KEY_SIGNS
from match_tui.records import Stage, Step
from match_tui.scenes import DIRECTIONS, Cook, Cooking, Map, Place, Pot
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.panels.grid import window
from match_tui.ui.words import FAINT, Phrase, Word, chip, faint, strong, who

NARROWEST, WORDY, WIDEST = 4, 7, 10  # columns of a cell
TALLEST = 3  # lines of a cell

_SIGNS = {"onion": "o", "dish": "u", "soup": "@"}
_ITEM_COLOURS = {"onion": "yellow", "dish": "blue", "soup": "green"}
_TILE_COLOURS = {"O": "yellow", "D": "blue", "S": "green", "P": "red"}
_NAMES = {"O": ("onions", "onion", "oooo"), "D": ("dishes", "dish"), "S": ("serve", "serv")}


def draw_cooking(canvas: Canvas, scene: Cooking, frame: Frame) -> Phrase:
    rows = frame.stage.tiles
    width = min(max(canvas.width // len(rows[0]), NARROWEST), WIDEST)
    row, column = scene.cooks[frame.focus].place
    down = window(row, len(rows), canvas.height)
    across = window(column, len(rows[0]), canvas.width // width)
    room, cells = _room(rows, (canvas.width, canvas.height), down, across, width, frame.ascii)
    canvas.paste(room)

    def cell_at(place: Place) -> Canvas:
        """It is empty if the place is out of view."""
        cell = cells.get(place)
        return canvas.part(cell.left, cell.top, cell.width, cell.height) if cell else Canvas(0, 0)

    for pot in scene.pots:
        _draw_pot(cell_at(pot.place), pot)
    for laid in scene.laid:
        name = _fitting(cell := cell_at(laid.place), f"({laid.item})", f"({_SIGNS[laid.item]})")
        _label(cell, [name], f"bold {_ITEM_COLOURS[laid.item]}")
    for seat, cook in enumerate(scene.cooks):
        _draw_cook(cell_at(cook.place), seat, cook)

    count = strong(str(scene.served))
    if width >= WORDY:
        return [count, " soup served" if scene.served == 1 else " soups served"]
    legend = ", ".join(f"{sign} {item}" for item, sign in _SIGNS.items())
    return [count, " served", faint(f" · {legend}")]


def cooking_events(stage: Stage, before: Step, step: Step) -> Iterator[Phrase]:
    then, now = before.scene, step.scene
    assert isinstance(then, Cooking) and isinstance(now, Cooking)
    if now.served > then.served:
        yield [Word(" soup served ", "badge")]
    for old, pot in zip(then.pots, now.pots, strict=False):
        if pot.steps_left == 0 != old.steps_left:
            yield [strong("a soup is ready")]
        elif pot.steps_left and old.steps_left is None:
            yield [strong("a pot is cooking")]
    needed = {"soup", *("onion" if pot.steps_left is None else "dish" for pot in now.pots)}
    blocked = False
    for seat, (old_cook, cook) in enumerate(zip(then.cooks, now.cooks, strict=True)):
        row, column = beside(cook.place)[DIRECTIONS.index(cook.facing)]
        faced, item = stage.tiles[row][column], old_cook.holds
        walked = step.agents[seat].action == DIRECTIONS.index(cook.facing)
        blocked |= walked and faced == FLOOR and cook.place == old_cook.place
        if item and not cook.holds and faced == COUNTER and item not in needed:
            yield [who(seat), strong(f" put down the {item}"), ", which no pot can use yet"]
    if blocked:
        yield [who(0), " and ", who(1), Word(" collided", "bad")]


@lru_cache(maxsize=8)
def _room(
    rows: Map, size: tuple[int, int], down: range, across: range, width: int, ascii: bool
) -> tuple[Canvas, dict[Place, Canvas]]:
    """A picture of what never moves, and each place's part of it."""
    canvas, inner_rows = Canvas(*size), len(rows) - 2
    # The first and last rows hold no cook, so they are the ones to give up lines.
    inner = min(max((canvas.height - 2) // inner_rows, 1), TALLEST, width // 2)
    outer = min(max((canvas.height - inner * inner_rows) // 2, 1), inner)
    heights = [inner if 0 < row <= inner_rows else outer for row in down]
    board, cells = canvas.centre(len(across) * width, sum(heights)), {}
    for row, height, bottom in zip(down, heights, accumulate(heights), strict=True):
        for x, column in enumerate(across):
            cell = cells[row, column] = board.part(x * width, bottom - height, width, height)
            if (tile := rows[row][column]) != FLOOR:
                cell.fill(":" if ascii else "░", _TILE_COLOURS.get(tile, FAINT))
            if tile in _NAMES:
                _label(cell, [_fitting(cell, *_NAMES[tile])], f"bold {_TILE_COLOURS[tile]}")
    return canvas, cells


def _draw_cook(cell: Canvas, seat: int, cook: Cook) -> None:
    """Cooks are the only solid blocks, so that the eye finds them."""
    arrow, item = KEY_SIGNS[cook.facing], cook.holds or ""
    sign = _SIGNS.get(item, " ")
    head = f"{arrow}{seat + 1}" if cook.facing == "left" else f"{seat + 1}{arrow}"
    cell.fill(" ", chip(seat))
    one_line = _fitting(cell, f"{head} {item:5}", f"{head} {sign}")
    _label(cell, [head, _fitting(cell, item, sign)] if cell.height > 1 else [one_line], chip(seat))


def _draw_pot(cell: Canvas, pot: Pot) -> None:
    """A pot shows how many of its three onions it has, and then the steps that the soup needs."""
    name, states, style = "pot", [f"{pot.onions}/3"], "bold red"
    if pot.steps_left == 0:
        name, states, style = "soup", ["ready", "done"], "bold green"
    elif pot.steps_left is not None:
        name, states, style = "soup", [f"in {pot.steps_left}", f"in{pot.steps_left}"], "bold yellow"
    lines = [name, _fitting(cell, *states)]
    _label(cell, lines if cell.height > 1 else [_fitting(cell, " ".join(lines), *states)], style)


def _fitting(cell: Canvas, *texts: str) -> str:
    return next((text for text in texts if len(text) <= cell.width), texts[-1])


def _label(cell: Canvas, lines: list[str], style: str) -> None:
    for y, line in enumerate(lines, (cell.height - len(lines) + 1) // 2):
        cell.put((cell.width - len(line)) // 2, y, line, style)
