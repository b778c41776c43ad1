"""What results depend on beside their settings: the content of files, and versions."""

import site
import sys
import sysconfig
from collections.abc import Container, Iterable
from functools import cache
from importlib import metadata
from pathlib import Path

from msgspec import Struct

from match_tui.files import digest
from match_tui.version import VERSION


class Sources(Struct, frozen=True, omit_defaults=True):
    files: dict[str, str] = {}  # the SHA-256 of each path
    packages: dict[str, str] = {}  # the version of each

    def __or__(self, other: "Sources") -> "Sources":
        return Sources(self.files | other.files, self.packages | other.packages)

    def change(self) -> str | None:
        """The first way in which this machine differs now, if any."""
        for package, then in self.packages.items():
            if (now := version(package)) != then:
                return f"{package} is {now} here, not {then}"
        for path, then in self.files.items():
            if not Path(path).is_file():
                return f"{path} is missing"
            if digest(Path(path)) != then:
                return f"{path} has changed"
        return None


@cache
def version(package: str) -> str:
    try:
        # The metadata of an editable install is as old as the install.
        return VERSION if package == "match-tui" else metadata.version(package)
    except metadata.PackageNotFoundError:
        return "missing"


def sources_of(modules: Iterable[str], named: Container[str]) -> Sources:
    """The versions of the installed modules among these, and hashes of the user's own.

    A `named` file that no other one imports is left to the cells that name it, so that mending
    it doesn't outdate the rest.
    """
    roots = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    own, installed = {}, set()
    for name in sorted(modules):
        top, file = name.partition(".")[0], getattr(sys.modules[name], "__file__", None)
        if top == "match_tui" or not file or not (path := Path(file)).is_file():
            continue
        if any(map(path.is_relative_to, roots)):
            installed.add(top)
        else:
            own[path] = path.read_bytes()
    shared = (
        path
        for path in own
        if str(path) not in named
        or any(path.stem.encode() in code for other, code in own.items() if other != path)
    )
    providers = metadata.packages_distributions() if installed - sys.stdlib_module_names else {}
    packages = sorted(name for top in installed for name in providers.get(top, ()))
    return Sources(
        {str(path): digest(path) for path in shared}, {name: version(name) for name in packages}
    )
