"""MATCH: agents that learn whom to command and whom to obey.

Three levels, each a view of the same loop:

1. `Bandits`: one agent's two bandits, for a loop of your own.
2. `Team` and `watch`: a team in any environment, stepped by your code or shown on screen.
3. `evaluate`: many episodes, with the results of `match-tui run`.

Seats count from 0 in Python, and from 1 on screen and in messages.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from match_tui.core.errors import UserError
    from match_tui.core.evidence import Evidence, Experience
    from match_tui.core.sampler import Feedback, Sampler
    from match_tui.experiments.results import Result
    from match_tui.library.bandits import Bandits
    from match_tui.library.evaluation import evaluate
    from match_tui.library.team import Team, watch
    from match_tui.library.variant import Variant
    from match_tui.outside.functions import Batched
    from match_tui.outside.member import Member
    from match_tui.records import Step

__all__ = [
    "Bandits",
    "Batched",
    "Evidence",
    "Experience",
    "Feedback",
    "Member",
    "Result",
    "Sampler",
    "Step",
    "Team",
    "UserError",
    "Variant",
    "evaluate",
    "watch",
]

# Every command passes through this file, so each name is imported only when it is first used.
_HOMES = {
    "core.errors": ("UserError",),
    "core.evidence": ("Evidence", "Experience"),
    "core.sampler": ("Feedback", "Sampler"),
    "experiments.results": ("Result",),
    "library.bandits": ("Bandits",),
    "library.evaluation": ("evaluate",),
    "library.team": ("Team", "watch"),
    "library.variant": ("Variant",),
    "outside.functions": ("Batched",),
    "outside.member": ("Member",),
    "records": ("Step",),
}

if not TYPE_CHECKING:  # or type checkers would accept any misspelt name

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                found = globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
