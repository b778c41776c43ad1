"""A page to read, which may end in options to choose from or a line to write on."""

import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import category

from rich.cells import chop_cells
from rich.console import Console, Group
from rich.markdown import Markdown
from rich.segment import Segment
from rich.text import Text

from match_tui.study.log import Timing
from match_tui.text import printable
from match_tui.ui.canvas import Canvas
from match_tui.ui.state import Call
from match_tui.ui.words import Phrase, Word, faint, hints

WIDEST = 76
LONGEST_ANSWER = 2000  # characters
SCROLLS = {"up": -1, "down": 1, "pageup": -8, "pagedown": 8}
TURNS = {"up": -1, "left": -1, "down": 1, "right": 1}


@dataclass
class Form:
    """A stray Enter answers nothing: there is no first choice, and empty text isn't sent."""

    markdown: str = ""
    question: str = ""
    options: Sequence[str] = ()
    text: str | None = None  # if it takes any
    skippable: bool = False
    last: bool = False
    about: str = ""  # in the header

    def __post_init__(self) -> None:
        self.choice: int | None = None
        self.ended, self.timing, self._shown_at = False, Timing.now(), time.monotonic()
        self._scroll, self._rows, self._last = 0, 1, math.inf  # only drawing tells the last two

    def press(self, key: str | Call) -> None:
        at_end, count = self._scroll >= self._last, len(self.options)
        answered = self.choice is not None or (self.text or "").strip()
        match key:
            case "tab" if self.skippable:
                self.choice = self.text = None
                self._end()
            case "enter" if not at_end:
                self._scroll += self._rows
            case "enter" if answered or not self.question:
                self._end()
            case str() if key in TURNS and count and at_end:
                start = (-1 if TURNS[key] > 0 else 0) if self.choice is None else self.choice
                self.choice = (start + TURNS[key]) % count
            case str() if key in list("123456789")[:count] and at_end:
                self.choice = int(key) - 1
            case ("choose", int(number)):
                self.choice = number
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
        prose = _rendered(self.markdown, self.question, page.width)
        answers = self._answer_lines(page.width)
        self._rows, self._last = page.height, max(len(prose) + len(answers) - page.height, 0)
        self._scroll = min(max(self._scroll, 0), int(self._last))
        for y, segments in enumerate(prose, -self._scroll):
            x = 0
            for text, style, _ in segments:
                x = page.put(x, y, text, str(style or ""))
        for number, line in enumerate(answers):
            page.write(0, y := len(prose) + number - self._scroll, line)
            if self.options and 0 <= y < page.height:
                page.part(0, y, height=1).on_click("choose", number)
        canvas.write(1, canvas.height - 1, self._hints())

    def _answer_lines(self, width: int) -> Sequence[Phrase]:
        if self.text is not None:
            typed = chop_cells(printable(_plain(self.text)) + "_", width - 2)
            return [[faint("│ "), line] for line in typed]
        labels = (f"{number}  {_plain(label)} " for number, label in enumerate(self.options, 1))
        return [
            [Word(f"▸ {label}", "badge") if number == self.choice else f"  {label}"]
            for number, label in enumerate(labels)
        ]

    def _hints(self) -> Phrase:
        if self._scroll < self._last:
            keys = ["enter", "shows more", "↑↓", "scroll"]
        elif self.last:
            return hints("enter", "leaves")
        elif self.options:
            keys = [f"1-{len(self.options)} ↑↓", "choose", "enter", "confirms"]
        else:
            keys = ["enter", "goes on" if self.text is None else "sends what you type"]
        return hints(*keys, *["tab", "skips"] * self.skippable, "ctrl+c", "leaves")

    def _end(self) -> None:
        self.ended, self.timing = True, Timing.now(time.monotonic() - self._shown_at)


def _edited(text: str, key: str | Call) -> str:
    match key:
        case ("type", str(pasted)):
            return text + pasted
        case "backspace":
            return text[:-1]
        case "ctrl+u":
            return ""
        case "space":
            return text + " "
    return text + key if isinstance(key, str) and len(key) == 1 else text


@lru_cache(maxsize=1)
def _rendered(markdown: str, question: str, width: int) -> list[list[Segment]]:
    """A link shows its address, and can't be clicked. HTML, which Rich would drop, is text."""
    page = Markdown(printable(_plain(markdown)), code_theme="ansi_dark", hyperlinks=False)
    for token in (each for block in page.parsed for each in block.children or [block]):
        if token.type.startswith("html") and not token.content.lstrip().startswith("<!--"):
            token.type = "code_block" if token.block else "text"
    asked = Text("\n" * bool(markdown) + printable(_plain(question)) + "\n", "bold")
    return Console(width=width).render_lines(Group(page, asked) if question else page, pad=False)


def _plain(text: str) -> str:
    """Tabs, no-break spaces, joiners and soft hyphens would else be spelled out."""
    visible = "".join(char for char in text.expandtabs(4) if category(char) != "Cf")
    return re.sub(r"[^\S\n]", " ", visible)
