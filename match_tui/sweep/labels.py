"""Shortens a study's labels for reading. Files for programs keep them whole."""

import re
from collections.abc import Sequence
from os.path import commonprefix

from msgspec.structs import replace

from match_tui.sweep.grid import Label
from match_tui.sweep.study import Study

LONG = 14  # characters


def abridged(study: Study) -> Study:
    axes = [_abridge(labels) for labels in zip(*(cell.labels for cell in study.cells), strict=True)]
    cells = (
        replace(cell, labels=tuple(axis[cell.number - 1] for axis in axes)) for cell in study.cells
    )
    return replace(study, cells=tuple(cells))


def _abridge(labels: Sequence[Label]) -> Sequence[Label]:
    """Long paths lose the folders and file name that all of them share."""
    texts = list(map(str, labels))
    if len(set(texts)) < 2 or max(map(len, texts)) <= LONG:
        return labels
    parts = [re.split(r"(?<=[/:])", text) for text in texts]
    spare = min(map(len, parts)) - 1
    first = min(len(commonprefix(parts)), spare)
    last = min(len(commonprefix([each[::-1] for each in parts])), spare - first)
    return [
        "…" * bool(first) + "".join(each[first : len(each) - last]) + "…" * bool(last)
        for each in parts
    ]
