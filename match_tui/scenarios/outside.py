"""Any Gymnasium or PettingZoo environment, played by a user's own policies."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace as replace_field
from pathlib import Path
from typing import Annotated, Any, TypeVar

from msgspec.structs import astuple, replace

from match_tui.core.errors import UserError
from match_tui.outside.member import Member
from match_tui.outside.specs import files_in, label
from match_tui.scenarios.base import MAX_SEATS, Scenario, Settings, option

T = TypeVar("T")


class Outside(Settings, frozen=True, kw_only=True, tag="outside"):
    """`build` imports and loads what these settings name, so they must come from the user."""

    summary = "A Gymnasium or PettingZoo environment."

    env: Any  # `[module:]id` or `module:factory`; in Python also the factory, or an instance
    args: dict[str, Any] = {}  # noqa: RUF012
    seats: tuple[Member, ...] = ()
    folder: str = "."  # where files and modules are looked for
    policy: Annotated[
        tuple[str, ...],
        option(
            "Once for all seats, or once a seat: random, module:callable, weights.pt or a "
            "Stable-Baselines3 model.zip. With one agent, those after the first are advisers. "
            "Modules and .zip files run code.",
            "SPEC",
            path=True,
        ),
    ] = ()
    arg: Annotated[
        tuple[str, ...], option("An argument of the environment; repeat for more.", "KEY=VALUE")
    ] = ()

    @property
    def name(self) -> str:
        spec = getattr(self.env, "spec", None)
        return self.env if isinstance(self.env, str) else getattr(spec, "id", label(self.env))

    @property
    def runs_code(self) -> bool:
        return True

    def files(self) -> list[Path]:
        given = [part for member in self.seats for part in astuple(member)]
        specs = (self.env, self.critic, *self.policy, *given)
        named = [file for spec in specs for file in files_in(spec, Path(self.folder))]
        return [*dict.fromkeys([*super().files(), *named])]

    def build(self) -> Scenario:
        # This imports Gymnasium, which built-in scenarios and --help shouldn't wait for.
        from match_tui.scenarios.outside_team import assemble, find_environment

        args = self.args | dict(map(_parse_arg, self.arg))
        environment = find_environment(self.name, self.env, args, Path(self.folder))
        members = self._members(len(environment.roles))
        scenario = assemble(self.name, environment, members, Path(self.folder))
        return replace_field(scenario, critic=self.critic)

    def _members(self, agents: int) -> list[Member]:
        """One for each seat. A single agent has at least one adviser."""
        count = agents if agents > 1 else max(len(self.seats), len(self.policy), 2)
        if count > MAX_SEATS:
            raise UserError(f"{count} seats are over the limit of {MAX_SEATS}")
        members = self._spread(self.seats or [Member()], count, "seats")
        if self.policy:
            policies = self._spread(self.policy, count, "policies")
            members = [replace(m, policy=p) for m, p in zip(members, policies, strict=True)]
        if self.critic != "default":
            members = [replace(member, critic=self.critic) for member in members]
        return members

    def _spread(self, given: Sequence[T], count: int, what: str) -> list[T]:
        if len(given) not in (1, count):
            raise UserError(
                f"{self.name} has {count} seats, but {len(given)} {what} are given; "
                "give one for all, or one each"
            )
        return list(given) * (count // len(given))


def _parse_arg(text: str) -> tuple[str, Any]:
    """The value is read as in TOML, in Python's spelling of booleans too, or else it is text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key.isidentifier():
        raise UserError(f"bad arg {text!r}: write KEY=VALUE")
    words = {"true": True, "false": False, "none": None}
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, words.get(value.lower(), value)
