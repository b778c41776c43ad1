"""Keeps users' text as text."""

# The two joiners are part of the spelling of Persian, of Indic scripts and of emoji.
_KEPT = "\n\u200c\u200d"


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that no escape code reaches a terminal."""
    return "".join(
        char if char.isprintable() or char in _KEPT else char.encode("unicode_escape").decode()
        for char in text
    )
