"""Any Gymnasium or PettingZoo environment, played by a user's own policies."""

import ast
import json
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace as replace_field
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.naming import import_named
from match_tui.outside.guard import blamed, seeded
from match_tui.outside.member import Member, label
from match_tui.outside.zoo import zoo_run
from match_tui.scenarios.base import MAX_SEATS, Scenario, Settings, option


class OwnPolicies(Settings, frozen=True, kw_only=True):
    """The settings of any world whose seats a user can fill."""

    seats: tuple[Member, ...] = ()
    folder: str = "."  # where files and modules are looked for
    policy: Annotated[
        tuple[str, ...],
        option(
            "Give it once for all seats, or once for each: random, module:callable, weights.pt, "
            "model.onnx, model.pt2, a Stable-Baselines3 model.zip, or a run's folder from the zoo. "
            "Words after a network say how to read it, as in sac.onnx:unit. With one agent, the "
            "policies after the first advise it. Modules, .pt2 and .zip files run code.",
            "SPEC",
            path=True,
        ),
    ] = ()
    sample: Annotated[
        bool, option("Networks and checkpoints draw their actions, rather than take the best.", "")
    ] = False

    @property
    def runs_code(self) -> bool:
        return super().runs_code or bool(self.seats or self.policy)

    def specs(self) -> list[tuple[Any, Path]]:
        specs = [self.critic, *self.policy]
        for seat in self.seats:
            policy = f"{seat.policy}:{seat.read_as}" if seat.read_as else seat.policy
            specs += policy, seat.critic, seat.command, seat.command_prior, seat.follow_prior
        return super().specs() + [(spec, Path(self.folder)) for spec in specs]

    def unnamed(self) -> Member:
        """The member for a seat that the user hasn't filled."""
        return Member()

    def members(self, players: int) -> list[Member]:
        """One for each seat. A single player has at least one adviser."""
        count = players if players > 1 else max(len(self.seats), len(self.policy), 2)
        if count > MAX_SEATS:
            raise UserError(f"{count} seats are over the limit of {MAX_SEATS}")
        members = self._spread(self.seats or [self.unnamed()], count, "seats")
        if self.policy:
            policies = self._spread(self.policy, count, "policies")
            members = [replace(m, policy=p) for m, p in zip(members, policies, strict=True)]
        if self.critic != "default":
            members = [replace(member, critic=self.critic) for member in members]
        return [replace(member, sample=member.sample or self.sample) for member in members]

    def _spread[T](self, given: Sequence[T], count: int, what: str) -> list[T]:
        if len(given) not in (1, count):
            raise UserError(
                f"{self.name} has {count} seats, but {len(given)} {what} are given; "
                "give one for all, or one each"
            )
        return list(given) * (count // len(given))


class Outside(OwnPolicies, frozen=True, kw_only=True, tag="outside"):
    """`build` imports and loads what these settings name, so they must come from the user."""

    summary = "A Gymnasium or PettingZoo environment."

    env: Any  # `[module:]id`, `module:factory` or a zoo's folder; in Python also the thing itself
    args: dict[str, Any] = {}  # noqa: RUF012
    actions: dict[str, Any] = {}  # noqa: RUF012  (for each seat that doesn't name its own)
    arg: Annotated[
        tuple[str, ...],
        option(
            "An argument of the environment; repeat for more. num_envs=N vectorises it.",
            "KEY=VALUE",
        ),
    ] = ()
    agents: Annotated[
        Literal["auto", "one", "each"],
        option("Give a Tuple or Dict of actions one agent, or one for each part.", "one|each"),
    ] = "auto"
    picture: Annotated[
        Any,  # in Python, also the function itself
        option("Your function that draws the environment.", "FILE.py:NAME", path=True),
    ] = None

    @property
    def name(self) -> str:
        spec = getattr(self.env, "spec", None)
        return self.env if isinstance(self.env, str) else getattr(spec, "id", label(self.env))

    @property
    def runs_code(self) -> bool:
        return True

    def specs(self) -> list[tuple[Any, Path]]:
        return [(self.env, Path(self.folder)), *super().specs()]

    def unnamed(self) -> Member:
        """A run of the zoo is played by its own checkpoint."""
        return Member(self.env) if zoo_run(self.env, Path(self.folder)) else Member()

    def build(self) -> Scenario:
        # This imports Gymnasium, which built-in scenarios and --help shouldn't wait for.
        from match_tui.outside.environment import Environment
        from match_tui.outside.makers import find_maker, is_registered
        from match_tui.scenarios.outside_team import assemble

        folder, name = Path(self.folder), self.name
        maker = find_maker(self.env, self.args | dict(map(_parse_arg, self.arg)), folder)
        if run := zoo_run(self.env, folder):
            name = run.environment()[0]
        with blamed(name), seeded(0):
            policies = max(len(self.seats), len(self.policy))
            environment = Environment.inspect(maker, self.agents, policies)
        members = [
            replace(member, actions=member.actions or self.actions)
            for member in self.members(len(environment.players))
        ]
        with blamed("the picture"):
            named = isinstance(self.picture, str)
            draw = import_named(self.picture, folder) if named else self.picture
        scenario = assemble(name, environment, members, folder, draw)
        return replace_field(scenario, critic=self.critic, registered=is_registered(maker))


def _parse_arg(text: str) -> tuple[str, Any]:
    """The value is read as in TOML, JSON or Python. One that has no brackets may be plain text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key.isidentifier():
        raise UserError(f"bad arg {text!r}: write KEY=VALUE")
    words = {"true": True, "false": False, "none": None, "null": None}
    if value.lower() in words:
        return key, words[value.lower()]
    nested = value.startswith(("{", "[", "("))
    for read in (_read_toml, json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            found = read(value)
            if nested or not isinstance(found, tuple):  # 1,2 has no brackets
                return key, found
    if nested:
        raise UserError(
            f"bad arg {text[:200]!r}: write the value as in Python or JSON, with text in quotes, "
            f"""as in '{key}={{"size": 4}}' or '{key}=(1, 0, 0)'"""
        )
    return key, value


def _read_toml(value: str) -> Any:
    return tomllib.loads(f"value = {value}")["value"]
