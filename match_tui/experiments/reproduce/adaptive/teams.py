"""An expert and a pupil on each task, beside rivals."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from msgspec.structs import replace

from match_tui.core.arrays import Floats
from match_tui.experiments.report.tables import Table, Value
from match_tui.experiments.reproduce.adaptive.ablation import without
from match_tui.experiments.reproduce.adaptive.tasks import awkward, classic
from match_tui.experiments.reproduce.adaptive.tasks.task import Task
from match_tui.experiments.reproduce.lab import Lab
from match_tui.experiments.runner import run_trials
from match_tui.outside.member import Member
from match_tui.scenarios.base import Settings
from match_tui.scenarios.outside import Outside

TRIALS, ALONE_TRIALS, SHOTS = 32, 256, 10

METHODS: dict[str, dict[str, Any]] = {
    "adaptive": {},
    "adaptive, --critic none": {"critic": "none"},
    "adaptive, as in Bandits": {"critic": "none", **without("noise test")},
    "episodic": {"method": "episodic"},
}
OTHERS = {name: {"method": name} for name in ("exp4", "oracle")}
ABLATIONS = {f"no {part}": without(part) for part in ("critic", "returns", "noise test")}
COLUMNS = "expert, 1st", "its worst", "pupil, 1st", "all ten", "6 to 10, worst"

NOTE = (
    "An expert is [strong, weak, random] and a pupil [weak, random, strong]: the first plays, and"
    f" the others advise. Each plays {SHOTS} episodes in each of {TRIALS} trials. A score of 0 is"
    " the team's worst policy alone, and 1 its best; a task's own score has a standard error of up"
    " to 0.1 in one episode. The held-out tasks played no part in the tuning."
    ' LunarLander is left out unless Box2D is installed: pip install ".[sb3]".'
)


def team(task: Task, *policies: Any) -> Outside:
    return Outside(env=task.env, seats=tuple(map(Member, policies)))


def scores(
    lab: Lab, tasks: Sequence[Task], changes: Sequence[dict[str, Any]], trials: int = TRIALS
) -> Floats:
    """[changes, tasks, expert and pupil, shots]."""
    alone = [team(task, policy) for task in tasks for policy in (task.strong, task.weak, "random")]
    bounds = np.reshape(lab.each(_alone, alone), (-1, 3, 1))
    worst, best = bounds.min(axis=1, keepdims=True), bounds.max(axis=1, keepdims=True)
    teams = [
        team(task, *policies)
        for task in tasks
        for policies in ((task.strong, task.weak, "random"), (task.weak, "random", task.strong))
    ]
    played = np.array(lab.each(partial(_by_shot, changes, trials), teams))
    played = played.swapaxes(0, 1).reshape(len(changes), len(tasks), 2, SHOTS)
    return (played - worst) / (best - worst)


def summary(scores: Floats) -> list[float]:
    """The `COLUMNS`, from [tasks, expert and pupil, shots]."""
    expert, pupil = scores[:, :, 0].T
    late = scores[..., SHOTS // 2 :].mean(axis=-1)
    figures = expert.mean(), expert.min(), pupil.mean(), scores.mean(), late.min()
    return [*map(float, figures)]


def tables(lab: Lab) -> list[Table]:
    gymnasiums = [task for task in classic.TASKS if task.name != "lander" or find_spec("Box2D")]
    found = []
    for title, tasks, methods in (
        ("Gymnasium's tasks", gymnasiums, METHODS | OTHERS | ABLATIONS),
        ("Awkward rewards, tuned on", awkward.TUNING, {"adaptive": {}}),
        ("Awkward rewards, held out", awkward.HELD_OUT, METHODS | OTHERS),
    ):
        played = zip(methods, scores(lab, tasks, [*methods.values()]), strict=True)
        rows: list[list[Value]] = [[name, *summary(each)] for name, each in played]
        names = ", ".join(task.name for task in tasks)
        found.append(Table(f"{title}: {names}", ("", *COLUMNS), rows, decimals=2))
    return found


def _alone(settings: Settings) -> float:
    return run_trials([replace(settings, method="none")], ALONE_TRIALS)[0].team_mean


def _by_shot(changes: Sequence[dict[str, Any]], trials: int, settings: Settings) -> Floats:
    """One scenario serves every method, so its agent practises once."""
    runs = [replace(settings, **change) for change in changes]
    results = run_trials(runs, trials, SHOTS, scenario=settings.build())
    return np.array([[shot.team_mean for shot in result.by_shot] for result in results])
