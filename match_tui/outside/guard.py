"""What surrounds every call of a user's code: error messages that name it, and seeds."""

import os
import random
import sys
import traceback
from annotationlib import Format
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from inspect import Parameter, isfunction, ismethod, signature
from itertools import islice
from threading import RLock
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from match_tui.core.errors import UserError
from match_tui.naming import NO_BOX2D, missing_package

_ONE_AT_A_TIME = RLock()  # the global streams are shared by all threads
_GLOBAL: Any = np.random  # NumPy's stubs lack its functions for swapping the stream
_STAND_IN = np.random.MT19937(0)
# A search visits this many objects at most, and takes longer lists and dicts for plain data.
MAX_VISITS, MAX_ITEMS = 2000, 16
# The search skips these libraries' code, which is large and uses only the global generators.
LIBRARIES = {*sys.stdlib_module_names, "numpy", "torch", "gymnasium", "match_tui"}


@contextmanager
def blamed(culprit: str) -> Iterator[None]:
    """Turn a failure into a `UserError` that begins with `culprit`.

    The user's traceback goes into the message, where it survives the trip back from a worker.
    """
    try:
        yield
    except UserError as error:
        raise UserError(f"{culprit}: {error}") from error.__cause__
    except (Exception, SystemExit) as error:  # a script's sys.exit(0) mustn't pass for success
        if getattr(error.__cause__, "name", None) == "Box2D":
            raise UserError(f"{culprit}: {NO_BOX2D}") from None
        if "pip install" in str(error):  # Gymnasium and PettingZoo name the extra that they lack
            raise UserError(f"{culprit}: {error}") from None
        if isinstance(error, ModuleNotFoundError):
            raise UserError(f"{culprit}: {missing_package(error)}") from None
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(
            ("match_tui.", "contextlib")
        ):
            frames = frames.tb_next
        theirs = "".join(traceback.format_exception(type(error), error, frames)) if frames else ""
        cause = str(error).partition("\n")[0]
        message = f"{culprit} raised {type(error).__name__}: {cause}\n{theirs}"
        raise UserError(message.rstrip()) from error


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global streams of Python, NumPy and torch, and put the caller's back afterwards.

    Code that draws from them then repeats, and code that reseeds them harms nobody.
    """
    torch = sys.modules.get("torch")
    with _ONE_AT_A_TIME:
        python, numpy = random.getstate(), _GLOBAL.get_bit_generator()
        state = torch and torch.get_rng_state()
        _GLOBAL.set_bit_generator(_STAND_IN)
        seed_globals(seed)
        try:
            yield
        finally:
            random.setstate(python)
            _GLOBAL.set_bit_generator(numpy)
            if torch:
                torch.set_rng_state(state)


def seed_globals(seed: int) -> None:
    random.seed(seed)
    _GLOBAL.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def _move_on() -> None:
    """Forked workers would otherwise all begin with the same state of NumPy's stream."""
    _STAND_IN.state = np.random.MT19937(_STAND_IN.random_raw()).state


if sys.platform != "win32":
    os.register_at_fork(after_in_parent=_move_on)


def global_generators() -> list[Any]:
    torch = [sys.modules["torch"].default_generator] if "torch" in sys.modules else []
    return [vars(random)["_inst"], _GLOBAL.get_bit_generator(), *torch]


def draw_seed(rng: np.random.Generator) -> int:
    """31 bits, which every simulator takes."""
    return int(rng.random() * 2**31)


def parameters(function: Any) -> Mapping[str, Parameter]:
    """Annotations aren't evaluated, as they may name what is imported only for type checking."""
    return signature(function, annotation_format=Format.STRING).parameters


def attributes(thing: Any) -> Iterable[Any]:
    """The values of an object's attributes, or the items of a short list, tuple or dict."""
    if isinstance(thing, list | tuple | dict):
        items = thing.values() if isinstance(thing, dict) else thing
        return items if len(thing) <= MAX_ITEMS else ()
    return () if isinstance(thing, type | ModuleType) else getattr(thing, "__dict__", {}).values()


def variables(thing: Any) -> Iterable[Any]:
    """An object's attributes, and the variables that its code uses."""
    if isinstance(thing, partial):
        return thing.func, thing.args, thing.keywords
    if ismethod(thing):
        return thing.__func__, thing.__self__
    if _is_library(thing if isfunction(thing) else type(thing)):
        return attributes(thing)
    if isfunction(thing):
        names = _names(thing.__code__)
        found = [thing.__globals__.get(name) for name in names]
        for cell in thing.__closure__ or ():
            with suppress(ValueError):  # the variable hasn't been set yet
                found.append(cell.cell_contents)
        holders = [vars(each) for each in found if isinstance(each, type | ModuleType)]
        return [*found, *(each.get(name) for each in holders for name in names), thing.__defaults__]
    shared = [
        each
        for base in type(thing).__mro__
        if not _is_library(base)
        for each in vars(base).values()
    ]
    return [*attributes(thing), *filter(isfunction, shared), *generators_among(shared)]


def _names(code: CodeType) -> list[str]:
    """The globals and attributes that some code names, also in its comprehensions."""
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _is_library(code: Any) -> bool:
    return str(code.__module__).partition(".")[0] in LIBRARIES


def reachable(root: Any, parts: Callable[[Any], Iterable[Any]] = attributes) -> list[Any]:
    """An object, its parts, their parts, and so on."""
    found, met = [root], {id(root)}
    for thing in islice(found, MAX_VISITS):
        for part in parts(thing):
            if id(part) not in met:
                met.add(id(part))
                found.append(part)
    return found


def generators_among(things: Iterable[Any]) -> list[Any]:
    torch = [sys.modules["torch"].Generator] if "torch" in sys.modules else []
    kinds = np.random.Generator, np.random.RandomState, random.Random, *torch
    return [thing for thing in things if isinstance(thing, kinds)]


def reseed(instance: Any, seed: int, parts: Callable[[Any], Iterable[Any]] = attributes) -> None:
    """Seed the generators in an instance, which would otherwise draw alike in every episode."""
    for number, generator in enumerate(generators_among(reachable(instance, parts))):
        own = int(np.random.SeedSequence([seed, number]).generate_state(1)[0])
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(own).state
        else:
            getattr(generator, "manual_seed", generator.seed)(own)
