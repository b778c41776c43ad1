"""Pictures of a world as plain data, so that a trace can be drawn without its environment."""

from typing import Literal, get_args

from msgspec import Struct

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


class Tiles(_Scene, frozen=True):
    """Agents on the stage's map: each seat's (row, column)."""

    cells: tuple[Place, ...]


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


class Truth(_Scene, frozen=True):
    """The true mean advantage of each speaker (row) for each listener (column)."""

    advantages: tuple[tuple[float, ...], ...]


class Highlight(Struct, frozen=True, array_like=True):
    """Some characters of one line in an ANSI colour (0 to 7), or on it if `filled`."""

    row: int
    start: int
    stop: int
    colour: int
    filled: bool


class Text(_Scene, frozen=True):
    """Plain lines, never read as markup."""

    lines: tuple[str, ...]
    highlights: tuple[Highlight, ...] = ()
    wraps: bool = False  # the lines are words and numbers rather than a drawing


class Pixels(_Scene, frozen=True):
    """A small image: zlib-compressed RGB bytes, row by row."""

    width: int
    height: int
    data: bytes


class Cook(Struct, frozen=True, array_like=True):
    place: Place
    facing: Direction
    holds: Item | None


class Pot(Struct, frozen=True, array_like=True):
    place: Place
    onions: int
    steps_left: int | None  # None until it is full, and 0 once the soup is ready


class Laid(Struct, frozen=True, array_like=True):
    """An item on a counter."""

    place: Place
    item: Item


class Cooking(_Scene, frozen=True):
    """A kitchen, whose layout is the stage's map."""

    cooks: tuple[Cook, ...]
    pots: tuple[Pot, ...]
    laid: tuple[Laid, ...] = ()
    served: int = 0  # soups


Scene = Tiles | Plane | Truth | Text | Pixels | Cooking
