"""From what a user calls an environment to the function that makes its instances."""

import pkgutil
import re
import reprlib
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import find_highest_version, get_env_id, parse_env_id

from match_tui.core.errors import UserError
from match_tui.naming import import_named, import_source
from match_tui.outside.guard import blamed
from match_tui.outside.member import is_instance
from match_tui.outside.zoo import zoo_run

Maker = Callable[..., Any]
MAX_ENVS = 1_000_000  # of a vector environment


@dataclass(frozen=True)
class Lent:
    """A maker that always gives one instance, which plays one batch at a time and stays open."""

    env: Any

    def __call__(self) -> Any:
        return self.env

    def __reduce__(self) -> Any:
        raise UserError("the environment has just one instance")


def find_maker(env: Any, args: Mapping[str, Any], folder: Path, also: Iterable[str] = ()) -> Maker:
    """`env` is `[module:]id`, `module:factory`, a run of the zoo, a factory or an instance.

    `also` holds other names to suggest for an id that is unknown.
    """
    if is_instance(env):
        return Lent(env)
    if run := zoo_run(env, folder):
        trained, own = run.environment()
        env, args = _successor(trained), {**own, **args}
    count = args.get("num_envs", 1)
    if not (isinstance(count, Integral) and 1 <= int(count) <= MAX_ENVS):
        raise UserError(f"num_envs must be a whole number from 1 to {MAX_ENVS:,}, not {count!r}")
    factory = env
    if isinstance(env, str):
        factory = _find_factory(env.strip(), folder, also, "num_envs" in args)
    factory = getattr(factory, "parallel_env", factory)  # a module in PettingZoo's style
    if not callable(factory) or is_instance(factory):
        raise UserError(
            f"{reprlib.repr(env)} isn't an environment's id, or a function that makes one"
        )
    return partial(factory, **args)


def is_registered(maker: Maker) -> bool:
    """Whether the user named the environment by its id, rather than gave code that makes it."""
    pettingzoo_make = getattr(sys.modules.get("pettingzoo"), "make", gymnasium.make)
    return getattr(maker, "func", None) in (gymnasium.make, gymnasium.make_vec, pettingzoo_make)


def _successor(id: str) -> str:
    """An id that Gymnasium has retired stands for its latest version."""
    namespace, name, _ = parse_env_id(id)
    latest = get_env_id(namespace, name, find_highest_version(namespace, name))
    return latest if id not in gymnasium.registry and latest in gymnasium.registry else id


def _find_factory(name: str, folder: Path, also: Iterable[str], vectorised: bool) -> Any:
    source, _, id = name.rpartition(":")
    module = None
    if source:
        with blamed(f"importing {source}"):
            module = import_source(source, folder)
    if id in gymnasium.registry:
        # Gymnasium's checker misjudges teams, and we check each step ourselves. We never step an
        # instance before its reset, so that wrapper would only cost time.
        spec = replace(gymnasium.registry[id], disable_env_checker=True, order_enforce=False)
        return partial(gymnasium.make_vec if vectorised else gymnasium.make, spec)
    if module and hasattr(module, id.partition(".")[0]):
        return import_named(name, folder)

    import pettingzoo
    from pettingzoo.env_registry.exceptions import PettingZooRegistryError

    for kind in ("parallel", "aec"):
        with suppress(PettingZooRegistryError):
            return partial(pettingzoo.make, kind, pettingzoo.spec(kind, id))
    known = [*gymnasium.registry, *pettingzoo.aec_registry, *pettingzoo.parallel_registry]
    known += [name for name in dir(module) if not name.startswith("_")] if module else also
    raise UserError(f"unknown scenario or environment {name!r}{_hint(source, id, known)}")


def _hint(source: str, id: str, known: Iterable[str]) -> str:
    """Near matches, in any letter case and with or without their namespace."""
    spellings = defaultdict(list)
    for name in dict.fromkeys(known):
        for form in {name.lower(), name.lower().split("/")[-1]}:
            spellings[form].append(name)
    forms = get_close_matches(id.lower(), spellings, n=4)
    near = list(dict.fromkeys(name for form in forms for name in spellings[form]))[:4]
    prefix = f"{source}:" if source else ""
    hint = f"; did you mean {' or '.join(prefix + name for name in near)}?" if near else "."
    if source:
        return hint
    if id.endswith(".py"):
        return f"; say what in that file you mean: {id}:NAME"
    # Packages tend to begin their ids with their own name. Looking for one imports nothing.
    like_id = re.compile(re.escape(re.split("[-/_]", id.lower())[0]) + r"(\d*|_py)")
    packages = filter(like_id.fullmatch, (module.name for module in pkgutil.iter_modules()))
    example = next((f"{package}:{id}" for package in packages), "mpe2:mpe/simple_spread-v4")
    return f"{hint} If a package registers it, name that first: {example}"
