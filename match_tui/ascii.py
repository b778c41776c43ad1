"""For terminals that don't speak UTF-8."""

import os
import sys
import unicodedata
from functools import cache

from rich.cells import cell_len

_LOOKALIKES = {
    "-": "−–—▔▁",
    "|": "▏▎▕",
    ".": "·…⋯░",
    ":": "▒",
    "*": "•●★◆■✓✔",
    "o": "○◯◦□◇",
    "x": "×✗✘╳",
    "'": "‘’′",
    '"': "“”",
    "<": "≤‹«⟨",
    ">": "≥›»⟩🔎",
    "~": "≈±",
    "/": "╱↗↙",
    "\\": "╲↖↘",
}
# The first row whose words are all in a character's Unicode name decides.
_BY_NAME = (
    (("BOX", " AND "), "+"),
    (("BOX", "HORIZONTAL"), "-"),
    (("BOX", "VERTICAL"), "|"),
    (("BOX",), "-"),
    (("BLOCK",), "#"),
    (("SHADE",), "#"),
    (("QUADRANT",), "#"),
    (("BRAILLE", "BLANK"), " "),
    (("BRAILLE",), "."),
    (("LEFT",), "<"),
    (("RIGHT",), ">"),
    (("UP",), "^"),
    (("DOWN",), "v"),
)


def wants_ascii(asked: bool = False) -> bool:
    """Whether the user asked for ASCII, or their locale isn't UTF-8.

    The locale's name decides, since SSH often forwards one that the server hasn't installed.
    """
    lc_all, lc_ctype, lang = (os.environ.get(name) for name in ("LC_ALL", "LC_CTYPE", "LANG"))
    if sys.flags.utf8_mode and lc_ctype == "C.UTF-8":
        lc_ctype = None  # Python set it, in place of a locale that it couldn't use (PEP 538)
    return asked or "utf" not in (lc_all or lc_ctype or lang or "utf").lower()


def to_ascii(text: str) -> str:
    """Text that looks alike and is as wide."""
    return text if text.isascii() else "".join(map(_lookalike, text))


@cache
def _lookalike(char: str) -> str:
    name = unicodedata.name(char, "")
    candidates = (
        *(plain for plain, chars in _LOOKALIKES.items() if char in chars),
        unicodedata.normalize("NFKD", char)[0],
        *(plain for words, plain in _BY_NAME if all(word in name for word in words)),
        "?",
    )
    width = cell_len(char)
    return next(plain for plain in candidates if plain.isascii()).ljust(width)[:width]
