"""The interface through which a long job reports its progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Advance = Callable[[int], None]  # takes the amount just finished
Progress = Callable[[str, int], AbstractContextManager[Advance]]  # from a label and a total


def no_progress(label: str, total: int) -> AbstractContextManager[Advance]:
    return nullcontext(lambda amount: None)
