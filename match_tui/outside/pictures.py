"""One episode as a scene: the environment's own picture, or else what its agents see and do."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import StringIO
from typing import Any

import numpy as np

from match_tui.core.arrays import Array
from match_tui.outside.guard import seeded
from match_tui.outside.observations import describe, describe_parts
from match_tui.outside.world import OutsideState
from match_tui.records import Seat
from match_tui.scenes import Highlight, Pixels, Scene, Text
from match_tui.text import printable

MODES = ("ansi", "rgb_array")  # text first: it stays sharp in a terminal
MAX_SIDE = 96  # pixels; every step of a trace holds a picture
MAX_LINES, MAX_COLUMNS = 64, 160

# Renderers not to try again in this process: with no display, MuJoCo raises once and then aborts.
_failed: set[tuple[object, str]] = set()


def picture_of(seats: Sequence[Seat], episode: OutsideState) -> Scene:
    """`seats` are the players'."""
    env = episode.simulator.instance(int(episode.view.episodes))
    for mode in MODES if env is not None else ():
        attempt = type(env.unwrapped).render, mode
        try:
            if attempt not in _failed and (scene := _render(env, mode)):
                return scene
        except Exception:  # a picture is a nicety, and many need a display or a package
            _failed.add(attempt)
    return _describe(seats, episode)


def _describe(seats: Sequence[Seat], episode: OutsideState) -> Text:
    lines = []
    for seat, shown in enumerate(seats):
        joined = episode.view.steps[seat].joined[episode.view.rows]
        status = "" if episode.playing[seat] else " (done)" if joined else " (not in yet)"
        action = episode.actions[seat]
        named = (move.label for move in shown.moves if move.action == action)
        did = f" did {next(named, describe(action))}" if episode.acted[seat] else ""
        lines.append(f"{seat + 1} {shown.name}{status}{did}")
        if joined:
            parts = describe_parts(episode.observation(seat))
            lines += (f"  {line}" for part in parts for line in part.splitlines())
    return Text(tuple(printable(line[:MAX_COLUMNS]) for line in lines[:MAX_LINES]))


def _render(env: Any, mode: str) -> Scene | None:
    if mode not in env.metadata.get("render_modes", ()):
        return None
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # pygame needs no display for an array
    with _rendering(env.unwrapped, mode), seeded(0):
        picture = env.render()
    if isinstance(picture, list | tuple) and len(picture) == 1:  # from a vector environment
        picture = picture[0]
    if isinstance(picture, StringIO):
        picture = picture.getvalue()
    if isinstance(picture, str):
        return _text(picture) if picture.strip() else None
    return as_pixels(picture) if isinstance(picture, np.ndarray) else None


@contextmanager
def _rendering(env: Any, mode: str) -> Iterator[None]:
    """Sets the mode only for now, so a watched instance is made just like one in an experiment."""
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
