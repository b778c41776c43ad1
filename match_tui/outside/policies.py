"""A user's policies, critics and priors, of every form, as functions of a batch of observations.

Only `load` opens the files and imports the code that a user names.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import partial
from importlib import import_module
from inspect import isfunction
from operator import call
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from match_tui.core.errors import UserError
from match_tui.naming import import_named, look_in
from match_tui.outside.batches import Listed, Stacked, Values, copied, objects
from match_tui.outside.guard import draw_seed, generators_among, parameters, reachable, reseed
from match_tui.outside.member import SUFFIXES, Batched, Member, Reading, split_spec
from match_tui.outside.observations import Observations, Player
from match_tui.outside.zoo import ZooRun

MASK_NAMES = {"mask", "action_mask", "action_masks"}
MAX_COPY_BYTES = 2_000_000  # hundreds of episodes run side by side, each with a copy
# The module that opens each kind of file, and that takes each class of object.
FILES = dict.fromkeys(SUFFIXES, "weights")
FILES |= {".zip": "baselines", ".onnx": "graphs", ".pt2": "pytorch"}
CLASSES = {
    "stable_baselines3.common.base_class.BaseAlgorithm": "baselines",
    "stable_baselines3.common.policies.BasePolicy": "baselines",
    "torch.export.ExportedProgram": "pytorch",
    "torch.nn.Module": "pytorch",
}


class Function(ABC):
    """The contract of every format: (observations, state) to (answers, state)."""

    remembers = False  # it has a state for each episode
    reused: Any = None  # the user's object, if it keeps that state for one episode at a time
    ignores_mask = False  # its own library lets it act against the mask
    takes_action = False  # as a critic, it is Q
    uses_globals = True  # it may draw from the global random streams
    pure = False  # its answers depend on the observations alone
    last: tuple[Any, Any] = None, None  # a pure function's latest observations and answers

    @abstractmethod
    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Any, Any]:
        """An answer for each observation, and the next state.

        A state is None at first, and then arrays with the batch axis first. A Q critic also gets
        `action`, and a command function its `speaker`'s observations and the `listener`'s name.
        """

    def to_check(self) -> Function | None:
        """The function that `hidden_state.py` should test, or None if this can't hide a state."""
        return None


class Model(Protocol):
    """A function, a network or a checkpoint, which can be a policy, a critic or both."""

    units: tuple[float, float] | None  # its critic's discount and reward scale, if it knows them

    def policy(self, member: Member) -> Function: ...

    def critic(self, own: bool) -> Function | None:
        """With `own`, the critic that comes with its policy, if there is one."""


class UserFunction(Function):
    """A function, a class or a callable object. It gets only the keywords that it has names for.

    For each episode, a class is instantiated, an object with `reset()` is reset, and another
    object is copied. All else is shared, and so mustn't keep a state.
    """

    units: tuple[float, float] | None = None

    def __init__(self, given: Any, is_critic: bool = False) -> None:
        self.given, self.batched = given, isinstance(given, Batched)
        self.function = function = given.function if self.batched else given
        inner: Any = function.func if isinstance(function, partial) else function
        self.is_class = isinstance(inner, type)
        if self.is_class:
            caller = next((base for base in inner.__mro__ if "__call__" in vars(base)), None)
            if caller and caller.__module__.startswith("torch."):
                raise UserError(
                    "it is the class of a torch module, and has no trained weights; make an "
                    f"instance, as in `net = {inner.__name__}(...)`, load its weights, and give "
                    "that instance"
                )
            if self.batched or not caller:
                raise UserError("a class needs a `__call__` method that takes one observation")
            function = partial(inner.__call__, None)
        elif not callable(function):
            raise UserError(f"it can't be called: its type is {type(function).__name__}")
        self.takes, self.action = _parameters(function)
        self.takes_action = is_critic and self.action is not None

        self.make: Callable[[], Any] | None = self.function if self.is_class else None
        self.resets = 0
        owner = getattr(inner, "__self__", inner)
        if not (self.is_class or self.takes_action or isfunction(owner) or _is_environment(owner)):
            self.reused = owner if callable(getattr(owner, "reset", None)) else None
            self.make = None if self.batched or self.reused is not None else _copier(function)
        self.remembers = self.make is not None or self.reused is not None

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Any, Any]:
        if self.remembers:
            state = self._begin(len(seen), rng) if state is None else self._resume(state)
        columns, named = self._arguments(seen, more)
        drawing = {"rng": rng} if "rng" in self.takes else {}
        if self.batched:
            keywords = {name: copied(column.stacked) for name, column in named.items()} | drawing
            answers = self.function(*(copied(each.stacked) for each in columns), **keywords)
            return _one_each(_without_state(answers), len(seen)), state
        functions: Any = state if self.make else [self.function] * len(seen)
        if named or drawing:
            rows = zip(functions, *(map(copied, v.items) for v in named.values()), strict=True)
            functions = (
                partial(f, **dict(zip(named, row, strict=True)), **drawing) for f, *row in rows
            )
        answers = map(call, functions, *(map(copied, each.items) for each in columns))
        return [copied(_without_state(answer)) for answer in answers], state

    def __getstate__(self) -> Any:
        if self.reused is not None:
            raise UserError("an object with `reset()` plays one episode at a time")
        return vars(self)

    def policy(self, member: Member) -> Function:
        return self

    def critic(self, own: bool) -> Function | None:
        return None if own else UserFunction(self.given, is_critic=True)

    def to_check(self) -> Function | None:
        """Instances and copies may still share a class attribute, a global or a server.

        A constructor may be slow, so copies of one instance stand for a class.
        """
        if not self.is_class:
            return None if self.reused is not None or self.takes_action else self
        with suppress(Exception, SystemExit):  # it will fail in the game too, and say why
            instance = UserFunction(self.function())
            return instance if instance.make else None
        return None

    def _begin(self, episodes: int, rng: Generator) -> Any:
        """The state of new episodes: an object for each, or the number of the latest reset."""
        if self.make is None:
            self.reused.reset()
            self.resets += 1
            return np.array([self.resets])
        made = objects(self.make() for _ in range(episodes))
        owners = [getattr(each, "__self__", each) for each in made]
        for owner in owners if generators_among(reachable(owners[0])) else ():
            reseed(owner, draw_seed(rng))
        return made

    def _resume(self, state: Any) -> Any:
        if self.make is None and state[0] != self.resets:
            raise UserError("it has been reset for another episode since, so this one can't go on")
        return state

    def _arguments(self, seen: Observations, more: Any) -> tuple[list[Values], dict[str, Values]]:
        """Its positional arguments and its keyword arguments."""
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


def _parameters(function: Any) -> tuple[set[str], str | None]:
    """Its parameters' names, and the name of the one that would take a Q critic's action."""
    try:
        takes = parameters(function)
    except ValueError:  # some built-in functions have no signature
        return set(), None
    needs = (
        name
        for name, parameter in list(takes.items())[1:]
        if parameter.default is parameter.empty
        and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        and name not in {"rng", *MASK_NAMES}
    )
    return set(takes), "action" if "action" in takes else next(needs, None)


def _copier(function: Any) -> Callable[[], Any] | None:
    """A function that copies the object, or None if it is large or can't be copied.

    The copies share torch weights.
    An object that holds an environment isn't copied, as the copy would watch the wrong one.
    """
    if any(map(_is_environment, reachable(getattr(function, "__self__", function)))):
        return None
    memo: dict[int, Any] = {}
    try:
        deepcopy(function, memo)
    except Exception:  # it holds a lock, a file or a connection
        return None
    parts = memo.get(id(memo), [])  # where `deepcopy` lists all that it has copied
    weights = [part for part in parts if type(part).__name__ == "Parameter"]
    size = sum(getattr(part, "nbytes", sys.getsizeof(part)) for part in parts)
    if not parts or size - sum(weight.nbytes for weight in weights) > MAX_COPY_BYTES:
        return None
    return lambda: deepcopy(function, {id(weight): weight for weight in weights})


def _is_environment(thing: Any) -> bool:
    return hasattr(type(thing), "step") and hasattr(thing, "action_space")


def _one_each(answers: Any, count: int) -> Any:
    answers = answers.detach().cpu().numpy() if hasattr(answers, "detach") else answers
    answers = answers if isinstance(answers, Sequence) else np.atleast_1d(answers)
    if len(answers) != count:
        raise UserError(f"the wrong shape: {len(answers)} results for {count} observations")
    return answers


def _without_state(answer: Any) -> Any:
    """Stable-Baselines3's `predict` gives (action, None). No action holds a None."""
    pair = type(answer) is tuple and len(answer) == 2 and answer[1] is None
    return answer[0] if pair else answer


def load(given: Any, read_as: str, player: Player, folder: Path, words: str) -> Model:
    """The model that a user named or handed over. `words` is what else they could have written."""
    reading = Reading(given, read_as, folder)
    if reading.spec:
        given = split_spec(reading.spec, folder)[0]
    if isinstance(given, Path):
        path = run.checkpoint() if (run := ZooRun.at(given)) else given
        if not path.is_file():
            raise UserError(f"there is no file {str(path)!r}")
        if FILES[path.suffix.lower()] == "baselines":  # a checkpoint may name its author's classes
            look_in(folder, path.parent)
        return _format(FILES[path.suffix.lower()]).load(path, reading, player)
    if isinstance(given, str) and ":" not in given:
        is_folder = (folder / Path(given).expanduser()).is_dir()
        raise UserError(
            f"{'it is a folder, but no run of the zoo; ' * is_folder}it should be {words}, "
            f"module:callable, file.py:callable, a run's folder, or a file: {', '.join(FILES)}"
        )
    given = import_named(given, folder) if isinstance(given, str) else given
    given = _owner_of_predict(given) or given
    if name := _format_of(given):
        return _format(name).take(given, reading, player)
    function = UserFunction(given)  # if it is refused, that matters more than its suffixes
    reading.expect(())
    return function


def _owner_of_predict(given: Any) -> Any:
    """A model's `predict` stands for the model, since it needs a state and masks to be right."""
    if isinstance(given, partial) and given.keywords == {"deterministic": True}:
        given = given.func
    owner = getattr(given, "__self__", None)
    return owner if _format_of(owner) == "baselines" and given.__name__ == "predict" else None


def _format_of(thing: Any) -> str | None:
    """The module that takes this object. A library that isn't imported yet can't have made it."""
    for path, name in CLASSES.items():
        module, _, kind = path.rpartition(".")
        if module in sys.modules and isinstance(thing, getattr(sys.modules[module], kind)):
            return name
    return None


def _format(name: str) -> Any:
    return import_module(f"match_tui.outside.{name}")
