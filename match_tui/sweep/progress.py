"""How a sweep shows its progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Advance = Callable[[int], None]
Bar = Callable[[str, int], AbstractContextManager[Advance]]  # from a label and a total


def no_bar(label: str, total: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda amount: None)
