"""The two things that surround every call of a user's code: blame, and seeds."""

import random
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from threading import RLock
from types import ModuleType
from typing import Any

import numpy as np

from match_tui.core.errors import UserError
from match_tui.naming import missing_package

_ONE_AT_A_TIME = RLock()  # the global streams are shared by all threads
_GLOBAL: Any = np.random  # NumPy's stubs lack its functions for swapping the stream
_STAND_IN = np.random.MT19937(0)
# A search for generators looks at so many objects, and takes longer lists and dicts for data.
MAX_VISITS, MAX_ITEMS = 2000, 16
_LEAVES = int, float, str, np.ndarray, np.generic, type(None), type, ModuleType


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
        random.seed(seed)
        _GLOBAL.set_bit_generator(_STAND_IN)
        _GLOBAL.seed(seed)
        if torch:
            state = torch.get_rng_state()
            torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(python)
            _GLOBAL.set_bit_generator(numpy)
            if torch:
                torch.set_rng_state(state)


def draw_seed(rng: np.random.Generator) -> int:
    """31 bits, which every simulator takes."""
    return int(rng.random() * 2**31)


def is_generator(thing: Any) -> bool:
    torch = [sys.modules["torch"].Generator] if "torch" in sys.modules else []
    return isinstance(thing, (np.random.Generator, np.random.RandomState, random.Random, *torch))


def generators_in(env: Any) -> list[Any]:
    """The random generators among an environment's attributes, their attributes, and so on."""
    found, queue, met = [], [env], {id(env)}
    for thing in islice(queue, MAX_VISITS):
        if is_generator(thing):
            found.append(thing)
            continue
        if isinstance(thing, list | tuple | dict):
            parts = thing if len(thing) <= MAX_ITEMS else ()
        else:
            parts = getattr(thing, "__dict__", ())
        for part in parts.values() if isinstance(parts, dict) else parts:
            if not (isinstance(part, _LEAVES) or id(part) in met):
                met.add(id(part))
                queue.append(part)
    return found


def reseed(env: Any, seed: int) -> None:
    """A generator that a constructor seeds would give every new instance the same episode."""
    for number, generator in enumerate(generators_in(env)):
        seed_generator(generator, int(np.random.SeedSequence([seed, number]).generate_state(1)[0]))


def seed_generator(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        getattr(generator, "manual_seed", generator.seed)(seed)
