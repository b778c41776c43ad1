"""Imports what a user names. This runs their code, so only what they typed may come here."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from match_tui.core.errors import UserError

# The package to install for each module. Other names aren't guessed: they could be a stranger's.
PACKAGES = {
    "ale_py": "ale-py",
    "cogrid": "cogrid",
    "cv2": "opencv-python",
    "gymnasium_robotics": "gymnasium-robotics",
    "highway_env": "highway-env",
    "jax": "jax",
    "lbforaging": "lbforaging",
    "magent2": "magent2",
    "minigrid": "minigrid",
    "mpe2": "mpe2",
    "mujoco": "mujoco",
    "onnxruntime": "onnxruntime",
    "pygame": "pygame-ce",
    "rware": "rware",
    "sb3_contrib": "sb3-contrib",
    "shimmy": "shimmy",
    "sklearn": "scikit-learn",
    "stable_baselines3": "stable-baselines3",
    "supersuit": "supersuit",
    "torch": "torch",
    "vmas": "vmas",
    "yaml": "pyyaml",
}
# Gymnasium's own advice fails, since pip's isolated build hides the SWIG that pip has installed.
NO_BOX2D = (
    "Box2D isn't installed, and has no wheel for this Python. With a C++ compiler installed and "
    "your virtual environment activated, build it with\n"
    "  pip install setuptools swig && pip install --no-build-isolation box2d-py"
)


def import_named(name: str, folder: Path = Path()) -> Any:
    """The object that `module:Name` or `path/file.py:Name` names. `Name` may be dotted."""
    source, _, path = name.strip().rpartition(":")
    if not source or not path:
        raise UserError(f"{name!r} should be module:name or file.py:name")
    found: Any = import_source(source, folder)
    for part in path.split("."):
        if not hasattr(found, part):
            raise UserError(f"{source} has no {path!r}{suggestion(part, dir(found))}")
        found = getattr(found, part)
    return found


def import_source(source: str, folder: Path = Path()) -> ModuleType:
    """A Python file, with or without its suffix, or else a module or package."""
    file = source_file(source, folder).resolve()
    if not file.is_file():
        if source.endswith(".py"):
            raise UserError(f"there is no file {source!r}")
        return _import(source, folder)
    module = _import(file.stem, file.parent)
    if Path(module.__file__ or "").resolve() != file:
        raise UserError(f"{source!r} has the name of another module, {file.stem}; rename it")
    return module


def source_file(source: str, folder: Path) -> Path:
    """Where `agents` or `agents.py` would lie."""
    return folder.resolve() / Path(source.removesuffix(".py") + ".py").expanduser()


def missing_package(error: ModuleNotFoundError, folder: Path = Path()) -> UserError:
    module = (error.name or "").partition(".")[0]
    if module != error.name and module in sys.modules:
        return UserError(f"{module} has no module {error.name!r}")
    if module == "Box2D":
        return UserError(NO_BOX2D)
    if module in PACKAGES:
        return UserError(f"no module named {module!r}: pip install {PACKAGES[module]}")
    known = [*(file.stem for file in folder.glob("*.py")), *PACKAGES]
    hint = suggestion(module, set(known) - {module})
    hint = hint or "; `pip install` its package, or check its name"
    return UserError(f"no module named {module!r}{hint}")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name. It is empty if no known name is much like it."""
    near = get_close_matches(name, known, n=1, cutoff=0.75)
    return f"; did you mean {near[0]!r}?" if near else ""


def look_in(*folders: Path) -> None:
    """Add folders to the import path, where they stay for late imports and for worker processes.

    They come last, so that a user's `random.py` can't stand in for a module that we import.
    """
    for folder in folders:
        if (place := str(folder.resolve())) not in sys.path:
            sys.path.append(place)


def _import(module: str, folder: Path) -> ModuleType:
    if not all(part.isidentifier() for part in module.replace("-", "_").split(".")):
        raise UserError(f"{module!r} isn't a module's name or a .py file")
    look_in(folder)
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise missing_package(error, folder) from None
