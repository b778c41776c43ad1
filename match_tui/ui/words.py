"""Sentences whose words know what they are, and the styles that they are drawn in.

Styles use the terminal's own 16 colours, so they suit a light or a dark theme. Colour never carries
meaning alone: an agent always has its number, and each fate of a command has its own kind of line.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from match_tui.records import Hierarchy

Tone = Literal["", "strong", "faint", "good", "bad", "key", "badge", "alarm"]
FAINT = "dim"
_SEATS = ("cyan", "bright_magenta", "yellow", "green", "bright_blue", "red")
_TONES = {
    "": "",
    "strong": "bold",
    "faint": FAINT,
    "good": "green",
    "bad": "red",
    "key": "bold underline",
    "badge": "bold reverse",
    "alarm": "bold reverse red",
}


class Word(NamedTuple):
    text: str
    tone: Tone = ""
    seat: int | None = None  # whose colour it takes


Phrase = list[Word | str]

cached = lru_cache(maxsize=1024)  # a frame has hundreds of words, and nearly all were in the last


@cached
def who(seat: int) -> Word:
    return Word(str(seat + 1), seat=seat)


@cached
def faint(text: str) -> Word:
    return Word(text, "faint")


@cached
def strong(text: str) -> Word:
    return Word(text, "strong")


@cached
def key(text: str) -> Word:
    return Word(text, "key")


def signed(value: float) -> Word:
    text = number(value)
    return Word(f"+{text}", "good") if value > 0 else Word(text, "bad" if value else "")


def number(value: float) -> str:
    """About three digits, at any scale."""
    size = abs(value)
    if size == 0:
        return "0"
    if 0.095 <= size < 99999:
        return f"{value:.{2 if size < 9.995 else 1 if size < 99.95 else 0}f}"
    text = f"{value:.2g}" if 0.00095 <= size < 1 else f"{value:.1e}"
    return text.replace(".0e", "e").replace("e-0", "e-").replace("e+0", "e")


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def joined(phrases: Iterable[Phrase], between: Word | str) -> Phrase:
    return [word for phrase in phrases for word in (between, *phrase)][1:]


@cached
def hints(*pairs: str) -> Phrase:
    """Keys, each followed by what it does."""
    meanings = zip(pairs[::2], pairs[1::2], strict=True)
    return joined(([key(name), faint(f" {meaning}")] for name, meaning in meanings), "  ")


def plain(phrase: Phrase) -> str:
    return "".join([word if isinstance(word, str) else word.text for word in phrase])


def ranking(hierarchy: Hierarchy) -> Phrase:
    """The most trusted first, as `4 ▸ 3 ▸ 1 2`."""
    if len(hierarchy) == 1:
        return [faint("all equal")]
    tiers = (joined(([who(seat)] for seat in tier), " ") for tier in hierarchy)
    return joined(tiers, " ▸ ")


def colour(seat: int) -> str:
    return _SEATS[seat % len(_SEATS)]


def chip(seat: int) -> str:
    """The style of an agent itself, wherever it stands."""
    return f"bold reverse {colour(seat)}"


@cached
def word_style(word: Word) -> str:
    if word.seat is None:
        return _TONES[word.tone]
    return f"{_TONES[word.tone] if word.tone else 'bold'} {colour(word.seat)}"
