"""A picture for each kind of scene. Each draws on a canvas, and returns a caption."""

from collections.abc import Callable
from typing import Any

from match_tui.scenes import Cooking, Pixels, Plane, Text, Tiles, Truth
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.pictures.cooking import draw_cooking
from match_tui.ui.pictures.pixels import draw_pixels
from match_tui.ui.pictures.plane import draw_plane
from match_tui.ui.pictures.text import draw_text
from match_tui.ui.pictures.tiles import draw_tiles
from match_tui.ui.pictures.truth import draw_truth
from match_tui.ui.words import Phrase

PICTURES: dict[type, Callable[[Canvas, Any, Frame], Phrase]] = {
    Tiles: draw_tiles,
    Plane: draw_plane,
    Truth: draw_truth,
    Text: draw_text,
    Pixels: draw_pixels,
    Cooking: draw_cooking,
}
