"""How long work tells of its progress, without knowing who listens."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Task = AbstractContextManager[Callable[[int], None]]

# Given a label and a total, it yields a function that takes the amount just finished.
Progress = Callable[[str, int], Task]


def no_progress(label: str, total: int) -> Task:
    return nullcontext(lambda amount: None)
