"""Runs episodes in shards of a fixed size with a seed each, so workers can't change a result."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from match_tui.core.arrays import Floats
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.team import start_shots


@dataclass(frozen=True)
class Shard:
    settings: Settings
    index: int
    episodes: int
    shots: int = 1


@dataclass(frozen=True)
class ShardResult:
    scores: Floats  # [shots, players, episodes]
    steps: int


def shard_sizes(size: int, episodes: int) -> Iterator[int]:
    return (min(size, episodes - first) for first in range(0, episodes, size))


def run_shard(shard: Shard, scenario: Scenario | None = None) -> ShardResult:
    """Play a shard's trials: `shots` episodes each, with the bandits kept between them."""
    scenario = scenario or shard.settings.build()
    players = scenario.world.players
    scores, steps = np.empty((shard.shots, players, shard.episodes)), 0
    loops = start_shots(scenario, shard.settings, shard.shots, shard.episodes, shard.index)
    for shot, loop in enumerate(loops):
        loop.run()
        scores[shot] = loop.scores[:players]
        steps += loop.joint_steps
    return ShardResult(scores, steps)
