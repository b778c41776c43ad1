"""`adaptive` with each of its ingredients removed in turn."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from match_tui.core.arrays import Array, Bools
from match_tui.core.evidence import Experience, obedience
from match_tui.core.mind import Mind
from match_tui.core.samplers.votes import Votes
from match_tui.core.voices import EveryCommand, EveryVoice, Memory
from match_tui.experiments.report.tables import Table, Value
from match_tui.experiments.reproduce.adaptive.cases import WORLDS, Case
from match_tui.experiments.reproduce.adaptive.probes import Probe
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.methods import Brief, adaptive, advantage

TRIALS = 2000

NOTE = (
    "An ablation's row gives its score less the whole method's, over 2,000 trials (Cart Pole: 200"
    " a pair; probes: 500; two experts, a grid of skills 0,0,1,1: 5,000). A blank is a gap"
    " that chance can explain."
)


class ChosenVoice(EveryVoice):
    def sides(self, step: Experience, agrees: Bools) -> Array:
        return (step.chosen & step.commanded).view(np.int8)


class CriticOnly(EveryVoice):
    def start(self, view: Any, arms: int, episodes: int) -> Memory:
        return replace(super().start(view, arms, episodes), restless=np.zeros(episodes, bool))


@dataclass(frozen=True)
class Without:
    """A method: `adaptive` with other settings or classes in place of some of its own."""

    incoming: dict[str, Any] | None = None
    outgoing: dict[str, Any] | None = None
    evidence: type[EveryVoice] = EveryVoice
    evidence_settings: dict[str, Any] | None = None
    every_command: bool = True
    influence: bool = True

    def __call__(self, brief: Brief) -> Mind:
        mind = adaptive(brief)
        evidence = mind.evidence
        if not (isinstance(evidence, EveryCommand) and self.every_command):
            settings = self.evidence_settings or {}
            evidence = self.evidence(advantage(brief.critic), bool(brief.critic), **settings)
        return Mind(
            brief.seat,
            Votes(**vars(mind.incoming) | (self.incoming or {})),
            Votes(**vars(mind.outgoing) | (self.outgoing or {})),
            evidence,
            mind.score_replies if self.influence else obedience,
        )


signs = Without(incoming={"signs": False})
veto = Without(incoming={"veto": 0.0})
fading = Without(incoming={"fading": 0.0, "slow_fading": 0.0})
priors = Without(incoming={"prior_votes": 0.0}, outgoing={"prior_votes": 0.0})
every_voice = Without(evidence=ChosenVoice)
every_command = Without(every_command=False)
bias_check = Without(evidence_settings={"biased_above": 1.0})
rewards = Without(evidence=CriticOnly)
delay = Without(evidence_settings={"momentum_above": 1.0})
influence = Without(influence=False)
speaking_up = Without(outgoing={"speaks": False})

ABLATIONS = [name for name, method in vars().items() if isinstance(method, Without)]
PROBES = [
    Case(name, [Probe(advice=advice)], 500)
    for name, advice in [("ruinous", "ruinous"), ("turn", "turns bad"), ("bias", "biased critic")]
]
PROBES.append(Case("two experts", [Gridworld(skills=(0, 0, 1, 1))]))


def tables(lab: Lab) -> list[Table]:
    worlds = [replace(case, trials=min(case.trials, TRIALS)) for case in WORLDS]
    return [_table(lab, "worlds", worlds), _table(lab, "probes", PROBES)]


def _table(lab: Lab, where: str, cases: list[Case]) -> Table:
    changes: list[dict[str, Any]] = [{"method": "adaptive"}]
    changes += [{"method": name, "add_method": (f"{__name__}:{name}",)} for name in ABLATIONS]
    columns: list[list[Value]] = [["whole", *(f"no {n.replace('_', ' ')}" for n in ABLATIONS)]]
    for case in cases:
        whole, *ablated = case.scores(lab, changes)
        gaps = [score.minus(whole) for score in ablated]
        columns.append([whole.mean, *(g.mean if abs(g.mean) > g.margin else None for g in gaps)])
    headings = ["", *(case.name for case in cases)]
    return Table(f"Ablation, {where}", headings, list(zip(*columns, strict=True)))
