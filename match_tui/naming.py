"""Imports what a user names. This runs their code, so only what they typed may come here."""

import sys
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from match_tui.core.errors import UserError

# Modules that pip knows by another name, or that come with an extra.
PACKAGES = {
    "Box2D": '"gymnasium[box2d]"',
    "cv2": "opencv-python",
    "pygame": "pygame-ce",
    "sklearn": "scikit-learn",
    "torch": '"match-tui[torch]"',
    "yaml": "pyyaml",
}


def import_named(name: str, folder: Path = Path()) -> Any:
    """The object that `module:Name` or `path/file.py:Name` names. `Name` may be dotted."""
    source, _, path = name.strip().rpartition(":")
    if not source or not path:
        raise UserError(f"{name!r} should be module:name or file.py:name")
    found: Any = import_source(source, folder)
    for part in path.split("."):
        if not hasattr(found, part):
            near = get_close_matches(part, dir(found), n=1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            raise UserError(f"{source} has no {path!r}{hint}")
        found = getattr(found, part)
    return found


def import_source(source: str, folder: Path = Path()) -> ModuleType:
    """A Python file, or a module that is installed or lies in `folder`."""
    if not source.endswith(".py"):
        return _import(source, folder)
    file = (folder / Path(source).expanduser()).resolve()
    if not file.is_file():
        raise UserError(f"there is no file {source!r}")
    module = _import(file.stem, file.parent)
    if Path(module.__file__ or "").resolve() != file:
        raise UserError(f"{source!r} has the name of another module, {file.stem}; rename it")
    return module


def missing_package(error: ModuleNotFoundError) -> UserError:
    module = (error.name or "").partition(".")[0]
    if module != error.name and module in sys.modules:
        return UserError(f"{module} has no module {error.name!r}")
    package = PACKAGES.get(module, module.replace("_", "-"))
    return UserError(f"no module named {module!r}; if it is a package: pip install {package}")


def _import(module: str, folder: Path) -> ModuleType:
    if not all(part.isidentifier() for part in module.replace("-", "_").split(".")):
        raise UserError(f"{module!r} isn't a module's name or a .py file")
    # The folder stays on the path, for the module's own late imports and for joblib's workers.
    # It comes last, so that a user's `random.py` can't stand in for a module that we import.
    if (place := str(folder.resolve())) not in sys.path:
        sys.path.append(place)
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise missing_package(error) from None
