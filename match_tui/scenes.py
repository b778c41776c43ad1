"""Pictures of a world as plain data, so that a trace can be drawn without its environment."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, ClassVar, Literal, get_args

from msgspec import Meta, Struct

MAX_SIDE = 1024  # of a map or an image

Map = tuple[str, ...]
Point = tuple[float, float]
Place = tuple[int, int]  # row and column
Direction = Literal["up", "down", "right", "left"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)  # in the order of a cook's actions
Item = Literal["onion", "dish", "soup"]


class _Scene(
    Struct, frozen=True, tag_field="kind", tag=str.lower, omit_defaults=True, kw_only=True
):
    # For each seat, what its moves are called in the next step, if that depends on the scene.
    labels: tuple[tuple[str, ...], ...] = ()
    # If only one field tells the seats apart, with an item for each: its name. A blind game
    # shuffles that field.
    by_seat: ClassVar[str | None] = None

    def problem(self, seats: int, tiles: Map) -> str | None:
        """Why a scene from a trace can't be drawn for so many seats on this map, if it can't."""
        return None


class Tiles(_Scene, frozen=True):
    """Agents on the stage's map: each seat's (row, column)."""

    by_seat: ClassVar[str] = "cells"
    cells: tuple[Place, ...]

    def problem(self, seats: int, tiles: Map) -> str | None:
        return _misplaced(self.cells, seats, tiles, margin=0)


class Shape(Struct, frozen=True, omit_defaults=True):
    """A marker is a label at one point, a line joins its points, and a box spans two corners."""

    form: Literal["marker", "line", "box"]
    points: tuple[Point, ...]
    label: str = ""
    seat: int | None = None  # whose colour it takes
    hidden_from: int | None = None  # a human in this seat must not see it


class Plane(_Scene, frozen=True):
    """Shapes on a plane whose y axis points up, drawn in order."""

    corners: tuple[Point, Point]  # bottom left and top right
    shapes: tuple[Shape, ...]
    caption: str = ""

    def problem(self, seats: int, tiles: Map) -> str | None:
        for shape in self.shapes:
            fewest, most = {"marker": (1, 1), "box": (2, 2), "line": (1, 10_000)}[shape.form]
            if not fewest <= len(shape.points) <= most:
                return f"a {shape.form} has the wrong number of `points`"
            if not {shape.seat, shape.hidden_from} <= {None, *range(seats)}:
                return "a shape names a seat that doesn't exist"
        (left, bottom), (right, top) = self.corners
        return None if left < right and bottom < top else "the plane's `corners` enclose nothing"


class Truth(_Scene, frozen=True):
    """The true mean advantage of each speaker (row) for each listener (column)."""

    advantages: tuple[tuple[float, ...], ...]

    def problem(self, seats: int, tiles: Map) -> str | None:
        square = [*map(len, self.advantages)] == [seats] * seats
        return None if square else f"`advantages` isn't {seats}×{seats}"


class Highlight(Struct, frozen=True, array_like=True):
    """Some characters of one line in an ANSI colour (0 to 7), or on it if `filled`."""

    row: int
    start: int
    stop: int
    colour: Annotated[int, Meta(ge=0, le=7)]
    filled: bool


class Text(_Scene, frozen=True):
    """Plain lines, never read as markup."""

    lines: tuple[str, ...]
    highlights: tuple[Highlight, ...] = ()
    wraps: bool = False  # the lines are words and numbers rather than a drawing

    def problem(self, seats: int, tiles: Map) -> str | None:
        fit = (0 <= h.row < len(self.lines) and 0 <= h.start <= h.stop for h in self.highlights)
        return None if all(fit) else "one of the `highlights` is out of range"


class Pixels(_Scene, frozen=True):
    """A small image: zlib-compressed RGB bytes, row by row."""

    width: Annotated[int, Meta(ge=1, le=MAX_SIDE)]
    height: Annotated[int, Meta(ge=1, le=MAX_SIDE)]
    data: bytes

    def problem(self, seats: int, tiles: Map) -> str | None:
        size, stream = 3 * self.width * self.height, zlib.decompressobj()
        with suppress(zlib.error):
            if len(stream.decompress(self.data, size + 1)) == size and stream.eof:
                return None
        return f"the image's `data` isn't {self.width}×{self.height} compressed pixels"


class Cook(Struct, frozen=True, array_like=True):
    place: Place
    facing: Direction
    holds: Item | None


class Pot(Struct, frozen=True, array_like=True):
    place: Place
    onions: Annotated[int, Meta(ge=0, le=3)]
    steps_left: int | None  # None until it is full, and 0 once the soup is ready


class Laid(Struct, frozen=True, array_like=True):
    """An item on a counter."""

    place: Place
    item: Item


class Cooking(_Scene, frozen=True):
    """A kitchen, whose layout is the stage's map."""

    by_seat: ClassVar[str] = "cooks"
    cooks: tuple[Cook, ...]
    pots: tuple[Pot, ...]
    laid: tuple[Laid, ...] = ()
    served: int = 0  # soups

    def problem(self, seats: int, tiles: Map) -> str | None:
        return _misplaced([cook.place for cook in self.cooks], seats, tiles, margin=1)


def _misplaced(places: Sequence[Place], seats: int, tiles: Map, margin: int) -> str | None:
    """Each seat needs one place, at least `margin` cells from the map's edge."""
    if len(places) != seats:
        return f"the scene places {len(places)} agents for {seats} seats"
    inside = (
        margin <= row < len(tiles) - margin and margin <= column < len(tiles[row]) - margin
        for row, column in places
    )
    return None if all(inside) else "an agent is off the map"


Scene = Tiles | Plane | Truth | Text | Pixels | Cooking
