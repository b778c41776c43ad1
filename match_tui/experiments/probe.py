"""Finds out whether a user's code plays the same wherever and whenever it runs."""

import logging
from hashlib import blake2b

from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.team import start_loop

EPISODES = 4
KEEPS_STATE = "it keeps a state between episodes, such as a random generator of its own"


def fingerprint(settings: Settings, scenario: Scenario) -> bytes:
    """Of a few episodes' actions and rewards. Scores alone are often all 0."""
    loop, hashed = start_loop(scenario, settings, min(EPISODES, scenario.shard_size)), blake2b()
    while not loop.done:
        for step in loop.resolve(loop.propose()).steps:
            hashed.update(repr((step.options.tolist(), step.reward.tolist())).encode())
        loop.prune()
    return hashed.digest()


def repeated_fingerprint(settings: Settings, scenario: Scenario) -> bytes | None:
    """None if a second try differs. It is for workers, since it moves such code's state on."""
    first, second = (fingerprint(settings, scenario) for _ in range(2))
    return first if first == second else None


def warn_of_one_job(cause: str) -> None:
    logging.getLogger(__name__).warning("Using one job. Workers can't run this code: %r", cause)
