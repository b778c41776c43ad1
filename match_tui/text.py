"""Keeps users' text as text."""


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that no escape code reaches a terminal."""
    return "".join(
        char if char.isprintable() or char == "\n" else char.encode("unicode_escape").decode()
        for char in text
    )
