"""What a user says about one seat. Nothing heavy is imported to describe it."""

import re
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from match_tui.naming import source_file
from match_tui.outside.zoo import ZooRun


class Member(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One seat of a team. Each function may be given itself, or by name as `module:callable`.

    A function that has a parameter called `rng` gets a seeded `numpy.random.Generator`.

    Attributes:
        policy: `policy(observation)` gives an action. A parameter called `mask` gets the action
            mask, or None. A class is made anew for each episode and each seat that it plays or
            advises. Also "random", a torch module, a Stable-Baselines3 model, or a file of any
            kind that `--policy` takes; these may bring their own critic.
        name: What the screen calls the seat.
        critic: `critic(observation)` gives V, and `critic(observation, action)` Q. Also a class,
            a network or a checkpoint, a file from `match-tui train`, or "none".
        discount: The discount that `critic` was fitted with.
        reward_scale: What rewards were multiplied by when `critic` was fitted.
        command: `command(own_observation, their_observation)` gives an action for a teammate.
            Parameters called `listener` and `mask` get that teammate's name and mask. Without it,
            the policy stands in the place of teammates that have the same spaces.
        command_prior: `prior(observation)` gives a weight for each seat, for whom to command.
        follow_prior: The same, for whom to follow.
        sample: Whether a network or a checkpoint draws its actions, rather than take the best.
        keep_to_mask: Whether a checkpoint that was trained without masks keeps to them anyway.
        actions: Names for its actions: `{"load": 5}`, or `{"load": {"action": 5, "key": "space"}}`.
    """

    policy: Any = "random"
    name: str = ""
    critic: Any = None
    discount: Annotated[float, Meta(ge=0, le=1)] = 0.99
    reward_scale: Annotated[float, Meta(gt=0, le=1e12)] = 1.0
    command: Any = None
    command_prior: Any = None
    follow_prior: Any = None
    sample: bool = False
    keep_to_mask: bool = False
    actions: dict[str, Any] | None = None


# A file, and then what its format leaves out: activations, or a file of statistics.
FILE = re.compile(
    r"(?P<path>.+?\.(pt|pth|pt2|cleanrl_model|onnx|zip))(\s*:(?P<extras>.+))?", re.IGNORECASE
)


def is_instance(env: Any) -> bool:
    return hasattr(env, "step") and not isinstance(getattr(env, "__wrapped__", env), type)


def is_word(given: Any, word: str) -> bool:
    return isinstance(given, str) and given.strip().lower() == word


def label(given: Any) -> str:
    """A short name for the screen."""
    if not isinstance(given, str | Path):
        function = getattr(given, "function", None) or getattr(given, "func", given)
        return str(getattr(function, "__name__", type(function).__name__)).strip("<>")
    if file := split_file(str(given), Path()):
        path = file[0]
        # The zoo names a run and its checkpoint after the environment, under the algorithm.
        run = path if path.is_dir() else path.parent
        named = re.fullmatch(r"(.+-v\d+)_\d+", run.name)
        return run.parent.name if named and path.stem in (run.stem, named[1]) else path.stem
    return str(given).rpartition(":")[2]


def split_file(spec: str, folder: Path) -> tuple[Path, list[str]] | None:
    """The file or the zoo's folder that a spec names, and what follows it, with full paths."""
    if file := FILE.fullmatch(spec.strip()):
        name, extras = file["path"], file["extras"] or ""
    else:
        name, extras, _ = spec.strip().partition(":unchecked")
    path = folder.resolve() / Path(name).expanduser()
    if not file and not (name and ZooRun.at(path)):
        return None
    words = [word.strip() for word in re.split(r":(?!\\)", extras) if word.strip()]
    files = {word: folder.resolve() / Path(word).expanduser() for word in words}
    return path, [str(files[w]) if "." in w or files[w].is_file() else w for w in words]


def files_in(given: Any, folder: Path) -> list[Path]:
    """The files that a spec stands for, among them a module that lies in `folder`."""
    parts = _located(str(given), folder) if isinstance(given, str | Path) else []
    files = []
    for path in (part for part in parts if isinstance(part, Path)):
        if run := ZooRun.at(path):
            files += run.files()
        elif path.suffix == ".zip" and (run := ZooRun.at(path.parent)):
            files += [path, *run.notes.glob(run.STATISTICS)]
        else:  # an ONNX file may keep its weights beside it
            files += filter(Path.is_file, (path, path.with_name(f"{path.name}.data")))
    return files


def anchored(spec: str, folder: Path) -> str:
    """The spec with those files spelled out, so that it holds in another folder."""
    return ":".join(map(str, _located(spec, folder)))


def _located(spec: str, folder: Path) -> list[str | Path]:
    """The parts of a spec, with a path for each that is a file or a run's folder."""

    def locate(part: str, path: Path | None = None) -> str | Path:
        path = path or folder.resolve() / Path(part).expanduser()
        return path if path.suffix and path.is_file() else part

    if file := split_file(spec, folder):
        return [file[0], *map(locate, file[1])] if file[0].exists() else [spec.strip()]
    source, colon, name = spec.strip().rpartition(":")
    return [locate(source, source_file(source, folder)), name] if colon else [locate(name)]
