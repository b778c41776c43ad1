"""What the terminal should show and what it does show, character by character.

Any number of frames can be drawn between two calls of `changes`, which costs only the characters
that differ in the end. That is how frames are dropped, and why a step is cheap to send.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from rich.cells import cached_cell_len, split_graphemes
from rich.color import ColorSystem
from rich.segment import Segment
from rich.style import Style

from match_tui.ascii import to_ascii

_ATTRIBUTES = {"bold": "1", "dim": "2", "italic": "3", "underline": "4", "reverse": "7"}
_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)])


class Pen(NamedTuple):
    """A style, as the parameters of its escape code."""

    attributes: frozenset[str] = frozenset()
    colour: str = "39"
    background: str = "49"


Glyph = tuple[str, Pen]  # the right half of a wide character has no text
_UNKNOWN: Glyph = ("", Pen(colour="unknown"))


class Display:
    def __init__(self, ascii: bool, colours: ColorSystem | None) -> None:
        self._ascii, self._colours = ascii, colours
        self._wanted: dict[int, list[Glyph]] = {}
        self._shown: dict[int, list[Glyph]] = {}

    def reset(self, width: int, height: int) -> None:
        """Nobody knows what the terminal shows now. Frames of an old size may still come."""
        self._shown = {y: [_UNKNOWN] * width for y in range(height)}

    def draw(self, x: int, y: int, segments: Iterable[Segment]) -> None:
        row = self._wanted.setdefault(y, [])
        row += [_UNKNOWN] * (x - len(row))
        for text, style, _ in segments:
            glyphs = _glyphs(text, style or Style.null(), self._ascii, self._colours)
            row[x : x + len(glyphs)] = glyphs
            x += len(glyphs)

    def changes(self) -> str:
        """The output that brings the terminal up to date."""
        output, pen = [], Pen()
        for y, shown in self._shown.items():
            wanted, cursor = self._wanted.get(y, [])[: len(shown)], None
            for x in compress(count(), map(ne, wanted, shown)) if wanted != shown else ():
                text, ink = wanted[x]
                if not text:
                    continue
                if cursor is None:
                    output.append(f"\x1b[{y + 1};{x + 1}H")
                elif x > cursor:
                    output.append(f"\x1b[{x - cursor}C" if x > cursor + 1 else "\x1b[C")
                if ink != (_blank(pen) if text == " " else pen):
                    output.append(_switch(pen, ink))
                    pen = ink
                output.append(text)
                cursor = x + cached_cell_len(text)
            shown[: len(wanted)] = wanted
        return "".join(output) + _switch(pen, Pen())


@lru_cache(maxsize=4096)
def _glyphs(text: str, style: Style, ascii: bool, colours: ColorSystem | None) -> list[Glyph]:
    ink, paper = (
        ";".join(colour.downgrade(colours).get_ansi_codes(code == "39"))
        if colour and colours
        else code
        for colour, code in ((style.color, "39"), (style.bgcolor, "49"))
    )
    pen = Pen(frozenset(n for name, n in _ATTRIBUTES.items() if getattr(style, name)), ink, paper)
    text = (to_ascii(text) if ascii else text).translate(_CONTROLS)
    glyphs: list[Glyph] = []
    for start, stop, width in split_graphemes(text)[0]:
        glyphs += [_glyph(text[start:stop], pen), ("", pen)][:width]
    return glyphs


@lru_cache(maxsize=4096)
def _glyph(text: str, pen: Pen) -> Glyph:
    """Equal glyphs are one object, which is quick to compare and spares the garbage collector."""
    return text, _blank(pen) if text == " " else pen


@lru_cache(maxsize=1024)
def _blank(pen: Pen) -> Pen:
    """The plainest pen that draws the same space. Bold, dim and italic don't show on one."""
    return Pen(background=pen.background) if pen.attributes <= {"1", "2", "3"} else pen


@lru_cache(maxsize=4096)
def _switch(old: Pen, new: Pen) -> str:
    codes = []
    if new == Pen() != old or not old.attributes <= new.attributes:
        codes, old = ["0"], Pen()
    codes += sorted(new.attributes - old.attributes)
    codes += [code for code, was in zip(new[1:], old[1:], strict=True) if code != was]
    return f"\x1b[{';'.join(codes)}m" if codes else ""
