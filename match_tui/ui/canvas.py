"""A grid of styled characters, which panels draw on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, Self

from rich.cells import split_graphemes
from rich.segment import Segment
from rich.style import Style

from match_tui.text import printable
from match_tui.ui.words import FAINT, Phrase, Word, cached, faint, strong, word_style


class Canvas:
    """Styles are Rich's, as text. Anything outside the canvas is cut off.

    A double-width character takes its own cell, and leaves the next one empty.
    """

    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self.left = self.top = 0
        self.chars = [[" "] * width for _ in range(height)]
        self.styles = [[""] * width for _ in range(height)]
        self.clicks: list[tuple[Canvas, tuple[Any, ...]]] = []
        self.scrolled = [0]  # a list, so that the parts share it

    def part(self, x: int, y: int, width: int | None = None, height: int | None = None) -> Self:
        """A window on this canvas, by default as far as its right and bottom edges."""
        part = object.__new__(type(self))  # many times as fast as `copy`
        part.chars, part.styles = self.chars, self.styles
        part.clicks, part.scrolled = self.clicks, self.scrolled
        part.left, part.top = self.left + x, self.top + y
        part.width = max(self.width - x if width is None else min(self.width - x, width), 0)
        part.height = max(self.height - y if height is None else min(self.height - y, height), 0)
        return part

    def centre(self, width: int, height: int) -> Self:
        x, y = max(self.width - width, 0) // 2, max(self.height - height, 0) // 2
        return self.part(x, y, width, height)

    def columns(self, count: int) -> list[Self]:
        edges = [self.width * n // count for n in range(count + 1)]
        return [self.part(edges[n], 0, edges[n + 1] - edges[n]) for n in range(count)]

    def put(self, x: int, y: int, text: str, style: str = "") -> int:
        """Returns the column after the text."""
        cells = _cells(text)
        return self._put(x, y, cells, [style] * len(cells))

    def write(self, x: int, y: int, phrase: Phrase) -> int:
        """Like `put`, but a phrase that doesn't fit ends in an ellipsis."""
        if (end := self._put(x, y, *_styled_cells(*phrase))) > self.width and phrase:
            self.put(self.width - 1, y, "…", FAINT)
        return end

    def write_lines(self, x: int, y: int, lines: Iterable[Phrase]) -> None:
        for row, line in zip(range(y, self.height), lines, strict=False):
            self.write(x, row, line)

    def write_right(self, y: int, phrase: Phrase, margin: int = 0) -> int:
        """Returns the column where the phrase begins."""
        x = max(self.width - margin - length(phrase), 0)
        self.write(x, y, phrase)
        return x

    def write_centred(self, y: int, phrase: Phrase) -> None:
        self.write(max(self.width - length(phrase), 0) // 2, y, phrase)

    def row(self, y: int) -> str:
        return "".join(self.chars[self.top + y][self.left : self.left + self.width])

    def segments(self, y: int) -> Iterator[Segment]:
        x = 0
        for style, run in groupby(self.styles[y]):
            start, x = x, x + len(list(run))
            yield Segment("".join(self.chars[y][start:x]), Style.parse(style))

    def rows(self) -> Iterator[Iterator[Segment]]:
        return map(self.segments, range(self.height))

    def fill(self, char: str = " ", style: str = "") -> None:
        span = slice(self.left, self.left + self.width)
        chars, styles = [char] * self.width, [style] * self.width
        for y in range(self.top, self.top + self.height):
            self.chars[y][span], self.styles[y][span] = chars, styles

    def paste(self, picture: Canvas) -> None:
        """Copy a whole canvas of the same size."""
        span = slice(self.left, self.left + self.width)
        for y, row in enumerate(zip(picture.chars, picture.styles, strict=True), self.top):
            self.chars[y][span], self.styles[y][span] = row

    def take_rows(self, earlier: Canvas) -> None:
        """Show what a canvas of the screen's size showed in these rows, clicks included."""
        top, bottom = self.top, self.top + self.height
        self.chars[top:bottom] = earlier.chars[top:bottom]
        self.styles[top:bottom] = earlier.styles[top:bottom]
        self.clicks += [click for click in earlier.clicks if top <= click[0].top < bottom]
        self.scrolled[:] = earlier.scrolled

    def box(self, title: Phrase, corner: Phrase | None = None, style: str = FAINT) -> Self:
        """Draw a border with words at its top left and top right, and return the inside."""
        self.put(0, 0, f"╭{'─' * (self.width - 2)}╮", style)
        self.put(0, self.height - 1, f"╰{'─' * (self.width - 2)}╯", style)
        left, right = self.left, self.left + self.width - 1
        for y in range(self.top + 1, self.top + self.height - 1) if self.width else ():
            self.chars[y][left] = self.chars[y][right] = "│"
            self.styles[y][left] = self.styles[y][right] = style
        edge = self.part(1, 0, self.width - 2, 1)
        room = edge.write_right(0, [" ", *corner, " "]) if corner else edge.width
        edge.part(0, 0, room).write(0, 0, [" ", *title, " "] if title else [])
        return self.part(1, 1, self.width - 2, self.height - 2)

    def caption(self, phrase: Phrase) -> None:
        """Words in the bottom edge of a border."""
        if phrase:
            self.part(1, self.height - 1, self.width - 2).write(0, 0, [" ", *phrase, " "])

    def scroll(self, wanted: int, hidden: int) -> int:
        """How far a panel that has `hidden` lines too many is scrolled."""
        self.scrolled[0] = max(min(wanted, hidden), 0)
        return self.scrolled[0]

    def write_scrolled(self, inside: Canvas, lines: list[Phrase], wanted: int) -> None:
        """Fill the inside of this box, and say in its caption how many lines are left."""
        first = self.scroll(wanted, hidden := len(lines) - inside.height)
        self.caption([faint(f"↑↓ scroll · {hidden - first} more below")] * (hidden > first))
        inside.write_lines(0, 0, lines[first:])

    def on_click(self, *call: object) -> None:
        self.clicks.append((self, call))

    def call_at(self, x: int, y: int) -> tuple[Any, ...]:
        for part, call in reversed(self.clicks):
            if 0 <= x - part.left < part.width and 0 <= y - part.top < part.height:
                return call
        return ()

    def _put(self, x: int, y: int, cells: list[str], styles: list[str]) -> int:
        end = x + len(cells)
        if x < 0 or end > self.width:
            kept, x = slice(max(-x, 0), max(self.width - x, 0)), max(x, 0)
            cells, styles = cells[kept], styles[kept]
        if 0 <= y < self.height:
            span = slice(self.left + x, self.left + x + len(cells))
            self.chars[self.top + y][span], self.styles[self.top + y][span] = cells, styles
        return end


def length(phrase: Phrase) -> int:
    return len(_styled_cells(*phrase)[0])


def wrap(phrase: Phrase, width: int) -> list[Phrase]:
    """Lines that break at spaces."""
    if length(phrase) <= width:
        return [phrase]
    items: list[Phrase] = [[]]
    for item in phrase:
        word = Word(item) if isinstance(item, str) else item
        for n, part in enumerate(word.text.split(" ")):
            items += [[]] * (n > 0)
            items[-1].append(word._replace(text=part))
    return pack(items, width, " ")


def wrap_all(phrases: Iterable[Phrase], width: int) -> list[Phrase]:
    return [line for phrase in phrases for line in wrap(phrase, width)]


def pack(items: Iterable[Phrase], width: int, between: Word | str) -> list[Phrase]:
    """Lines that hold as many whole items as fit."""
    lines: list[Phrase] = []
    used, gap = width, length([between])
    for item in items:
        size = length(item)
        if (used := used + gap + size) <= width:
            lines[-1] += [between, *item]
        else:
            lines.append([*item])
            used = size
    return lines


def table(headings: Sequence[str], rows: Iterable[Sequence[Phrase]], gap: int = 2) -> list[Phrase]:
    """Lines whose first column is aligned on the left, and the others on the right."""
    top: list[Phrase] = [[faint(text) if n else strong(text)] for n, text in enumerate(headings)]
    rows = [top, *rows]
    first, *widths = (max(map(length, column)) for column in zip(*rows, strict=True))
    lines = []
    for title, *cells in rows:
        lines.append([*title, " " * (first - length(title))])
        for cell, width in zip(cells, widths, strict=True):
            lines[-1] += [" " * (max(width, 6) + gap - length(cell)), *cell]
    return lines


@cached
def _styled_cells(*phrase: Word | str) -> tuple[list[str], list[str]]:
    cells: list[str] = []
    styles: list[str] = []
    for word in phrase:
        text, style = (word, "") if isinstance(word, str) else (word.text, word_style(word))
        cells += _cells(text)
        styles += [style] * (len(cells) - len(styles))
    return cells, styles


@cached
def _cells(text: str) -> list[str]:
    if text.isascii() and text.isprintable():
        return list(text)
    text = printable(text.replace("\n", " "))
    spans, _ = split_graphemes(text)
    return [cell for start, stop, width in spans for cell in (text[start:stop], "")[:width]]
