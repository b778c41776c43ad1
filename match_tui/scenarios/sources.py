"""Finds the user's own modules that some code imports, without running it."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

INSTALLED = {"site-packages", "dist-packages"}
NOT_OWN = {"match_tui", "__main__", *sys.stdlib_module_names}
ENTRY_POINT = re.compile(r"([\w.]+):[\w.]+")  # as `gymnasium.register` takes


def with_imports(files: Iterable[Path]) -> list[Path]:
    """These files, and the modules that they import at any depth, even inside a function."""
    found = [*dict.fromkeys(files)]
    for file in found:
        for level, name in _imports(file.read_bytes()) if file.suffix == ".py" else ():
            package = file.joinpath(*[".."] * level).resolve()
            imported = _along(package, name.split(".")) if level else own_files(name)
            found += sorted(set(imported).difference(found))
    return found


def own_files(module: str) -> Iterator[Path]:
    """The files of a module and of its packages, unless they are installed or are match-tui's."""
    top, *rest = module.split(".")
    with suppress(ImportError, ValueError):  # `find_spec` raises for a module that has no spec
        if top in NOT_OWN or not (spec := find_spec(top)):
            return
        files = [Path(spec.origin)] if spec.origin and spec.has_location else []
        for folder in spec.submodule_search_locations or ():
            files += _along(Path(folder), rest)
        yield from (file.resolve() for file in files if INSTALLED.isdisjoint(file.parts))


def _along(package: Path, parts: Sequence[str]) -> Iterator[Path]:
    for part in filter(None, parts):
        package /= part
        yield from filter(Path.is_file, (package / "__init__.py", package.with_suffix(".py")))


@lru_cache(maxsize=1024)  # every cell of a sweep asks again
def _imports(source: bytes) -> list[tuple[int, str]]:
    """Each name in the source that may be a module's, after its number of leading dots."""
    names = []
    with suppress(SyntaxError, ValueError):  # importing the file will report that
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Import():
                    names += [(0, each.name) for each in node.names]
                case ast.ImportFrom():
                    names += [(node.level, f"{node.module or ''}.{e.name}") for e in node.names]
                case ast.Constant(str(text)) if entry := ENTRY_POINT.fullmatch(text):
                    names.append((0, entry[1]))
                case ast.Call(args=[ast.Constant(str(text))]):
                    if ast.unparse(node.func).endswith(("import_module", "__import__")):
                        names.append((0, text))
    return names
