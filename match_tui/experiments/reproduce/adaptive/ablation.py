"""`adaptive` with one of its parts left out. Each is a method, for `--add-method`."""

from dataclasses import dataclass, replace
from typing import Any

from match_tui.core.adaptive.evidence import Memory
from match_tui.core.adaptive.trend import Trend
from match_tui.core.arrays import Floats
from match_tui.core.evidence import Evidence, Experience, Terms
from match_tui.core.mind import Mind
from match_tui.core.sampler import Feedback
from match_tui.scenarios.methods import Brief, adaptive


class _NoTrend(Trend):
    def share(self, scatter: Floats) -> Floats:
        return scatter * 0


@dataclass(frozen=True)
class _Withholding:
    evidence: Evidence[Memory]
    part: str  # the trend, or a field of the testimony

    def start(self, view: Any, arms: int, episodes: int) -> Memory:
        memory = self.evidence.start(view, arms, episodes)
        flat = _NoTrend.start(arms, episodes)
        return replace(memory, trend=flat) if self.part == "trend" else memory

    def judge(self, memory: Memory, step: Experience) -> tuple[Feedback, Terms]:
        testimony, terms = self.evidence.judge(memory, step)
        if self.part != "trend":
            setattr(testimony, self.part, None)
        return testimony, terms


@dataclass(frozen=True)
class Without:
    part: str

    def __call__(self, brief: Brief) -> Mind:
        mind = adaptive(brief)
        return replace(mind, evidence=mind.evidence and _Withholding(mind.evidence, self.part))


no_critic = Without("followed")
no_votes = Without("votes")
no_trend = Without("trend")
no_returns = Without("ending")
no_noise_test = Without("leans")


def without(part: str) -> dict[str, Any]:
    """The settings that leave a part out."""
    method = f"no_{part.replace(' ', '_')}"
    return {"method": method, "add_method": (f"{__name__}:{method}",)}
