"""MATCH: agents that learn whom to command and whom to obey.

Each of these runs the same method:

- `parallel_env` and `gym_env`: a team as a PettingZoo or Gymnasium environment, for your own loop.
- `Team` and `watch`: a team that your code steps record by record, or that the screen shows.
- `evaluate`: many episodes, with the results of `match-tui run`.
- `Bandits`: one agent's two bandits, with no environment.

All that a world or a sampler of your own needs is here too.

Seats count from 0 in Python, and from 1 on screen and in messages.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from match_tui.core.agent import Agent as Agent
    from match_tui.core.arrays import Array as Array
    from match_tui.core.arrays import Bools as Bools
    from match_tui.core.arrays import Floats as Floats
    from match_tui.core.critic import Critic as Critic
    from match_tui.core.critic import QCritic as QCritic
    from match_tui.core.critic import ValueCritic as ValueCritic
    from match_tui.core.errors import UserError as UserError
    from match_tui.core.evidence import Evidence as Evidence
    from match_tui.core.evidence import Experience as Experience
    from match_tui.core.evidence import Replies as Replies
    from match_tui.core.mind import Mind as Mind
    from match_tui.core.sampler import Feedback as Feedback
    from match_tui.core.sampler import Sampler as Sampler
    from match_tui.core.world import Mail as Mail
    from match_tui.core.world import Transition as Transition
    from match_tui.core.world import World as World
    from match_tui.experiments.results import Result as Result
    from match_tui.experiments.sweep.results import SweepResults as SweepResults
    from match_tui.library.bandits import Bandits as Bandits
    from match_tui.library.environments import gym_env as gym_env
    from match_tui.library.environments import parallel_env as parallel_env
    from match_tui.library.evaluation import check_world as check_world
    from match_tui.library.evaluation import evaluate as evaluate
    from match_tui.library.team import Team as Team
    from match_tui.library.team import watch as watch
    from match_tui.library.variant import Variant as Variant
    from match_tui.outside.member import Batched as Batched
    from match_tui.outside.member import Member as Member
    from match_tui.records import Move as Move
    from match_tui.records import Rules as Rules
    from match_tui.records import Seat as Seat
    from match_tui.records import Stage as Stage
    from match_tui.records import Step as Step
    from match_tui.scenarios.base import Scenario as Scenario
    from match_tui.scenarios.base import Settings as Settings
    from match_tui.scenarios.base import option as option
    from match_tui.scenarios.critics import Encoding as Encoding
    from match_tui.scenarios.critics import Recipe as Recipe
    from match_tui.scenarios.methods import Brief as Brief
    from match_tui.scenarios.methods import advantage as advantage
    from match_tui.scenes import Plane as Plane
    from match_tui.scenes import Shape as Shape
    from match_tui.scenes import Text as Text
    from match_tui.scenes import Tiles as Tiles
    from match_tui.traces import Trace as Trace

# Every command passes through this file, so each name is imported only when it is first used.
_HOMES = {
    "core.agent": "Agent",
    "core.arrays": "Array Bools Floats",
    "core.critic": "Critic QCritic ValueCritic",
    "core.errors": "UserError",
    "core.evidence": "Evidence Experience Replies",
    "core.mind": "Mind",
    "core.sampler": "Feedback Sampler",
    "core.world": "Mail Transition World",
    "experiments.results": "Result",
    "experiments.sweep.results": "SweepResults",
    "library.bandits": "Bandits",
    "library.environments": "gym_env parallel_env",
    "library.evaluation": "check_world evaluate",
    "library.team": "Team watch",
    "library.variant": "Variant",
    "outside.member": "Batched Member",
    "records": "Move Rules Seat Stage Step",
    "scenarios.base": "Scenario Settings option",
    "scenarios.critics": "Encoding Recipe",
    "scenarios.methods": "Brief advantage",
    "scenes": "Plane Shape Text Tiles",
    "traces": "Trace",
}

if not TYPE_CHECKING:  # or type checkers would accept any misspelt name
    __all__ = sorted(" ".join(_HOMES.values()).split())

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names.split():
                found = globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
