"""One episode as a scene: the user's picture, the environment's, or what its agents observe."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import StringIO
from itertools import islice
from typing import Any

import numpy as np

from match_tui.core.arrays import Array
from match_tui.core.errors import UserError
from match_tui.moves import in_a_sentence, label
from match_tui.outside.guard import blamed, seeded
from match_tui.outside.world import OutsideState
from match_tui.records import Seat
from match_tui.scenes import Highlight, Pixels, Scene, Text
from match_tui.text import printable

MODES = ("ansi", "rgb_array")  # text first: it stays sharp in a terminal
MAX_SIDE = 96  # pixels; every step of a trace holds a picture
MAX_LINES, MAX_COLUMNS = 64, 160
MAX_NUMBERS, MAX_WRAPPED = 256, 2000  # of an array, and characters of a line, in an observation

# Renderers not to try again in this process: with no display, MuJoCo raises once and then aborts.
_failed: set[tuple[object, str]] = set()


def picture_of(
    seats: Sequence[Seat], draw: Callable[[Any], Any] | None, episode: OutsideState
) -> Scene:
    """`seats` are the players', and `draw` is the user's function for a picture, if any."""
    env = episode.simulator.instance(int(episode.view.episodes))
    if draw is not None:
        with blamed("the picture"), seeded(0):
            if env is None:
                raise UserError("this vector environment has no single instance to draw")
            if (scene := _as_scene(drawn := draw(env.unwrapped))) is None:
                raise UserError(f"it must give text or an image of bytes, not {repr(drawn)[:60]}")
            return scene
    for mode in MODES if env is not None else ():
        attempt = type(env.unwrapped).render, mode
        try:
            if attempt not in _failed and (scene := _render(env, mode)) and scene != Text(()):
                return scene
        except Exception:  # many renderers need a display or a package, and the game can do without
            _failed.add(attempt)
    return as_observations(_describe(seats, episode))


def observation_lines(observation: Any) -> Iterator[str]:
    """A line for each part of a dict."""
    is_dict = isinstance(observation, dict)
    for part in ({key: each} for key, each in observation.items()) if is_dict else [observation]:
        yield from (f"  {line}" for line in _spelled(part).splitlines())


def _spelled(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_spelled(item)}" for key, item in value.items())
    if isinstance(value, tuple | list):
        items = [*map(_spelled, value[:MAX_NUMBERS])]
        return "(" + " ".join(items + ["…"] * (len(value) > MAX_NUMBERS)) + ")"
    if isinstance(value, np.ndarray):
        if value.ndim > 1 and value.size > MAX_NUMBERS and value.dtype.kind in "biuf":
            return f"{'×'.join(map(str, value.shape))} array, mean {value.mean():.3g}"
        return _spelled(value.tolist())
    return f"{value:.3g}" if isinstance(value, float | np.floating) else str(value)


def as_observations(lines: Iterable[str]) -> Text:
    kept = (printable(line[:MAX_WRAPPED]) for line in islice(lines, MAX_LINES))
    return Text(tuple(kept), wraps=True)


def _describe(seats: Sequence[Seat], episode: OutsideState) -> Iterator[str]:
    for number, seat in enumerate(seats):
        title = f"Seat {number + 1} ({seat.name})"
        if not episode.view.steps[number].joined[episode.view.rows]:
            yield f"{title} has yet to join"
            continue
        acted, action = episode.acted[number], episode.actions[number]
        did = f"did {in_a_sentence(label(seat, action))} and " if acted else ""
        state = "observes:" if episode.playing[number] else "has finished:"
        yield f"{title} {did}{state}"
        yield from observation_lines(episode.observation(number))


def _render(env: Any, mode: str) -> Scene | None:
    if mode not in env.metadata.get("render_modes", ()):
        return None
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # pygame needs no display for an array
    with _rendering(env.unwrapped, mode), seeded(0):
        return _as_scene(env.render())


def _as_scene(picture: Any) -> Scene | None:
    if isinstance(picture, list | tuple) and len(picture) == 1:  # from a vector environment
        picture = picture[0]
    if isinstance(picture, StringIO):
        picture = picture.getvalue()
    if isinstance(picture, str):
        return _text(picture)
    is_image = (
        isinstance(picture, np.ndarray) and picture.ndim in (2, 3) and picture.dtype.kind != "f"
    )
    return as_pixels(picture) if is_image else None


@contextmanager
def _rendering(env: Any, mode: str) -> Iterator[None]:
    """Set the mode only while drawing, so that a watched instance is made like any other."""
    # Some environments leave the drawing to a game inside them, which has a mode of its own.
    layers = [env, *(part for part in vars(env).values() if hasattr(part, "render_mode"))]
    usual = [getattr(layer, "render_mode", None) for layer in layers]
    for layer in layers:
        layer.render_mode = mode
    try:
        yield
    finally:
        for layer, before in zip(layers, usual, strict=True):
            layer.render_mode = before


def _text(picture: str) -> Text:
    """Escape codes go, but their colours stay: often nothing else shows where the agent is."""
    from rich.ansi import AnsiDecoder
    from rich.color import ColorSystem
    from rich.style import Style

    lines, highlights = [], []
    decoder = AnsiDecoder()
    for row, raw in enumerate(picture.rstrip().splitlines()[:MAX_LINES]):
        line = decoder.decode_line(raw.expandtabs())[:MAX_COLUMNS]
        lines.append("".join(char if char.isprintable() else " " for char in line.plain))
        for start, stop, style in line.spans:
            if isinstance(style, Style) and (colour := style.bgcolor or style.color):
                number = colour.downgrade(ColorSystem.STANDARD).number
                if number is not None:
                    filled = bool(style.bgcolor or style.reverse)
                    highlights.append(Highlight(row, start, stop, number % 8, filled))
    return Text(tuple(lines), tuple(highlights))


def as_pixels(image: Array) -> Pixels:
    """Each pixel is the mean of a block, in 16 shades a channel, which compress well."""
    image = np.broadcast_to(np.atleast_3d(image)[..., :3], (*image.shape[:2], 3))
    block = -(-max(image.shape[:2]) // MAX_SIDE)
    height, width = (side // block for side in image.shape[:2])
    rows = sum(image[start::block][:height].astype(np.uint32) for start in range(block))
    blocks = np.asarray(rows)[:, : width * block].reshape(height, width, block, 3).sum(axis=2)
    shades = (blocks / (17 * block**2)).round().clip(0, 15).astype(np.uint8) * np.uint8(17)
    return Pixels(width, height, zlib.compress(shades.tobytes()))
