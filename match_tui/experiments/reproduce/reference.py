"""What Tables 2 and 3 share: four ways to play the reference world."""

from collections.abc import Sequence

from msgspec.structs import replace

from match_tui.core.arrays import Floats
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.reference import Reference

TRIALS, PAPER_TRIALS = 4000, 500
SHOTS = 5
GROUPS = "random", "prior", "thompson, all 5", "thompson, fifth"

GROUPS_NOTE = (
    f"{TRIALS:,} trials a row. The paper's 'on policy' is prior here: the hand-written priors, with"
    " no learning. Its few-shot rows are thompson over five episodes with the bandits kept."
)


def play_groups(lab: Lab, worlds: Sequence[Reference]) -> list[dict[str, Floats]]:
    """For each world, the scores of each of `GROUPS`, [trials, agents]."""
    random, prior, learned = (
        lab.trials([replace(world, method=method) for world in worlds], TRIALS, shots)
        for method, shots in (("random", 1), ("prior", 1), ("thompson", SHOTS))
    )
    return [
        {group: r.scores.mean(axis=1) for group, r in zip(GROUPS, results, strict=False)}
        | {GROUPS[-1]: results[-1].scores[:, -1]}
        for results in zip(random, prior, learned, strict=True)
    ]
