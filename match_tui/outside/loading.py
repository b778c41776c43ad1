"""From what a user named or handed over to functions. Only this loads files and imports code."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from match_tui.core.errors import UserError
from match_tui.naming import import_named, look_in
from match_tui.outside.formats.zoo import ZooRun
from match_tui.outside.functions import Function, Shared, UserFunction
from match_tui.outside.guard import blamed, seeded
from match_tui.outside.member import Member
from match_tui.outside.specs import is_word, label, split_file
from match_tui.outside.views import Player

# The module of `formats` that opens each kind of file, and that takes each class of object.
FILES = {
    ".zip": "baselines",
    ".onnx": "onnx",
    ".pt2": "modules",
    **dict.fromkeys((".pt", ".pth", ".cleanrl_model"), "weights"),
}
CLASSES = {
    "stable_baselines3.common.base_class.BaseAlgorithm": "baselines",
    "stable_baselines3.common.policies.BasePolicy": "baselines",
    "torch.export.ExportedProgram": "modules",
    "torch.nn.Module": "modules",
}


class Model(Protocol):
    """A function, a network or a checkpoint, which can be a policy, a critic or both."""

    units: tuple[float, float] | None  # its critic's discount and reward scale, if it knows them

    def policy(self, member: Member) -> Function: ...

    def critic(self, own: bool) -> Function | None:
        """With `own`, the critic that comes with its policy, if there is one."""


@dataclass(frozen=True)
class Loaded:
    """A member's functions. No policy stands for random actions."""

    policy: Function | None
    critic: Function | None
    units: tuple[float, float]
    command: Function | None
    command_prior: Function | None
    follow_prior: Function | None


def load_members(
    members: Sequence[Member], players: Sequence[Player], listeners: int, folder: Path
) -> list[Loaded]:
    """`players` has one for each seat. An adviser shares an earlier seat's policy, if it can."""
    loaded: list[Loaded] = []
    with seeded(0):  # loading a model may draw from the global streams, or reseed them
        for seat, (member, player) in enumerate(zip(members, players, strict=True)):
            listens, earlier = seat < listeners, zip(loaded, members, strict=False)
            same = (each.policy for each, other in earlier if _same_policy(other, member))
            policy = None if listens else next(same, None)
            loaded.append(_load(member, seat, player, folder, listens, policy))
    return loaded


def _same_policy(one: Member, other: Member) -> bool:
    named = isinstance(one.policy, str | Path) and one.policy == other.policy
    alike = (one.sample, one.keep_to_mask) == (other.sample, other.keep_to_mask)
    return alike and (named or one.policy is other.policy)


def _load(
    member: Member, seat: int, player: Player, folder: Path, listens: bool, policy: Function | None
) -> Loaded:
    def loading(part: str) -> AbstractContextManager[None]:
        given = getattr(member, part)
        name = repr(str(given)) if isinstance(given, str | Path) else label(given)
        return blamed(f"seat {seat + 1}: the {part.replace('_', ' ')} {name}")

    def function(part: str) -> Function | None:
        if (given := getattr(member, part)) is None:
            return None
        with loading(part):
            return UserFunction(import_named(given, folder) if isinstance(given, str) else given)

    critic = model = None
    if policy is None and not is_word(member.policy, "random"):
        with loading("policy"):
            model = _find(member.policy, player, folder, "random")
            policy = model.policy(member)
            policy = Shared(policy) if policy.pure else policy
    with loading("critic"):
        if not (0 <= member.discount <= 1 and 0 < member.reward_scale < np.inf):
            raise UserError("its discount must be from 0 to 1, and its reward scale above 0")
        if member.critic is None or is_word(member.critic, "default"):
            critic = model.critic(own=True) if model and listens else None
        elif listens and not is_word(member.critic, "none"):
            model = _find(member.critic, player, folder, "none, a file from `train`")
            critic = model.critic(own=False)
    units = (model and model.units) or (member.discount, member.reward_scale)
    others = map(function, ("command", "command_prior", "follow_prior"))
    return Loaded(policy, critic, units, *others)


def _find(given: Any, player: Player, folder: Path, words: str) -> Model:
    """`words` is what else the user could have written."""
    if isinstance(given, str | Path):
        spec = str(given).strip()
        if file := split_file(spec, folder):
            return _open(*file, player, folder)
        if ":" not in spec:
            path = folder / Path(spec).expanduser()
            raise UserError(
                f"{'it is a folder, but no run of the zoo; ' * path.is_dir()}it should be {words}, "
                f"module:callable, file.py:callable, a run's folder, or a file: {', '.join(FILES)}"
            )
        given = import_named(spec, folder)
    given = _owner_of_predict(given) or given
    if name := _format_of(given):
        return _format(name).take(given, player)
    return UserFunction(given)


def _owner_of_predict(given: Any) -> Any:
    """A model's `predict` stands for the model, since it needs a state and masks to be right."""
    if isinstance(given, partial) and given.keywords == {"deterministic": True}:
        given = given.func
    owner = getattr(given, "__self__", None)
    return owner if _format_of(owner) == "baselines" and given.__name__ == "predict" else None


def _open(path: Path, extras: Sequence[str], player: Player, folder: Path) -> Model:
    if run := ZooRun.at(path):
        path = run.checkpoint()
    if not path.is_file():
        raise UserError(f"there is no file {str(path)!r}")
    name = FILES[path.suffix.lower()]
    if name == "baselines":  # a checkpoint may name classes of its author's
        look_in(folder, path.parent)
    elif extras and name != "weights":
        raise UserError(f"nothing may follow the name of a {path.suffix} file")
    return _format(name).load(path, extras, player)


def _format_of(thing: Any) -> str | None:
    """`isinstance` without the imports: nothing is of a class that was never imported."""
    for path, name in CLASSES.items():
        module, _, kind = path.rpartition(".")
        if module in sys.modules and isinstance(thing, getattr(sys.modules[module], kind)):
            return name
    return None


def _format(name: str) -> Any:
    return import_module(f"match_tui.outside.formats.{name}")
