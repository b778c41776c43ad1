"""Styles. They use the terminal's own 16 colours, so they suit its theme, light or dark.

Colour never carries meaning alone: an agent always has its number, and a fate its own line.
"""

from match_tui.ui.words import Word

FAINT = "dim"
_SEATS = ("cyan", "magenta", "yellow", "green", "bright_blue", "red")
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


def colour(seat: int) -> str:
    return _SEATS[seat % len(_SEATS)]


def chip(seat: int) -> str:
    """The style of an agent itself, wherever it stands."""
    return f"bold reverse {colour(seat)}"


def word_style(word: Word) -> str:
    if word.seat is None:
        return _TONES[word.tone]
    return f"{_TONES[word.tone] if word.tone else 'bold'} {colour(word.seat)}"
