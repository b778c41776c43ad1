"""From settings to a running loop. Games and experiments both start here."""

from numpy.random import SeedSequence

from match_tui.core.loop import Loop
from match_tui.core.mind import Beliefs
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.checks import with_checks
from match_tui.scenarios.methods import make_minds


def start_loop(
    scenario: Scenario,
    settings: Settings,
    episodes: int = 1,
    shard: int = 0,
    shot: int = 0,
    beliefs: list[Beliefs] | None = None,
) -> Loop:
    """The seed depends on the shard and the shot alone, so any episode can be had again."""
    scenario = with_checks(scenario)
    return Loop(
        scenario.world,
        scenario.agents,
        make_minds(scenario, settings),
        episodes,
        SeedSequence(settings.seed, spawn_key=(shard, shot)),
        beliefs,
        settings.max_steps,
        settings.reward_scale,
    )
