"""What the terminal should show and what it does show, character by character.

Any number of frames can be drawn between two calls of `changes`, which costs only the characters
that differ in the end. That is how frames are dropped, and why a step is cheap to send.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, compress, count
from operator import ne
from typing import NamedTuple

from rich.cells import cached_cell_len, split_graphemes
from rich.color import ColorSystem
from rich.segment import Segment
from rich.style import Style

from match_tui.ascii import to_ascii

_ATTRIBUTES = {"bold": "1", "dim": "2", "italic": "3", "underline": "4", "reverse": "7"}
_OFF = {"1": "22", "2": "22", "3": "23", "4": "24", "7": "27"}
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
        self._cell = lru_cache(maxsize=4096)(
            lambda char, style: _glyphs(char, Style.parse(style), ascii, colours)
        )
        self._wanted: dict[int, list[Glyph]] = {}
        self._shown: dict[int, list[Glyph]] = {}

    def reset(self, width: int, height: int) -> None:
        """Nobody knows what the terminal shows now. Frames of an old size may still come."""
        self._shown = {y: [_UNKNOWN] * width for y in range(height)}

    def draw(self, x: int, y: int, segments: Iterable[Segment]) -> None:
        row = self._wanted.setdefault(y, [])
        row += [_UNKNOWN] * (x - len(row))
        for text, style, _ in segments:
            glyphs = _glyphs(text, style, self._ascii, self._colours)
            row[x : x + len(glyphs)] = glyphs
            x += len(glyphs)

    def draw_cells(self, y: int, chars: Sequence[str], styles: Sequence[str]) -> None:
        """A whole row of a canvas, whose cells are quicker to look up than segments."""
        self._wanted[y] = [*chain.from_iterable(map(self._cell, chars, styles))]

    def changes(self) -> str:
        """The output that brings the terminal up to date."""
        output, pen, row = [], Pen(), None
        for y, shown in self._shown.items():
            wanted, cursor = self._wanted.get(y, [])[: len(shown)], None
            if wanted == shown:
                continue
            for x in compress(count(), map(ne, wanted, shown)):
                text, ink = wanted[x]
                if not text:
                    continue
                if cursor is None:
                    output.append(f"\n\x1b[{x + 1}G" if row == y - 1 else f"\x1b[{y + 1};{x + 1}H")
                    row = y
                elif x > cursor:
                    output.append(_skip(wanted[cursor:x], pen))
                if ink != (_blank(pen) if text == " " else pen):
                    output.append(_switch(pen, ink))
                    pen = ink
                output.append(text)
                cursor = x + cached_cell_len(text)
            shown[: len(wanted)] = wanted
        return "".join(output) + _switch(pen, Pen())


def _skip(glyphs: list[Glyph], pen: Pen) -> str:
    """Past glyphs that are shown already. A few plain ones are cheaper to write again."""
    move = f"\x1b[{len(glyphs)}C" if len(glyphs) > 1 else "\x1b[C"
    if len(glyphs) < len(move) and all(
        len(text.encode()) == 1 and ink == (_blank(pen) if text == " " else pen)
        for text, ink in glyphs
    ):
        return "".join(text for text, _ in glyphs)
    return move


@lru_cache(maxsize=4096)
def _glyphs(
    text: str, style: Style | None, ascii: bool, colours: ColorSystem | None
) -> list[Glyph]:
    style = style or Style.null()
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
    """The shorter of a change from the old pen, and a reset, which is an empty parameter."""
    if old == new:
        return ""
    ways = _codes(old, new), ["", *_codes(Pen(), new)]
    return f"\x1b[{min(map(';'.join, ways), key=len)}m"


def _codes(old: Pen, new: Pen) -> list[str]:
    off = {_OFF[code] for code in old.attributes - new.attributes}
    on = {code for code in new.attributes if code not in old.attributes or _OFF[code] in off}
    colours = (code for code, was in zip(new[1:], old[1:], strict=True) if code != was)
    return [*sorted(off), *sorted(on), *colours]
