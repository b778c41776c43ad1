"""A page to read, which may end in choices, a scale or a line to write on."""

import math
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar
from unicodedata import category

from rich.cells import chop_cells
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.markdown import Markdown, MarkdownElement, TableElement
from rich.table import Column, Table
from rich.text import Text

from match_tui.study.participant import Timing
from match_tui.text import printable
from match_tui.ui.canvas import Canvas
from match_tui.ui.state import Call
from match_tui.ui.words import Phrase, Word, hints

WIDEST = 76
LONGEST_ANSWER = 2000  # characters
SCROLLS = {"up": -1, "down": 1, "pageup": -8, "pagedown": 8}
TURNS = {"up": -1, "left": -1, "down": 1, "right": 1}
NAMED_KEYS = {"space": " ", "zero_width_non_joiner": "\u200c", "zero_width_joiner": "\u200d"}
CHOSEN = "bold reverse"

# A piece of a line: its text, its style, and the option that a click on it chooses.
Piece = tuple[str, str, int | None]


@dataclass
class Form:
    """A stray Enter answers nothing: no option is chosen at first, and empty text isn't sent."""

    markdown: str = ""
    question: str = ""
    options: Sequence[int | str] = ()  # the points of a scale, or choices
    text: str | None = None  # if it takes any
    ends: tuple[str, str] | None = None  # of the scale
    skippable: bool = False
    last: bool = False
    seconds: float = math.inf  # after which it ends by itself; Enter then doesn't end it
    about: str = ""  # in the header

    def __post_init__(self) -> None:
        self.choice: int | None = None
        self._submitted, self.timing, self._shown_at = False, Timing.now(), time.monotonic()
        self._scroll, self._rows, self._last = 0, 1, math.inf  # only drawing tells the last two
        self._is_scale = all(isinstance(option, int) for option in self.options)
        self._numbers = [str(o if self._is_scale else n) for n, o in enumerate(self.options, 1)]
        self._digit = ""  # the last one typed, which may begin a number of two digits

    @property
    def due(self) -> float:
        return self._shown_at + self.seconds

    @property
    def ended(self) -> bool:
        return self._submitted or time.monotonic() >= self.due

    @property
    def answer(self) -> int | str | None:
        return self.text and self.text.strip() if self.choice is None else self.options[self.choice]

    def press(self, key: str | Call) -> None:
        at_end, count = self._scroll >= self._last, len(self.options)
        digit, self._digit = self._digit, ""
        match key:
            case "tab" if self.skippable:
                self.choice = self.text = None
                self._submit()
            case "enter" if not at_end:
                self._scroll += self._rows
            case "enter" if self.answer not in (None, "") or not self.question:
                self._submit()
            case str() if key in TURNS and count and at_end:
                start = (-1 if TURNS[key] > 0 else 0) if self.choice is None else self.choice
                self.choice = (start + TURNS[key]) % count
            case str() if key.isdigit() and count and at_end:
                self._digit, number = key, digit + key if digit + key in self._numbers else key
                self.choice = self._numbers.index(number) if number in self._numbers else None
            case ("choose", int(index)):
                self.choice = index
            case str() if key in SCROLLS:
                self._scroll += SCROLLS[key]
            case ("wheel", int(lines)):
                self._scroll += lines
            case _ if self.text is not None:
                self.text = _edited(self.text, key)[:LONGEST_ANSWER]
                self._scroll += LONGEST_ANSWER

    def draw(self, canvas: Canvas, title: str) -> None:
        canvas.write(0, 0, [Word(f" {_plain(title)} ", "badge")])
        canvas.write_right(0, [self.about], 1)
        page = canvas.part(0, 2, height=canvas.height - 4)
        page = page.centre(min(WIDEST, max(page.width - 2, 8)), page.height)
        lines = _prose(self.markdown, self.question, page.width) + self._answer_lines(page.width)
        self._rows, self._last = page.height, max(len(lines) - page.height, 0)
        self._scroll = min(max(self._scroll, 0), int(self._last))
        for y, line in enumerate(lines[self._scroll :][: page.height]):
            x = 0
            for text, style, option in line:
                start, x = x, page.put(x, y, text, style)
                if option is not None:
                    page.part(start, y, x - start, 1).on_click("choose", option)
        canvas.write(1, canvas.height - 1, self._hints())

    def _answer_lines(self, width: int) -> list[list[Piece]]:
        if self.text is not None:
            typed = chop_cells(_plain(self.text) + "_", width - 2)
            return [[("│ ", "dim", None), (line, "", None)] for line in typed]
        if self.options and self._is_scale:
            return self._scale_lines(width)
        lines: list[list[Piece]] = []
        for index, choice in enumerate(self.options):
            chosen = index == self.choice
            margin = f"{'▸' if chosen else ' '} {index + 1}  "
            for line in Text(_plain(str(choice))).wrap(_console(width), width - len(margin) - 1):
                lines.append([(f"{margin}{line.plain.rstrip()} ", CHOSEN * chosen, index)])
                margin = " " * len(margin)
        return lines

    def _scale_lines(self, width: int) -> list[list[Piece]]:
        """The points lie in a row, with the meanings of the ends below them."""
        step = min(max(width // len(self.options), 3), 11)
        points: list[Piece] = [
            (f"▸{point}".center(step), CHOSEN, index)
            if index == self.choice
            else (f" {point}".center(step), "", index)
            for index, point in enumerate(self.options)
        ]
        across = width // step
        lines = [points[first : first + across] for first in range(0, len(points), across)]
        if not self.ends:
            return lines
        sides = Column(overflow="fold"), Column(overflow="fold", justify="right")
        ends = Table.grid(*sides, expand=True, padding=(0, 2))
        ends.add_row(*(Text(_plain(end)) for end in self.ends))
        return lines + _rendered(ends, step * len(lines[0]))

    def _hints(self) -> Phrase:
        if self._scroll < self._last:
            keys = ["enter", "shows more", "↑↓", "scroll"]
        elif self.last:
            return hints("enter", "leaves")
        elif self.options:
            choose = f"{self._numbers[0]}-{self._numbers[-1]} {'←→' if self._is_scale else '↑↓'}"
            keys = [choose, "choose", "enter", "confirms"]
        elif self.seconds < math.inf:
            keys = []
        else:
            keys = ["enter", "goes on" if self.text is None else "sends what you type"]
        return hints(*keys, *["tab", "skips"] * self.skippable, "ctrl+c", "leaves")

    def _submit(self) -> None:
        self._submitted = self.seconds == math.inf
        self.timing = Timing.now(time.monotonic() - self._shown_at)


def _edited(text: str, key: str | Call) -> str:
    match key:
        case ("type", str(pasted)):
            return text + pasted
        case "backspace":
            return text[:-1]
        case "ctrl+u":
            return ""
        case str() if len(character := NAMED_KEYS.get(key, key)) == 1:
            return text + character
    return text


class _WholeTable(TableElement):
    """Rich cuts the words of a table that is too wide, so its rows become paragraphs."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        (table,) = super().__rich_console__(console, options)
        assert isinstance(table, Table)
        unlimited = options.update_width(10**6)
        if console.measure(table, options=unlimited).maximum <= options.max_width:
            yield table
            return
        rows: Iterable[Sequence[object]] = zip(
            *(column.cells for column in table.columns), strict=True
        )
        for row in list(rows) or [[""] * len(table.columns)]:
            for column, cell in zip(table.columns, row, strict=True):
                assert isinstance(column.header, Text) and isinstance(cell, Text | str)
                yield Text.assemble(column.header, ": " * bool(column.header), cell)
            yield Text()


class _Page(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "table_open": _WholeTable
    }


@lru_cache(maxsize=1)
def _prose(markdown: str, question: str, width: int) -> list[list[Piece]]:
    """A link shows its address. Comments are left out, and other HTML is shown as text."""
    markdown = re.sub("<!--.*?-->", "", markdown, flags=re.DOTALL)
    page = _Page(_plain(markdown), code_theme="ansi_dark", hyperlinks=False)
    for token in (each for block in page.parsed for each in block.children or [block]):
        if token.type.startswith("html"):
            token.type = "code_block" if token.block else "text"
        elif token.markup == "autolink":  # its text is already its address
            token.type = "text"
    asked = Text("\n" * bool(markdown) + _plain(question) + "\n", "bold")
    return _rendered(Group(page, asked) if question else page, width)


def _rendered(content: RenderableType, width: int) -> list[list[Piece]]:
    lines = _console(width).render_lines(content, pad=False)
    return [[(text, str(style or ""), None) for text, style, _ in line] for line in lines]


@lru_cache(maxsize=2)
def _console(width: int) -> Console:
    return Console(width=width)


def _plain(text: str) -> str:
    """Tabs and unusual spaces become spaces, and soft hyphens and direction marks are dropped."""
    kept = (c for c in text.expandtabs(4) if category(c) != "Cf" or printable(c) == c)
    return printable(re.sub(r"[^\S\n]", " ", "".join(kept)))
