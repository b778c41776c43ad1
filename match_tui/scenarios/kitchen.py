"""Overcooked (Carroll et al., 2019): two cooks share a kitchen and a reward, but not habits."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import replace as replace_field
from functools import partial
from math import nan
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta
from msgspec.structs import replace
from numpy.random import Generator

from match_tui.core.agent import Agent
from match_tui.core.arrays import Ints, one_hot
from match_tui.core.critic import UNCHECKED, Situation
from match_tui.core.errors import UserError
from match_tui.moves import STAY_KEY
from match_tui.outside.member import Member, is_word, label
from match_tui.records import Move, Rules, Seat, Stage
from match_tui.scenarios.base import Scenario, option
from match_tui.scenarios.critics import Encoding, Recipe
from match_tui.scenarios.outside import OwnPolicies

# The kitchen's own modules are imported where they are used, so that other scenarios start sooner.

CookSpec = Annotated[str, Meta(description="NAME or NAME:SKILL")]

CLASSIC = "cramped", "asymmetric", "ring", "forced", "circuit"
BENCHMARK_NAMES = (
    "cramped_room",
    "asymmetric_advantages",
    "coordination_ring",
    "forced_coordination",
    "counter_circuit",
    "counter_circuit_o_1order",
)
DEFAULT_COOKS = "clockwise", "anticlockwise"
COOK = re.compile(r"[\w\s-]*(:\s*[\d.-].*)?")
MOVES = (
    Move("go up", 0, "up"),
    Move("go down", 1, "down"),
    Move("go right", 2, "right"),
    Move("go left", 3, "left"),
    Move("stay", 4, STAY_KEY),
    Move("interact", 5, "space"),
)


class NamedCook(NamedTuple):
    habit: str
    skill: float

    @property
    def name(self) -> str:
        return self.habit if self.skill == 1 else f"{self.habit} {self.skill:.0%}"


class Overcooked(OwnPolicies, frozen=True, kw_only=True, tag="kitchen"):
    summary = "Two cooks whose habits clash make soup together."
    roles = "seat_1", "seat_2"

    layout: Annotated[
        str,
        option(
            f"{', '.join(CLASSIC)}, or a file of tiles or a .layout file.  [default: ring]",
            "NAME",
            file=True,
            names=CLASSIC + BENCHMARK_NAMES,
        ),
    ] = "ring"
    cooks: Annotated[
        tuple[CookSpec, ...],
        option(
            "Two of clockwise, anticlockwise, passer, first-serves and second-serves, each with a "
            "skill if you like: passer,clockwise:0.8. --policy takes these too, beside one of your "
            f"own.  [default: {','.join(DEFAULT_COOKS)}]",
            "LIST",
            inert=True,
        ),
    ] = ()

    def __post_init__(self) -> None:
        """Check the layout and the cooks now, so that a sweep refuses them before any work."""
        from match_tui.envs.kitchen_layout import Layout

        Layout(self.layout)
        self._team()

    @classmethod
    def option_for(cls, entrants: Sequence[object]) -> str:
        """`cooks` if it can be, since `policy` counts as code, which `browse` must ask about."""
        from match_tui.policies.kitchen import HABITS

        built_in = all(str(each).partition(":")[0] in HABITS for each in entrants)
        return "cooks" if built_in else "policy"

    def unnamed(self) -> Member:
        """The seat is left to `cooks`."""
        return Member(None)

    def build(self) -> Scenario:
        from match_tui.envs.kitchen import HORIZON, Kitchen
        from match_tui.envs.kitchen_layout import Layout
        from match_tui.envs.kitchen_scene import picture
        from match_tui.policies.kitchen import HABITS, ORDERS, Cook, Orders, random_cook
        from match_tui.policies.kitchen_features import Features

        layout, team = Layout(self.layout), self._team()
        kitchen, names = Kitchen(layout, self.max_steps or HORIZON), [each.name for each in team]
        cooks = {
            seat: Cook(kitchen, HABITS[member.policy.habit], member.policy.skill)
            for seat, member in enumerate(team)
            if isinstance(member.policy, NamedCook)
        }
        features = Features(kitchen)
        situation = Situation(features, len(features(kitchen.reset(1))))
        encoding = Encoding(features, partial(one_hot, arms=len(MOVES)), _random_moves, situation)
        checksum = zlib.crc32("\n".join(layout.rows).encode())
        subject = f"kitchen, layout {checksum:08x}, cooks {' and '.join(names)}"
        recipe = Recipe(
            subject, [encoding] * 2, "v", 0.95, episodes=200, shared=True, reliability=UNCHECKED
        )
        seats = tuple(Seat(_shown_name(member), MOVES) for member in team)
        rules = self._rules(kitchen.max_steps)
        scenario = Scenario(
            kitchen,
            [Agent(names[seat], cook, random_policy=random_cook) for seat, cook in cooks.items()],
            Stage(self.name, seats, layout.rows, rules=rules, orders=ORDERS),
            scene=partial(picture, layout),
            order=Orders(kitchen).next_action,
            allows=lambda shift, seat, action: action in range(len(MOVES)),
            recipe=recipe,
            shard_size=2048,
        )
        if len(cooks) == 2 and not any(m.critic or m.command_prior or m.follow_prior for m in team):
            return scenario

        from match_tui.scenarios.kitchen_team import ObservedKitchen

        world = ObservedKitchen(kitchen, team, cooks, recipe, Path(self.folder))
        return replace_field(
            scenario,
            world=world,
            agents=world.agents,
            critic=self.critic,
            shard_size=256,
        )

    def _rules(self, steps: int) -> Rules:
        return Rules(
            "Put three onions in a pot and let them cook for 20 steps. Take the soup with a dish, "
            "and serve it. Face a thing to use it.",
            "1→ is a cook and the way it faces. “pot 2/3” has two onions, and “soup in 8” is "
            "ready in 8 steps. A counter holds one item.",
            f"Each soup pays both cooks {20 * self.reward_scale:g}. You have {steps} steps.",
        )

    def _team(self) -> list[Member]:
        """A named member for each seat. One cook takes both seats."""
        cooks = [_read_cook(cook) for cook in self.cooks or DEFAULT_COOKS]
        if len(cooks) > 2:
            raise UserError(f"a kitchen has two cooks, not {len(cooks)}")
        # With our cooks alone, as in a trace that plays on unasked, `critic` can't name code.
        members = self.members(2) if self.seats or self.policy else [self.unnamed()] * 2
        if self.cooks and all(member.policy is not None for member in members):
            raise UserError("give cooks or policies, not both; a cook's name may stand as a policy")
        return [*map(_seated, members, cooks * 2)]


def _seated(member: Member, default: NamedCook) -> Member:
    """A bare word names a built-in cook, with or without a skill. Any other is a user's policy."""
    policy = default if member.policy is None else member.policy
    if isinstance(policy, str) and COOK.fullmatch(policy) and not is_word(policy, "random"):
        policy = _read_cook(policy, ", random, module:callable or a file")
    if not isinstance(policy, NamedCook):
        return replace(member, name=member.name or label(policy))
    if member.command:
        raise UserError(f"the cook {policy.name} gives its own commands, and takes no `command`")
    return replace(member, policy=policy, name=member.name or policy.name)


def _shown_name(member: Member) -> str:
    """On the screen a percentage means trust, so a skill is spelled out."""
    cook = member.policy
    if isinstance(cook, NamedCook) and member.name == cook.name and cook.skill < 1:
        return f"{cook.habit}, skill {cook.skill:g}"
    return str(member.name)


def _read_cook(text: str, others: str = "") -> NamedCook:
    from match_tui.policies.kitchen import HABITS

    name, colon, number = (part.strip() for part in text.lower().partition(":"))
    if name not in HABITS:
        raise UserError(f"unknown cook {name!r}; choose from {', '.join(HABITS)}{others}")
    try:
        skill = float(number) if colon else 1.0
    except ValueError:
        skill = nan
    if not 0 <= skill <= 1:
        raise UserError(f"bad cook {text!r}: a skill is from 0 to 1, as in {name}:0.8")
    return NamedCook(name, skill)


def _random_moves(episodes: int, rng: Generator) -> Ints:
    return rng.integers(len(MOVES), size=episodes)
