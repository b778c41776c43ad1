"""The paper's experiments. Each is one module here, with `run(lab) -> Report`."""

import re
from importlib import import_module

from match_tui.core.errors import UserError
from match_tui.experiments.reproduce.findings import Report
from match_tui.experiments.reproduce.lab import Lab

PAPER = ("figure1", "table1", "figure2", "table2", "table3", "equation2", "restart", "malicious")
EXPERIMENTS = (*PAPER, "adaptive", "kitchen")  # ours run only when they are named
WORLDS = {"generic": "figure1", "cartpole": "table1", "gridworld": "figure2", "reference": "table2"}


def choose(name: str) -> tuple[str, ...]:
    """The experiments that a user means by `all`, `table2`, `Fig. 1` or a world's name."""
    plain = re.sub(r"[\W_]", "", name.lower())
    plain = re.sub(r"^eq(?=\d)", "equation", re.sub(r"^fig(?=\d)", "figure", plain))
    plain = WORLDS.get(plain, plain)
    if plain not in ("all", *EXPERIMENTS):
        raise UserError(f"unknown experiment {name!r}; choose from all, {', '.join(EXPERIMENTS)}")
    return PAPER if plain == "all" else (plain,)


def reproduce(experiment: str, lab: Lab) -> Report:
    report: Report = import_module(f"{__name__}.{experiment}").run(lab)
    return report
