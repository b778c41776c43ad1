"""Our own method: on named teams, on generated teams, and with each of its constants changed."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import cycle, product
from typing import Any

import numpy as np
from msgspec import structs

from match_tui.core.adaptive.constants import Constants
from match_tui.experiments.report.tables import Table
from match_tui.experiments.reproduce.adaptive.cases import Case, scores, table
from match_tui.experiments.reproduce.adaptive.probes import Probe, calibration, probe_table
from match_tui.experiments.reproduce.adaptive.tasks import GYMNASIUM, HELD_OUT, TUNING
from match_tui.experiments.reproduce.adaptive.teams import FAMILIES, Team, generate
from match_tui.experiments.reproduce.adaptive.worlds import BUILT_IN, CONVENTIONS
from match_tui.experiments.reproduce.findings import Findings
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios import methods

TRIALS = 8  # of each named team on a task
GENERATED_TEAMS, GENERATED_TRIALS = 2, 4  # in each row, and of each team
ALL, FIRST, LATE = (1, 10), (1, 1), (6, 10)
RIVALS = "thompson", "mamba", "maps"
NOT_TUNED_ON = {"middling", "intermittent", "treacherous", "mixed"}
FACTORS = 0.25, 2.0  # no more than 2, so that a share stays below 1
NOTE = (
    "On a task, 0 is the worst of its expert, its weak policy and random play, and 1 is the best. "
    "For two specialists, 0 is the better one alone. docs/reproduce.md describes every row."
)


def named_teams(tasks: Iterable[str]) -> list[Case]:
    def case(name: str, kinds: Sequence[str], *episodes: tuple[int, int], **options: Any) -> Case:
        teams = [Team(task=task, kinds=tuple(kinds), **options) for task in tasks]
        return Case(name, teams, TRIALS, episodes)

    useless = ["useless"] * 7
    orders = (("weak", *useless[:n], "expert", *useless[n:6]) for n in cycle((0, 6, 3, 5, 1, 4)))
    hidden = [Team(task=task, kinds=next(orders)) for task in tasks]
    # In the shop, one specialist alone scores as the expert does, which leaves no scale.
    pairs = [Team(task=task, kinds=("specialised",) * 2) for task in tasks if task != "shop"]
    unpractised = [structs.replace(team, no_practice=True) for team in pairs]
    return [
        case("expert, weak, random", ["expert", "weak", "random"], FIRST, ALL, LATE),
        case("weak, random, expert", ["weak", "random", "expert"], FIRST, ALL, LATE),
        case("expert, 7 useless", ["expert", *useless], ALL),
        case("the same, no practice", ["expert", *useless], ALL, no_practice=True),
        Case("weak, 6 useless, expert", hidden, TRIALS, [ALL]),
        Case("two specialists", pairs, TRIALS, [LATE]),
        Case("two specialists, no practice", unpractised, TRIALS, [LATE]),
    ]


def adaptive(lab: Lab) -> Findings:
    tasks = table(lab, "Gymnasium's tasks", named_teams(GYMNASIUM), *RIVALS)
    worlds = table(lab, "Built-in worlds", BUILT_IN, "thompson", "oracle")
    return _findings("adaptive: named teams", tasks, worlds, probe_table(lab), calibration(lab))


def unseen(lab: Lab) -> Findings:
    tasks = table(lab, "Held-out tasks", named_teams(HELD_OUT), *RIVALS)
    return _findings("unseen: named teams on tasks that played no part in the tuning", tasks)


def conventions(lab: Lab) -> Findings:
    teams = table(lab, "The team's score", CONVENTIONS, "oracle")
    return Findings("conventions: teams that fit, and teams that clash", tables=[teams])


def generated(lab: Lab) -> Findings:
    rng, tables = np.random.default_rng(lab.seed), []
    for title, tasks in ("Tasks tuned on", GYMNASIUM | TUNING), ("Held-out tasks", HELD_OUT):
        cases = []
        for listener, family in product(("weak", "middling", "expert"), (*FAMILIES, "mixed")):
            drawn = rng.choice([*tasks], GENERATED_TEAMS, replace=False).tolist()
            teams = [generate(task, listener, family, rng) for task in drawn]
            name = f"{listener}, {family}" + "*" * (family in NOT_TUNED_ON)
            cases.append(Case(name, teams, GENERATED_TRIALS, [ALL]))
        tables.append(table(lab, f"{title}: listener, advisers (* is held out)", cases))
    return _findings("generated: teams of 1 to 15 advisers", *tables)


def ablation(lab: Lab) -> Findings:
    known = {case.name: case for case in (*BUILT_IN, *CONVENTIONS)}
    cases = [
        *(replace(known[name], trials=500) for name in ("grid", "grid, specialists", "malicious")),
        Case("kitchen", known["cooks that clash"].teams[:1], 16),
        *(Case(advice, [Probe(advice=advice)], 200) for advice in ("ruinous", "turns bad")),
        *(case for case in named_teams(["signal", "pond"]) if "expert, weak" not in case.name),
    ]
    changes = [(name, value * f) for name, value in asdict(Constants()).items() for f in FACTORS]
    variants = [partial(methods.adaptive, constants=Constants(**dict([c]))) for c in changes]
    played = scores(lab, cases, ["adaptive", *variants])
    usual, *changed = np.transpose([found.mean(axis=(0, 2, 3)) for found in played])
    rows = [[f"{n} = {v:.3g}", *row - usual] for (n, v), row in zip(changes, changed, strict=True)]
    columns = "", *(case.name for case in cases)
    title = "The score as it is, and what each change adds"
    changes_table = Table(title, columns, [["as it is", *usual], *rows], decimals=2)
    return _findings("ablation: the constants of adaptive", changes_table)


def _findings(title: str, *tables: Table) -> Findings:
    return Findings(title, tables=tables, notes=[NOTE])
