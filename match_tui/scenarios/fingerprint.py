"""Tells whether settings still mean the same game, so that old and new results are never pooled.

The user's own modules are hashed. Their code is also judged by what it does in a probe, the first
steps of a few seeded episodes, which notices a change in a file that it reads or in a package.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from inspect import getfile
from math import isclose
from pathlib import Path
from typing import Any, Self
from zlib import crc32

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from match_tui.core.critic import QCritic
from match_tui.files import digest
from match_tui.naming import import_source
from match_tui.outside.member import split_spec
from match_tui.scenarios import KINDS, is_built_in
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.sources import own_files, with_imports
from match_tui.scenarios.team import start_loop

PROBE_EPISODES, PROBE_STEPS = 4, 32
CODE = re.compile(r"(.+):[^\W\d][^:]*")  # module:name, but not a cook with its skill
TOLERANCE = 1e-4  # relative; processors and libraries round the last digits differently

# For each part of a game, such as "seat 1's policy", a checksum of the numbers that it gave.
Behaviour = dict[str, tuple[float, float]]


class Fingerprint(Struct, frozen=True, omit_defaults=True):
    """What results depend on, beside their settings and the release of match-tui."""

    files: dict[str, str] = {}  # the SHA-256 of each named file, and of the modules that it imports
    behaviour: Behaviour = {}  # empty for built-in code, and for code that doesn't repeat

    @classmethod
    def of(cls, settings: Settings, scenario: Scenario) -> Self:
        behaviour = {} if is_built_in(settings) else repeated_probe(settings, scenario)
        return cls(hash_files(settings), behaviour)

    def change(self, now: Fingerprint) -> str | None:
        """The first way in which `now` differs from this earlier fingerprint, if there is one."""
        for name, then in self.files.items():
            if now.files.get(name) != then:
                return f"{name} has changed" if name in now.files else f"{name} is missing"
        if now.behaviour and (part := differing_part(self.behaviour, now.behaviour)):
            return f"{part} behaves differently, so its code or a file that it reads has changed"
        return None


def hash_files(settings: Settings, digest: Callable[[Path], str] = digest) -> dict[str, str]:
    """The SHA-256 of each file that the settings name, and of the user's modules behind them."""
    files = settings.files() + ([] if type(settings) in KINDS else [Path(getfile(type(settings)))])
    # Stored settings that count as built-in are used unasked, so nothing in them is imported.
    for spec, folder in () if is_built_in(settings) else settings.specs():
        code = isinstance(spec, str) and CODE.fullmatch(str(split_spec(spec, folder)[0]))
        # A module may extend the import path. If it fails, so will the scenario, and say why.
        with suppress(Exception, SystemExit):
            files += own_files(import_source(code[1], folder).__name__) if code else ()
    return {str(file): digest(file) for file in with_imports(files)}


def probe(settings: Settings, scenario: Scenario) -> Behaviour:
    """Play the probe. Unless the team is silent, every agent commands every teammate, and
    listeners follow at random, which needs no practice."""
    talks = settings.method != "none"
    settings = replace(settings, seed=0, method="random" if talks else "none", broadcast=talks)
    loop = start_loop(scenario, settings, min(PROBE_EPISODES, scenario.shard_size))
    outputs: dict[str, list[Any]] = defaultdict(list)
    environment = []
    while not loop.done and loop.time < PROBE_STEPS:
        proposal = loop.propose()
        outcome = loop.resolve(proposal)
        inbox, offered = outcome.choices.inbox, outcome.choices.offered
        for seat, (agent, step) in enumerate(zip(scenario.agents, outcome.steps, strict=True)):
            name, critic = f"seat {seat + 1}'s", agent.critic
            outputs[f"{name} policy"] += [np.moveaxis(inbox.commands[seat], -1, 1)[offered[seat]]]
            outputs[f"{name} prior"] += proposal.priors[seat], outcome.choices.priors[seat]
            if critic and seat < scenario.world.players:
                is_q = isinstance(critic, QCritic)
                outputs[f"{name} critic"] += [critic(step.view, *[step.options] * is_q)]
            environment += [step.reward, step.ended]
        loop.prune()
    # Other actions lead to other states, so a changed policy is the first cause to name.
    parts = sorted(outputs, key=lambda part: not part.endswith("policy"))
    checksums = {part: _checksum(outputs[part]) for part in parts}
    return checksums | {"the environment": _checksum(environment)}


def repeated_probe(settings: Settings, scenario: Scenario) -> Behaviour:
    """The probe's result, or nothing if a second probe gives another."""
    first, second = probe(settings, scenario), probe(settings, scenario)
    return {} if differing_part(first, second) else first


def differing_part(then: Behaviour, now: Behaviour) -> str | None:
    """The first part of `then` that behaves differently now, if there is one."""
    for part, sums in then.items():
        pairs = zip(sums, now.get(part, (np.nan, np.nan)), strict=True)
        if not all(isclose(a, b, rel_tol=TOLERANCE, abs_tol=1e-9) for a, b in pairs):
            return part
    return None


def _checksum(outputs: list[Any]) -> tuple[float, float]:
    """Weighted sums of the positive and of the negative numbers.

    Unlike a hash, sums can be compared with a tolerance. The weights make order count.
    """
    numbers = np.nan_to_num(np.fromiter(_numbers(outputs), float), posinf=1, neginf=-1)
    weighted = numbers * (1.5 + np.sin(np.arange(len(numbers)) ** 2) / 2)
    return float(weighted.clip(min=0).sum()), float(weighted.clip(max=0).sum())


def _numbers(value: Any) -> Iterator[float]:
    match value:
        case np.ndarray() | np.generic():
            yield from _numbers(value.tolist())
        case list() | tuple():
            for item in value:
                yield from _numbers(item)
        case int() | float():
            yield value
        case _:
            yield crc32(ascii(value).encode()) / 2**32
