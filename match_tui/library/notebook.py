"""Lets a step draw itself in a notebook."""

import sys
from copy import copy
from functools import partial

from match_tui.records import Stage, Step


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


def showing_itself(step: Step, stage: Stage) -> Step:
    """A record lacks the map and the seats' names, so a way to draw it is attached to it."""
    vars(step)["_repr_html_"] = partial(as_html, copy(step), stage)
    return step


def as_html(step: Step, stage: Stage) -> str:
    from match_tui.ui.still import draw_still, to_html  # Rich and the panels are slow to import

    return to_html(draw_still(step, stage))
