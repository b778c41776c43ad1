"""Generated maps and teams that played no part in the tuning."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from match_tui.core.arrays import Floats
from match_tui.core.errors import UserError
from match_tui.experiments.report.tables import Table
from match_tui.experiments.reproduce.lab import Lab
from match_tui.play.chances import chance_of_gain
from match_tui.scenarios.base import Settings
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.team import start_loop

HELD_OUT = range(1000, 1024)
STRENGTHS = 0.1, 1.0, 5.0, 100.0
TRIALS = 500
TEAMS, SHOWN = range(1000, 1100), (0.2, 0.5, 0.8)

NOTE = (
    f"The {len(HELD_OUT)} unseen cases have maps of 5 to 12 cells a side, either kind of pit, and"
    f" 2 to 8 agents of random skills; {TRIALS} trials each. Thompson's e is chosen with hindsight"
    f" from {', '.join(f'{e:g}' for e in STRENGTHS)}."
    f" Trust is checked on {len(TEAMS)} such teams on the paper's map, over the steps in which a"
    " listener's trust is within 5 points of the figure; a voice is better if its skill is higher."
)


def generate(seed: int) -> Gridworld:
    rng = np.random.default_rng(seed)
    while True:
        tiles = rng.choice(list(".o#"), rng.integers(5, 13, 2), p=[0.7, 0.24, 0.06])
        tiles[0, 0], tiles[-1, -1] = "S", "E"
        case = Gridworld(
            seed=seed,
            map="\n".join(map("".join, np.rot90(tiles, int(rng.integers(4))))),
            skills=tuple(rng.random(rng.integers(2, 9)).round(2).tolist()),
            pits="restart" if rng.random() < 0.25 else "slip",
        )
        try:
            case.build()
        except UserError:  # the exit is cut off
            continue
        return case


def tables(lab: Lab) -> list[Table]:
    return [against_thompson(lab), calibration(lab)]


def calibration(lab: Lab, seeds: Iterable[int] = TEAMS) -> Table:
    teams = [Gridworld(seed=seed, skills=generate(seed).skills) for seed in seeds]
    cases, better = np.sum(lab.each(_trusted, teams), axis=0)
    rows = [(f"{s:.0%}", f"{b / n:.0%}") for s, b, n in zip(SHOWN, better, cases, strict=True)]
    return Table("Trust on unseen teams", ("shown", "truly better"), rows)


def _trusted(settings: Settings) -> Floats:
    """How often trust stood near each of `SHOWN`, and how often the voice was then better."""
    assert isinstance(settings, Gridworld)
    loop, skills = start_loop(settings.build(), settings, 16), np.array(settings.skills)
    counts, even = np.zeros((2, len(SHOWN))), np.ones((len(skills), 1))
    while not loop.done and loop.time < 100:
        loop.resolve(loop.propose())
        for mind, beliefs in zip(loop.minds, loop.batch.beliefs, strict=True):
            trust = chance_of_gain(*mind.incoming.estimate(beliefs.incoming, even))
            near = (np.abs(trust[..., None] - SHOWN) < 0.05)[:, loop.batch.playing[mind.own]]
            counts += near.sum(axis=(0, 1)), near[skills > skills[mind.own]].sum(axis=(0, 1))
    return counts


def against_thompson(lab: Lab, seeds: Iterable[int] = HELD_OUT) -> Table:
    cases = [generate(seed) for seed in seeds]

    def scores(method: str, strength: float | None = None) -> Floats:
        runs = [replace(case, method=method, experience_strength=strength) for case in cases]
        return np.array([result.team_mean for result in lab.trials(runs, TRIALS)])

    ours = scores("adaptive")
    thompson = np.array([scores("thompson", strength) for strength in STRENGTHS])
    best = int(thompson.mean(axis=1).argmax())
    others = {
        "none": scores("none"),
        f"thompson, e = {STRENGTHS[0]:g}": thompson[0],
        f"thompson, best e overall ({STRENGTHS[best]:g})": thompson[best],
        "thompson, best e for each case": thompson.max(axis=0),
        "oracle": scores("oracle"),
    }
    rows = [
        (name, float(theirs.mean()), f"{(ours > theirs).sum()} of {len(cases)}")
        for name, theirs in others.items()
    ]
    columns = "method", "team mean", "cases where adaptive is ahead"
    return Table("Unseen maps and teams", columns, [*rows, ("adaptive", float(ours.mean()), "")])
