"""The world's panel, and a picture for each kind of scene. A picture returns its caption."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from textwrap import wrap
from typing import Any

import numpy as np
from rich.cells import cell_len

from match_tui.core.arrays import Array
from match_tui.plot import Dots, place
from match_tui.records import Stage, Step
from match_tui.scenes import Cooking, Pixels, Plane, Point, Text, Tiles, Truth
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.panels.grid import draw_tiles, window
from match_tui.ui.panels.kitchen import cooking_events, draw_cooking
from match_tui.ui.words import (
    FAINT,
    Phrase,
    Word,
    chip,
    colour,
    faint,
    hints,
    joined,
    number,
    signed,
    strong,
    who,
)

MOST_ZOOM = 4  # of an image
MOST_STRETCH = 2.0  # of one axis of a plane against the other, to fill the panel
LABEL, CELL = 4, 12  # column widths in the table of true advantages
SURE = 0.1  # how far from 50% a trust must be for that table to mark it right or wrong
_COLOURS = ("default", "red", "green", "yellow", "blue", "magenta", "cyan", "default")
_SHADES = " .:-=+*#%@"
_COLOUR_BITS = 24


def draw_world(canvas: Canvas, frame: Frame, title: Phrase | None = None) -> None:
    usual: Phrase = [strong("World")]
    if frame.human is not None and not frame.snapshot.blind:  # a blind seat's header says it
        usual += [faint(" · you are "), who(frame.human)]
    inside = canvas.box(title or usual, _score(frame))
    caption = PICTURES[type(frame.step.scene)](inside, frame.step.scene, frame)
    hint: Phrase = []
    mapped = frame.step.agents[frame.seat].trust_map or frame.stage.regions
    if frame.snapshot.secrets:
        hint = hints("h", "hides it again" if frame.snapshot.revealed else "reveals the rest")
    elif mapped and title is None and frame.ui.page != "trust":
        hint = hints("T", "shows the trust map")
    canvas.caption(joined(filter(None, [caption, hint]), faint(" · ")))


def _score(frame: Frame) -> Phrase:
    me, team = frame.step.agents[frame.me], fmean(frame.scores)
    if not frame.snapshot.blind:
        differs = frame.human in frame.players and me.score != team
        own: Phrase = [faint("you "), number(me.score), faint(" · ")] if differs else []
        return [*own, faint("team "), number(team)]
    latest = [faint("last step "), signed(me.reward), faint(" · ")] * bool(me.reward)
    return [*latest, faint("your score "), number(me.score)] if frame.human in frame.players else []


def draw_text(canvas: Canvas, scene: Text, frame: Frame) -> Phrase:
    lines: Sequence[str] = scene.lines
    # Centring is coarse, so that lines whose length changes don't shake the picture.
    area = canvas.centre(-(-max(map(cell_len, lines), default=0) // 16) * 16, len(lines))
    if scene.wraps:
        area = canvas.part(1, 0, canvas.width - 2)
        lines = [part for line in lines for part in wrap(line, area.width, subsequent_indent="   ")]
    hidden = max(len(lines) - canvas.height, 0)
    top = canvas.scroll(frame.ui.scroll, hidden)
    area.write_lines(0, 0, ([line] for line in lines[top:]))
    for span in scene.highlights:
        if 0 <= span.row < len(scene.lines):
            line, style = scene.lines[span.row], f"bold {_COLOURS[span.colour % 8]}"
            x, text = cell_len(line[: span.start]), line[span.start : span.stop]
            area.put(x, span.row - top, text, f"reverse {style}" if span.filled else style)
    if hidden:
        return [faint(f"PgDn and PgUp show {hidden} more lines")]
    return [faint("--picture draws it your way")] * (scene.wraps and not frame.snapshot.blind)


def draw_pixels(canvas: Canvas, scene: Pixels, frame: Frame) -> Phrase:
    """An image has two pixels in each character cell, or one shade if there is no colour."""
    zoom = min(canvas.width / scene.width, 2 * canvas.height / scene.height, MOST_ZOOM)
    width, height = max(int(scene.width * zoom), 1), max(int(scene.height * zoom / 2), 1)
    area = canvas.centre(width, height)
    if frame.ascii or not frame.ui.colour:
        contrast, _ = _resized(scene, height, width)
        shades = np.ceil(contrast / max(contrast.max(), 1) * (len(_SHADES) - 1) - 0.2).astype(int)
        for y, row in enumerate(shades.tolist()):
            area.put(0, y, "".join(_SHADES[shade] for shade in row))
        return []
    pixels = _resized(scene, 2 * height, width)[1].tolist()
    for y in range(height):
        for x, (upper, lower) in enumerate(zip(pixels[2 * y], pixels[2 * y + 1], strict=True)):
            if upper == lower:
                area.put(x, y, " ", f"on #{lower:06x}")
            else:
                area.put(x, y, "▀", f"#{upper:06x} on #{lower:06x}")
    return []


def _resized(scene: Pixels, height: int, width: int) -> tuple[Array, Array]:
    """Each new pixel's contrast with the background, and its colour.

    It is the one of most contrast among those that it covers: a mean would wash small things out.
    """
    data = np.frombuffer(zlib.decompress(scene.data), np.uint8)
    image = data.astype(np.int64).reshape(scene.height, scene.width, 3)
    contrast = np.abs(image - np.median(image, axis=(0, 1)).astype(int)).sum(axis=2)
    ranked = contrast << _COLOUR_BITS | image @ (1 << 16, 1 << 8, 1)
    for axis, size in enumerate((height, width)):
        ranked = np.maximum.reduceat(ranked, np.arange(size) * ranked.shape[axis] // size, axis)
    return np.divmod(ranked, 1 << _COLOUR_BITS)


def draw_plane(canvas: Canvas, scene: Plane, frame: Frame) -> Phrase:
    (left, bottom), (right, top) = scene.corners
    # A cell is twice as high as it is wide.
    aspect = 2 * (right - left) / (top - bottom)
    width = min(canvas.width, canvas.height * aspect * MOST_STRETCH)
    height = min(canvas.height, canvas.width / aspect * MOST_STRETCH)
    area = canvas.centre(max(round(width), 1), max(round(height), 1))
    dots = Dots(area, frame.ascii)

    def dot(point: Point) -> tuple[int, int]:
        """What lies outside shows at the edge."""
        x, y = point
        return place(x, (left, right), dots.width), place(y, (top, bottom), dots.height)

    taken: set[tuple[int, int]] = set()
    for shape in scene.shapes:
        points = [dot(point) for point in shape.points]
        style = "" if shape.seat is None else colour(shape.seat)
        (x0, y0), (x1, y1) = points[0], points[-1]
        if shape.form == "line":
            dots.path(points, style or "dim")
        elif shape.form == "box":
            (x0, x1), (y0, y1) = sorted((x0 // 2, x1 // 2)), sorted((y0 // 4, y1 // 4))
            label = shape.label or ("" if shape.seat is None else str(shape.seat + 1))
            for y in range(y0, y1 + 1):
                area.put(x0, y, "█" * (x1 - x0 + 1), style)
            x = (x0 + x1 + 1 - len(label)) // 2
            area.put(x, (y0 + y1) // 2, label, f"bold reverse {style}")
        else:
            itself = shape.seat is not None and shape.label == str(shape.seat + 1)
            label = f" {shape.label} " if itself else shape.label or "●"
            x = _free(taken, x0 // 2 - len(label) // 2, y0 // 4, len(label), area.width)
            area.put(x, y0 // 4, label, chip(shape.seat or 0) if itself else f"bold {style}")
    return [faint(scene.caption)] if scene.caption else []


def _free(taken: set[tuple[int, int]], x: int, y: int, size: int, width: int) -> int:
    """The nearest column at which a marker covers no other."""
    nearest = sorted(range(max(width - size, 0) + 1), key=lambda column: abs(column - x))
    free = (at for at in nearest if taken.isdisjoint((at + n, y) for n in range(size)))
    x = next(free, nearest[0])
    taken.update((x + n, y) for n in range(size))
    return x


def draw_truth(canvas: Canvas, scene: Truth, frame: Frame) -> Phrase:
    """The true gain from each command, beside the trust that its listener has learned."""
    seats = len(scene.advantages)
    listeners = window(frame.seat, seats, (canvas.width - LABEL) // CELL)
    speakers = window(frame.seat, seats, canvas.height - 2)
    pitch = 2 if 2 * len(speakers) + 2 <= canvas.height else 1
    table = canvas.centre(LABEL + CELL * len(listeners), 2 + pitch * len(speakers))
    table.write(0, 1, [faint("from")])
    for n, listener in enumerate(listeners):
        column = table.part(LABEL + CELL * n, 0, CELL)
        for y in range(table.height):
            column.put(0, y, "│", FAINT)
        column.write_centred(0, [faint("to "), who(listener)])
        column.write(1, 1, [faint(" gain trust")])
        for m, speaker in enumerate(speakers):
            y = 1 + pitch * (m + 1)
            table.write(1, y, [who(speaker)])
            if speaker != listener:
                truth = scene.advantages[speaker][listener]
                trust = frame.step.agents[listener].trust[speaker]
                verdict = _verdict(truth, trust, frame)
                column.write_right(y, [signed(truth), f"{trust:5.0%}", verdict])
    if len(listeners) < seats or len(speakers) < seats:
        return [faint("tab shows more")]
    return [_verdict(1, 1, frame), faint(" the trust fits the true gain")]


def _verdict(truth: float, trust: float, frame: Frame) -> Word:
    if truth == 0 or abs(trust - 0.5) < SURE:
        return Word(" ")
    right, wrong = "+x" if frame.ascii else "✓✗"
    return Word(right, "good") if (truth > 0) == (trust > 0.5) else Word(wrong, "bad")


PICTURES: dict[type, Callable[[Canvas, Any, Frame], Phrase]] = {
    Tiles: draw_tiles,
    Plane: draw_plane,
    Truth: draw_truth,
    Text: draw_text,
    Pixels: draw_pixels,
    Cooking: draw_cooking,
}
# What the log says happened between two scenes of a kind.
EVENTS: dict[type, Callable[[Stage, Step, Step], Iterable[Phrase]]] = {Cooking: cooking_events}
