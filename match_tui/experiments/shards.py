"""Plays trials in shards of a fixed size with a seed each, so workers can't change a result.

`run`, `evaluate` and sweeps all send their workers a packed run, and shards of it to play.
"""

import logging
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from match_tui.core.arrays import Floats
from match_tui.core.errors import UserError
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.fingerprint import (
    Behaviour,
    Fingerprint,
    hash_files,
    repeated_probe,
)
from match_tui.scenarios.team import start_shots
from match_tui.version import VERSION

RELEASES = {"match-tui": VERSION, "numpy": np.__version__}  # all that built-in code depends on
KEEPS_STATE = "it keeps a state between episodes, such as a random generator of its own"

_imported: dict[str, str] = {}  # the hash of each named module when this process first met it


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
        if shard.index == shot == 0:
            scenario.check_batch(loop.batch.state)
        scores[shot] = loop.scores[:players]
        steps += loop.joint_steps
    if not np.isfinite(scores).all():
        raise UserError(f"a score isn't finite, in shard {shard.index}")
    return ShardResult(scores, steps)


def pack(settings: Settings, source: Scenario | Fingerprint) -> bytes:
    """A run for workers. They get its scenario, or else build one that must fit the fingerprint."""
    import cloudpickle

    return pickle.dumps((RELEASES, cloudpickle.dumps((settings, source))))


def run_packed(run: bytes, index: int, trials: int, shots: int) -> ShardResult:
    settings, scenario = _unpack_once(run)
    return run_shard(Shard(settings, index, trials, shots), scenario)


def probe_packed(run: bytes) -> Behaviour:
    """This runs in a worker, since it advances any random generator that the user's code keeps."""
    return repeated_probe(*unpack(run))


def warn_of_one_job(cause: str) -> None:
    logging.getLogger(__name__).warning("Using one job. Workers can't run this code: %r", cause)


def unpack(run: bytes) -> tuple[Settings, Scenario]:
    """Refuses a run whose release or fingerprint isn't that of this process."""
    releases, content = pickle.loads(run)
    if releases != RELEASES:
        raise UserError(f"a worker has {RELEASES}, where the sweep began with {releases}")
    settings, source = pickle.loads(content)
    if isinstance(source, Scenario):
        return settings, source
    scenario = settings.build()
    here = Fingerprint(
        hash_files(settings), source.behaviour and repeated_probe(settings, scenario)
    )
    if change := source.change(here):
        raise UserError(f"a worker differs from the sweep at its start: {change}")
    for path, digest in here.files.items():
        if path.endswith(".py") and _imported.setdefault(path, digest) != digest:
            raise UserError(f"a worker has imported an older {path}; restart the workers")
    return settings, scenario


# A run's shards come one after the other, and share the practice that its scenario keeps.
_unpack_once = lru_cache(maxsize=1)(unpack)
