"""An image, at two pixels a cell."""

import zlib

import numpy as np

from match_tui.core.arrays import Array
from match_tui.scenes import Pixels
from match_tui.session.words import Phrase, faint
from match_tui.ui.canvas import Canvas
from match_tui.ui.view import View

_SHADES = " .:-=+*#%@"
MOST_ZOOM = 4


def draw_pixels(canvas: Canvas, scene: Pixels, view: View) -> Phrase:
    try:
        data = zlib.decompressobj().decompress(scene.data, 3 * scene.width * scene.height or 1)
        image = np.frombuffer(data, np.uint8).reshape(scene.height, scene.width, 3)
    except (zlib.error, ValueError):
        return [faint("the picture is damaged")]
    zoom = min(canvas.width / scene.width, 2 * canvas.height / scene.height, MOST_ZOOM)
    width, height = max(int(scene.width * zoom), 1), max(int(scene.height * zoom / 2), 1)
    area = canvas.centre(width, height)
    if view.ascii or not view.looking.colour:
        # Shade by how far a cell is from the background, be that light or dark.
        cells = _resized(image, height, width)
        contrast = np.abs(cells - np.median(cells, axis=(0, 1))).sum(axis=2)
        shades = np.ceil(contrast / max(contrast.max(), 1) * (len(_SHADES) - 1) - 0.2).astype(int)
        for y, row in enumerate(shades.tolist()):
            area.put(0, y, "".join(_SHADES[shade] for shade in row))
        return []
    # Sixteen levels a channel look the same at this size, and change less from frame to frame.
    levels = (_resized(image, 2 * height, width) / 17).round().astype(int) * 17
    pixels = (levels @ (1 << 16, 1 << 8, 1)).tolist()
    for y in range(height):
        for x, (upper, lower) in enumerate(zip(pixels[2 * y], pixels[2 * y + 1], strict=True)):
            if upper == lower:
                area.put(x, y, " ", f"on #{lower:06x}")
            else:
                area.put(x, y, "▀", f"#{upper:06x} on #{lower:06x}")
    return []


def _resized(image: Array, height: int, width: int) -> Array:
    """Each new pixel is the mean of those that it covers, so thin lines stay visible."""
    for axis, size in enumerate((height, width)):
        starts = np.arange(size) * image.shape[axis] // size
        counts = np.maximum(np.diff(starts, append=image.shape[axis]), 1)
        sums = np.add.reduceat(image.astype(float), starts, axis=axis)
        image = sums / counts.reshape((-1, 1, 1) if axis == 0 else (-1, 1))
    return image
