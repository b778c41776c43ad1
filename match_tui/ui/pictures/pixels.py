"""An image, at two pixels a cell."""

import zlib

import numpy as np

from match_tui.core.arrays import Array
from match_tui.scenes import Pixels
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.words import Phrase

MOST_ZOOM = 4
_SHADES = " .:-=+*#%@"
_COLOUR_BITS = 24


def draw_pixels(canvas: Canvas, scene: Pixels, frame: Frame) -> Phrase:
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
    image = np.frombuffer(zlib.decompress(scene.data), np.uint8).astype(np.int64)
    image = image.reshape(scene.height, scene.width, 3)
    contrast = np.abs(image - np.median(image, axis=(0, 1)).astype(int)).sum(axis=2)
    ranked = contrast << _COLOUR_BITS | image @ (1 << 16, 1 << 8, 1)
    for axis, size in enumerate((height, width)):
        ranked = np.maximum.reduceat(ranked, np.arange(size) * ranked.shape[axis] // size, axis)
    return np.divmod(ranked, 1 << _COLOUR_BITS)
