"""A method made from a user's own sampler or evidence."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from match_tui.core.critic import ValueCritic
from match_tui.core.errors import UserError
from match_tui.core.evidence import Evidence
from match_tui.core.mind import Mind
from match_tui.core.sampler import Sampler
from match_tui.scenarios.methods import METHODS, Brief, Method

# The critic of an agent whose rewards are advantages already.
NO_VALUE = ValueCritic(lambda view: np.zeros(1), discount=0)


@dataclass(frozen=True)
class Variant:
    """A built-in method with parts of your own. Give it wherever a method's name can go.

    Attributes:
        name: What the screen and the results call it.
        sampler: For both bandits, in place of the base's.
        evidence: How a listener scores a step, in place of the base's.
        base: The method that supplies the rest.
    """

    name: str
    sampler: Sampler[Any] | None = None
    evidence: Evidence[Any] | None = None
    base: str = "thompson"

    def __call__(self, brief: Brief) -> Mind:
        if self.evidence is not None:
            brief = replace(brief, critic=NO_VALUE)  # so the base takes this evidence at its word
        mind = find_method(self.base)(brief)
        if self.sampler is not None:
            mind = replace(mind, incoming=self.sampler, outgoing=self.sampler, broadcast=False)
        return mind if self.evidence is None else replace(mind, evidence=self.evidence)


def find_method(method: str | Method) -> Method:
    if not isinstance(method, str):
        return method
    if method_name(method) not in METHODS:
        raise UserError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    return METHODS[method_name(method)]


def method_name(method: str | Method) -> str:
    if not isinstance(method, str):
        method = str(getattr(method, "name", None) or getattr(method, "__name__", "own"))
    return method.strip().lower()
