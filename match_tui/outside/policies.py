"""Catches a function that remembers, although all episodes and seats share it.

Many functions change themselves harmlessly, to count, log or cache. So a copy of one that does is
compared with a copy that has never been called, and only other answers give it away.
"""

import pickle
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from inspect import signature
from io import BytesIO
from operator import call
from pathlib import Path
from types import FunctionType
from typing import Any, Protocol

import numpy as np
from cloudpickle import Pickler
from numpy.random import Generator, default_rng

from match_tui.core.errors import UserError
from match_tui.naming import import_named, look_in
from match_tui.outside.batches import Listed, Stacked, Values, copied, leaves, objects
from match_tui.outside.guard import blamed, draw_seed, is_generator, seed_generator, seeded
from match_tui.outside.member import Member, is_word, label, split_file
from match_tui.outside.observations import Observations, Player
from match_tui.outside.zoo import ZooRun

MAX_BYTES = 200_000  # of a copy, besides its large arrays and its weights
QUESTIONS = 8

Ask = Callable[[Any, Observations, Generator], Any]


class StateWatch:
    """Looks at the calls numbered 1, 2, 4, 8 and so on, so it costs next to nothing."""

    def __init__(self) -> None:
        self.calls = 0
        self.unused: _Copy | None = None

    def __reduce__(self) -> Any:
        return StateWatch, ()  # a worker begins anew

    def is_due(self, function: Any, observations: int) -> bool:
        # In a single episode a closure may well be a script of moves, and does no harm.
        if observations == 1 and isinstance(function, FunctionType):
            return False
        self.calls += 1
        return self.calls.bit_count() == 1 and (self.calls == 1 or self.unused is not None)

    @contextmanager
    def watching(self, function: Any, ask: Ask, seen: Observations) -> Iterator[None]:
        before = _Copy.of(function)
        self.unused = before and (self.unused or before)
        yield
        after = before and _Copy.of(function)
        if not (self.unused and before and after) or after.data == before.data:
            return
        differs = False
        with suppress(Exception):  # a copy that fails proves nothing
            used, rows = after.load(), np.linspace(0, len(seen) - 1, QUESTIONS).astype(int)
            differs = any(
                _answer(ask, used, one) != _answer(ask, self.unused.load(), one)
                for one in map(seen.take, rows[:, None])
            )
        if differs:
            raise UserError(
                "it keeps a state between calls, which all episodes and seats would share. Give "
                "its class instead, which is made anew for each; for random numbers, take a "
                "parameter called `rng`"
            )


def _answer(ask: Ask, copy: tuple[Any, list[Any]], seen: Observations) -> list[Any]:
    function, generators = copy
    for generator in generators:
        seed_generator(generator, 0)
    with seeded(0):
        answer = ask(function, seen, default_rng(0))
    return [leaf.tolist() if hasattr(leaf, "tolist") else leaf for leaf in leaves(answer)]


class _Copy(Pickler):  # type: ignore[misc]
    """A pickle that leaves out generators, whose state is no memory, and shares what is large."""

    @classmethod
    def of(cls, function: Any) -> "_Copy | None":
        if isinstance(function, FunctionType):
            # Under another name it is pickled whole, with the global variables that it uses.
            parts = function.__globals__, "copy", function.__defaults__, function.__closure__
            named, function = function.__kwdefaults__, FunctionType(function.__code__, *parts)
            function.__qualname__, function.__kwdefaults__ = "copy", named
        file = BytesIO()
        copy = cls(file)
        copy.file, copy.left_out = file, []
        try:
            copy.dump(function)
        except Exception:  # it is too large, or holds a file or a connection
            return None
        copy.data = file.getvalue()
        return copy

    def persistent_id(self, thing: Any) -> int | None:
        if self.file.tell() > MAX_BYTES:
            raise OverflowError
        large = isinstance(thing, np.ndarray) and thing.nbytes > MAX_BYTES / 4
        if not (large or is_generator(thing) or type(thing).__name__ == "Parameter"):
            return None
        self.left_out.append(thing)
        return len(self.left_out) - 1

    def load(self) -> tuple[Any, list[Any]]:
        """The function, and the generators in it."""
        left_out = [deepcopy(thing) if is_generator(thing) else thing for thing in self.left_out]

        class Unpickler(pickle.Unpickler):
            persistent_load = left_out.__getitem__

        return Unpickler(BytesIO(self.data)).load(), [*filter(is_generator, left_out)]


MASK_NAMES = {"mask", "action_mask", "action_masks"}


@dataclass(frozen=True)
class Batched:
    """Marks a function that takes many observations at once, and returns a result for each.

    Each argument is stacked along a new first axis, inside any dicts and tuples.
    """

    function: Callable[..., Any]

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)


class Function(ABC):
    remembers = False  # it has a state for each episode
    every_step = False  # it is shown each observation at once, even if no answer is wanted yet
    ignores_mask = False  # its own library lets it act against the mask
    takes_action = False  # as a critic, it is Q
    pure = False  # its answers depend on the observations alone

    @abstractmethod
    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Any, Any]:
        """An answer for each observation, and the next state.

        A state is None at first, and then arrays with the batch axis first. A Q critic also gets
        `action`, and a command function its `speaker`'s observations and the `listener`'s name.
        """


class Shared(Function):
    """A pure function that several seats hold. Asked the same in turn, it works only once."""

    def __init__(self, function: Function) -> None:
        self.function, self.ignores_mask = function, function.ignores_mask
        self.last: tuple[Any, Any] = None, None

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Any, Any]:
        asked, result = self.last
        if asked is not seen:
            self.last = _, result = seen, self.function(seen, rng)
        return result


class UserFunction(Function):
    """A function, a `Batched` one, or a class. It gets only the keywords that it has names for."""

    units: tuple[float, float] | None = None

    def __init__(self, given: Any) -> None:
        self.batched = isinstance(given, Batched)
        self.function = function = given.function if self.batched else given
        kind: Any = function.func if isinstance(function, partial) else function
        self.remembers = self.every_step = isinstance(kind, type)
        if self.remembers:
            if self.batched or not any("__call__" in vars(base) for base in kind.__mro__):
                raise UserError("a class needs a `__call__` method that takes one observation")
            function = partial(kind.__call__, None)
        elif not callable(function):
            raise UserError(f"it can't be called: its type is {type(function).__name__}")
        try:
            parameters = dict(signature(function).parameters)
        except ValueError:  # some built-in functions have no signature
            parameters = {}
        self.takes = set(parameters)
        # A Q critic's action is whatever it can't do without, after the observation.
        needs = (
            name
            for name, parameter in list(parameters.items())[1:]
            if parameter.default is parameter.empty
            and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            and name not in {"rng", *MASK_NAMES}
        )
        self.action = "action" if "action" in self.takes else next(needs, None)
        self.takes_action = self.action is not None
        self.watch = StateWatch()

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Any, Any]:
        with seeded(draw_seed(rng)):
            if self.remembers:
                if state is None:
                    state = objects(self.function() for _ in range(len(seen)))
                return self._call_each(state, seen, rng, **more), state
            watched = not more and self.watch.is_due(self.function, len(seen))
            with self.watch.watching(self.function, self._call, seen) if watched else nullcontext():
                return self._call(self.function, seen, rng, **more), None

    def policy(self, member: Any) -> Function:
        return self

    def critic(self, own: bool) -> Function | None:
        return None if own else self

    def _call(self, function: Any, seen: Observations, rng: Generator, **more: Any) -> Any:
        if not self.batched:
            return self._call_each([function] * len(seen), seen, rng, **more)
        columns, named = self._arguments(seen, more)
        keywords = {name: copied(column.stacked) for name, column in named.items()}
        keywords |= {"rng": rng} if "rng" in self.takes else {}
        results = _without_state(function(*(copied(each.stacked) for each in columns), **keywords))
        results = results.detach().cpu().numpy() if hasattr(results, "detach") else results
        results = results if isinstance(results, Sequence) else np.atleast_1d(results)
        if len(results) != len(seen):
            raise UserError(f"the wrong shape: {len(results)} results for {len(seen)} observations")
        return results

    def _call_each(self, functions: Any, seen: Observations, rng: Generator, **more: Any) -> Any:
        columns, named = self._arguments(seen, more)
        named |= {"rng": Listed([rng] * len(seen))} if "rng" in self.takes else {}
        if named:
            rows = zip(
                functions, *(map(copied, each.items) for each in named.values()), strict=True
            )
            functions = (partial(f, **dict(zip(named, row, strict=True))) for f, *row in rows)
        answers = map(call, functions, *(map(copied, each.items) for each in columns))
        return [copied(_without_state(answer)) for answer in answers]

    def _arguments(self, seen: Observations, more: Any) -> tuple[list[Values], dict[str, Values]]:
        """Those that it takes by place, and those by name."""
        named: dict[str, Values] = {name: self._masks(seen) for name in MASK_NAMES & self.takes}
        if "action" in more:
            named[str(self.action)] = Listed(more["action"])
        if "listener" in more and "listener" in self.takes:
            named["listener"] = Listed([more["listener"]] * len(seen))
        return [each.values for each in (more.get("speaker"), seen) if each], named

    def _masks(self, seen: Observations) -> Values:
        masks = seen.masks
        if masks is None or seen.allowed is None:
            return Listed([None] * len(seen))
        mixed = self.batched and isinstance(masks, Listed) and any(m is None for m in masks.items)
        return Stacked(seen.allowed.view(np.int8)) if mixed else masks


def _without_state(answer: Any) -> Any:
    """Stable-Baselines3's `predict` gives (action, None). No action holds a None."""
    pair = type(answer) is tuple and len(answer) == 2 and answer[1] is None
    return answer[0] if pair else answer


# The module of `formats` that opens each kind of file, and that takes each class of object.
FILES = {
    ".zip": "baselines",
    ".onnx": "networks",
    ".pt2": "pytorch",
    **dict.fromkeys((".pt", ".pth", ".cleanrl_model"), "pytorch"),
}
CLASSES = {
    "stable_baselines3.common.base_class.BaseAlgorithm": "baselines",
    "stable_baselines3.common.policies.BasePolicy": "baselines",
    "torch.export.ExportedProgram": "pytorch",
    "torch.nn.Module": "pytorch",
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
    elif extras and path.suffix.lower() in (".onnx", ".pt2"):
        raise UserError(f"nothing may follow the name of a {path.suffix} file")
    loaders = {".zip": "load", ".onnx": "load_onnx", ".pt2": "load_program"}
    return getattr(_format(name), loaders.get(path.suffix.lower(), "load_weights"))(
        path, extras, player
    )


def _format_of(thing: Any) -> str | None:
    """`isinstance` without the imports: nothing is of a class that was never imported."""
    for path, name in CLASSES.items():
        module, _, kind = path.rpartition(".")
        if module in sys.modules and isinstance(thing, getattr(sys.modules[module], kind)):
            return name
    return None


def _format(name: str) -> Any:
    return import_module(f"match_tui.outside.{name}")
