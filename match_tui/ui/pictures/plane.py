"""Shapes on a plane."""

from match_tui.plot import Dots, place
from match_tui.scenes import Plane, Point
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.palette import chip, colour
from match_tui.ui.words import Phrase, faint

MOST_STRETCH = 2.0  # of one axis against the other, to fill the panel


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
        return place(point[0], (left, right), dots.width), place(
            point[1], (top, bottom), dots.height
        )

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
