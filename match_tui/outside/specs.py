"""How users spell a policy, a critic or an environment. Nothing here loads what they name."""

import re
from pathlib import Path
from typing import Any

from match_tui.naming import source_file

# A file, and then what its format leaves out: an activation, or a file of statistics.
FILE = re.compile(r"(?P<path>.+?\.(?P<kind>pt|pth|zip))(:(?P<extra>.+))?", re.IGNORECASE)


def is_instance(env: Any) -> bool:
    return hasattr(env, "step") and not isinstance(env, type)


def is_word(given: Any, word: str) -> bool:
    return isinstance(given, str) and given.strip().lower() == word


def label(given: Any) -> str:
    """A short name for the screen."""
    if not isinstance(given, str | Path):
        function = getattr(given, "function", given)
        return str(getattr(function, "__name__", type(function).__name__)).strip("<>")
    file = FILE.fullmatch(str(given))
    return Path(file["path"]).stem if file else str(given).rpartition(":")[2]


def files_in(given: Any, folder: Path) -> list[Path]:
    """The files that a spec names, among them a module that lies in `folder`."""
    parts = _located(str(given), folder) if isinstance(given, str | Path) else []
    return [part for part in parts if isinstance(part, Path)]


def anchored(spec: str, folder: Path) -> str:
    """The spec with those files spelled out, so that it holds in another folder."""
    return ":".join(map(str, _located(spec, folder)))


def _located(spec: str, folder: Path) -> list[str | Path]:
    """The parts of a spec, with a path for each that is a file."""

    def locate(part: str, path: Path | None = None) -> str | Path:
        path = path or folder.resolve() / Path(part).expanduser()
        return path if path.suffix and path.is_file() else part

    if file := FILE.fullmatch(spec.strip()):
        return [locate(part) for part in (file["path"], file["extra"]) if part]
    source, colon, name = spec.strip().rpartition(":")
    return [locate(source, source_file(source, folder)), name] if colon else [locate(name)]
