"""Shortens a study's labels for reading. The tidy files keep them whole."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from match_tui.experiments.sweep.grid import Label
from match_tui.experiments.sweep.study import Study

LONG = 14  # characters


def abridged(study: Study) -> Study:
    columns = zip(*(cell.labels for cell in study.cells), strict=True)
    # A method's slashes part seats, not folders.
    axes = [
        labels if axis == "method" else abridge(labels)
        for axis, labels in zip(study.axes, columns, strict=True)
    ]
    cells = (
        replace(cell, labels=tuple(labels[index] for labels in axes))
        for index, cell in enumerate(study.cells)
    )
    return replace(study, cells=tuple(cells))


def abridge(labels: Sequence[Label]) -> Sequence[Label]:
    """A long path, alone or in a team, is cut to its last part that no other has."""
    teams = [str(label).split(",") for label in labels]
    parts = {path: re.split("[/:]", path) for team in teams for path in team}
    if max(map(len, parts)) <= LONG:
        return labels
    uses = Counter(part for each in parts.values() for part in set(each))
    short = {
        path: next((part for part in reversed(each) if part and uses[part] == 1), path)
        for path, each in parts.items()
    }
    return [",".join(short[path] for path in team) for team in teams]
