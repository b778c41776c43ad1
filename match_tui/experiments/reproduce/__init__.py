"""The paper's experiments, and ours. Each is a function from a `Lab` to `Findings`."""

import re
from importlib import import_module

from match_tui.core.errors import UserError
from match_tui.experiments.reproduce.findings import Findings
from match_tui.experiments.reproduce.lab import Lab

PAPER = ("figure1", "table1", "figure2", "table2", "table3", "equation2", "restart", "malicious")
BENCHMARK = "adaptive", "unseen", "conventions", "generated", "ablation"
EXPERIMENTS = (*PAPER, *BENCHMARK, "kitchen")  # ours run only when they are named
MODULES = {  # of the experiments that have no module of their own name
    **dict.fromkeys(("figure2", "restart"), "grid"),
    **dict.fromkeys(("table2", "table3", "malicious"), "reference"),
    **dict.fromkeys(BENCHMARK, "adaptive"),
}
WORLDS = {"generic": "figure1", "cartpole": "table1", "gridworld": "figure2", "reference": "table2"}


def choose(name: str) -> tuple[str, ...]:
    """The experiments that a user means by `all`, `table2`, `Fig. 1` or a world's name."""
    plain = re.sub(r"[\W_]", "", name.lower())
    plain = re.sub(r"^eq(?=\d)", "equation", re.sub(r"^fig(?=\d)", "figure", plain))
    plain = WORLDS.get(plain, plain)
    if plain not in ("all", *EXPERIMENTS):
        raise UserError(f"unknown experiment {name!r}; choose from all, {', '.join(EXPERIMENTS)}")
    return PAPER if plain == "all" else (plain,)


def reproduce(experiment: str, lab: Lab) -> Findings:
    module = import_module(f"{__name__}.{MODULES.get(experiment, experiment)}")
    return getattr(module, experiment)(lab)
