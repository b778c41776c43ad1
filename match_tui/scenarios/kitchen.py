"""Overcooked (Carroll et al., 2019): two cooks share a kitchen and a reward, but not habits."""

import zlib
from functools import cache, partial
from math import nan
from typing import Annotated, Any

from msgspec import Meta
from numpy.random import Generator

from match_tui.core.agent import Agent
from match_tui.core.arrays import Ints, one_hot
from match_tui.core.errors import UserError
from match_tui.core.sampler import Sampler
from match_tui.core.samplers.fixed import Ranked
from match_tui.records import Move, Rules, Seat, Stage
from match_tui.scenarios.base import Scenario, Settings, option
from match_tui.scenarios.critics import Encoding, Recipe

# The kitchen's own modules are imported where they are used, so that other scenarios start sooner.

CookSpec = Annotated[str, Meta(description="NAME or NAME:SKILL")]

CLASSIC = "cramped", "asymmetric", "ring", "forced", "circuit"
DEFAULT_COOKS = "clockwise", "anticlockwise"
MOVES = (
    Move("go up", 0, "up"),
    Move("go down", 1, "down"),
    Move("go right", 2, "right"),
    Move("go left", 3, "left"),
    Move("stay", 4),
    Move("interact", 5, "space"),
)


class Overcooked(Settings, frozen=True, kw_only=True, tag="kitchen"):
    summary = "Two cooks whose habits clash make soup together."

    layout: Annotated[
        str,
        option(
            f"{', '.join(CLASSIC)} or a file.  [default: ring]", "NAME", file=True, names=CLASSIC
        ),
    ] = "ring"
    cooks: Annotated[
        tuple[CookSpec, ...],
        option(
            "Two of clockwise, anticlockwise, passer, first-serves and second-serves, each with a "
            f"skill if you like: passer,clockwise:0.8.  [default: {','.join(DEFAULT_COOKS)}]",
            "LIST",
        ),
    ] = ()

    def __post_init__(self) -> None:
        """Checked here, so that a sweep refuses them before any work."""
        from match_tui.envs.kitchen_layout import Layout

        Layout(self.layout)
        self._team()

    def build(self) -> Scenario:
        from match_tui.envs.kitchen import HORIZON, Kitchen
        from match_tui.envs.kitchen_layout import Layout
        from match_tui.envs.kitchen_scene import picture
        from match_tui.policies.kitchen import HABITS, Cook, random_cook
        from match_tui.policies.kitchen_features import Features
        from match_tui.policies.kitchen_orders import ORDERS, Orders

        layout, team = Layout(self.layout), self._team()
        kitchen = Kitchen(layout, self.max_steps or HORIZON)
        cooks = [Cook(kitchen, HABITS[name], skill) for name, skill in team]
        names = [name if skill == 1 else f"{name} {skill:.0%}" for name, skill in team]
        leader = cache(lambda: max(range(2), key=lambda seat: cooks[seat].self_play()))
        encoding = Encoding(Features(kitchen), partial(one_hot, arms=len(MOVES)), _random_moves)
        checksum = zlib.crc32("\n".join(layout.rows).encode())
        subject = f"kitchen, layout {checksum:08x}, cooks {' and '.join(names)}"
        seats = tuple(Seat(name, MOVES) for name in names)
        return Scenario(
            kitchen,
            [
                Agent(name, cook, random_policy=random_cook)
                for name, cook in zip(names, cooks, strict=True)
            ],
            Stage(
                self.name, seats, layout.rows, rules=self._rules(kitchen.max_steps), orders=ORDERS
            ),
            scene=partial(picture, layout),
            oracle=lambda seat: _following(leader()),
            order=Orders(kitchen).next_action,
            allows=lambda shift, seat, action: action in range(len(MOVES)),
            recipe=Recipe(subject, [encoding] * 2, discount=0.95, episodes=200, shared=True),
            shard_size=2048,
        )

    def _rules(self, steps: int) -> Rules:
        return Rules(
            "Serve soup together. Three onions in a pot cook in 20 steps; take the soup with a "
            "dish, and serve it. Face a thing to use it.",
            "1→ is a cook and where it faces. A pot shows its onions, \\oo/, then its timer. A "
            "counter holds one item. In small cells, ooo is onions and out is serve.",
            f"Each soup pays both cooks {20 * self.reward_scale:g}. You have {steps} steps.",
        )

    def _team(self) -> list[tuple[str, float]]:
        """Each seat's habit and skill. One cook takes both seats."""
        team = [_read_cook(cook) for cook in self.cooks or DEFAULT_COOKS]
        if len(team) > 2:
            raise UserError(f"a kitchen has two cooks, not {len(team)}")
        return team * (2 // len(team))


def _read_cook(text: str) -> tuple[str, float]:
    from match_tui.policies.kitchen import HABITS

    name, colon, number = (part.strip() for part in text.lower().partition(":"))
    if name not in HABITS:
        raise UserError(f"unknown cook {name!r}; choose from {', '.join(HABITS)}")
    try:
        skill = float(number) if colon else 1.0
    except ValueError:
        skill = nan
    if not 0 <= skill <= 1:
        raise UserError(f"bad cook {text!r}: a skill is from 0 to 1, as in {name}:0.8")
    return name, skill


def _following(leader: int) -> tuple[Sampler[Any], Sampler[Any]]:
    """Both heed only the leader. Both address the follower, which for the follower is silence."""
    return Ranked.only(leader, 2), Ranked.only(1 - leader, 2)


def _random_moves(episodes: int, rng: Generator) -> Ints:
    return rng.integers(len(MOVES), size=episodes)
