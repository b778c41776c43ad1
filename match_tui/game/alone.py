"""What each agent would expect to score with no commands."""

from msgspec.structs import replace

from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.team import start_loop

EPISODES = 1000


def scores_alone(settings: Settings, scenario: Scenario) -> tuple[float, ...]:
    """One for each seat that isn't an adviser: exact if the world can solve it, else simulated."""
    if scenario.alone is not None:
        return tuple(settings.reward_scale * score for score in scenario.alone())
    loop = start_loop(
        scenario, replace(settings, method="none"), min(EPISODES, scenario.shard_size)
    )
    loop.run()
    return tuple(loop.scores[: scenario.world.players].mean(axis=1).tolist())
