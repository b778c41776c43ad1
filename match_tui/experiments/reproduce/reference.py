"""What Tables 2 and 3 share: four ways to play the reference world."""

from collections.abc import Sequence

from msgspec.structs import replace

from match_tui.experiments.reproduce.lab import Lab
from match_tui.experiments.results import Scores
from match_tui.scenarios.reference import Reference

TRIALS, PAPER_TRIALS = 4000, 500
SHOTS = 5
GROUPS = "random", "prior", "thompson, all 5", "thompson, fifth"

GROUPS_NOTE = (
    f"{TRIALS:,} trials a row. The paper's 'on policy' is prior here: the hand-written priors, with"
    " no learning. Its few-shot rows are thompson over five episodes with the bandits kept."
)


def play_groups(lab: Lab, worlds: Sequence[Reference]) -> list[dict[str, Scores]]:
    """For each world, the scores of each of `GROUPS`."""
    random, prior, learned = (
        lab.trials([replace(world, method=method) for world in worlds], TRIALS, shots)
        for method, shots in (("random", 1), ("prior", 1), ("thompson", SHOTS))
    )
    return [
        dict(zip(GROUPS, (*results, results[-1].by_shot[-1]), strict=True))
        for results in zip(random, prior, learned, strict=True)
    ]
