"""From what a user named or handed over to functions. Only this loads files and imports code."""

import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.naming import import_named
from match_tui.outside.member import Member
from match_tui.outside.roles import Role
from match_tui.outside.specs import FILE, is_word
from match_tui.outside.zoo import ZooRun

RANDOM, NONE, DEFAULT = "random", "none", "default"


@dataclass(frozen=True)
class Loader:
    role: Role
    folder: Path

    def policy(self, member: Member) -> Member:
        """The member with a function as its policy, and a checkpoint's critic if it had none."""
        if is_word(member.critic, DEFAULT):
            member = replace(member, critic=None)
        if is_word(member.policy, RANDOM):
            return replace(member, policy=RANDOM)
        found = self._find(member.policy, RANDOM)
        if _is_a(found, "torch.nn", "Module"):
            return replace(member, policy=_module("networks").network_policy(found, self.role))
        if not _is_a(found, "match_tui.outside.baselines", "Checkpoint"):
            return replace(member, policy=found)
        member = replace(member, policy=found.policy)
        return _with_critic(member, found.own_critic, found) if member.critic is None else member

    def critic(self, member: Member) -> Member:
        """The member with a function or None as its critic."""
        if member.critic is None or is_word(member.critic, NONE):
            return replace(member, critic=None)
        found = self._find(member.critic, "none, a file from `train`")
        if _is_a(found, "torch.nn", "Module"):
            return replace(member, critic=_module("networks").network_critic(found, self.role))
        if _is_a(found, "match_tui.outside.baselines", "Checkpoint"):
            return _with_critic(member, found.critic, found)
        return replace(member, critic=found)

    def function(self, given: Any) -> Any:
        return import_named(given, self.folder) if isinstance(given, str) else given

    def _find(self, given: Any, word: str) -> Any:
        if isinstance(given, str | Path):
            given = self._load(str(given).strip(), word)
        if _is_a(given, "stable_baselines3.common.base_class", "BaseAlgorithm"):
            return _module("baselines").Checkpoint.of(given, self.role)
        return given

    def _load(self, name: str, word: str) -> Any:
        """`word` is what else the user could have written."""
        if run := ZooRun.at(self.folder / Path(name).expanduser()):
            name = str(run.checkpoint())
        file = FILE.fullmatch(name)
        if file is None and ":" not in name:
            raise UserError(
                f"it should be {word}, module:callable, file.py:callable, torch weights (.pt) or "
                "a Stable-Baselines3 checkpoint (.zip)"
            )
        if file is None:
            return self.function(name)
        path, extra = self._existing(file["path"]), file["extra"]
        if file["kind"].lower() == "zip":
            statistics = self._existing(extra) if extra else None
            return _module("baselines").load_checkpoint(path, statistics, self.role)
        return _module("networks").load_network(path, extra and extra.lower(), self.role)

    def _existing(self, name: str) -> Path:
        path = self.folder / Path(name).expanduser()
        if not path.is_file():
            raise UserError(f"there is no file {str(path)!r}")
        return path


def _with_critic(member: Member, critic: Any, checkpoint: Any) -> Member:
    units = {"discount": checkpoint.discount, "reward_scale": checkpoint.reward_scale}
    return replace(member, critic=critic, **units)


def _is_a(thing: Any, module: str, name: str) -> bool:
    """`isinstance` without the import: nothing is of a class that was never imported."""
    return module in sys.modules and isinstance(thing, getattr(sys.modules[module], name))


def _module(name: str) -> Any:
    """One of our modules that need an optional package."""
    return import_module(f"match_tui.outside.{name}")
