"""What each agent would expect to score with no commands."""

from collections.abc import Iterator

from msgspec.structs import replace

from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.team import start_loop

EPISODES = 1000


def scores_alone(settings: Settings, scenario: Scenario) -> tuple[float, ...]:
    """One for each seat that isn't an adviser: exact if the world can solve it, else simulated."""
    return next(filter(None, work_out_alone(settings, scenario)))


def work_out_alone(settings: Settings, scenario: Scenario) -> Iterator[tuple[float, ...] | None]:
    """None after each simulated step, so that the caller can do other things; then the scores."""
    if scenario.alone is not None:
        yield tuple(settings.reward_scale * score for score in scenario.alone())
        return
    loop = start_loop(
        scenario, replace(settings, method="none"), min(EPISODES, scenario.shard_size)
    )
    while not loop.done:
        loop.resolve(loop.propose())
        loop.prune()
        yield None
    yield tuple(loop.scores[: scenario.world.players].mean(axis=1).tolist())
