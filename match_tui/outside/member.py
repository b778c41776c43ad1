"""What a user says about a seat, and how that is spelled. Nothing here loads what it names."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from match_tui.core.errors import UserError
from match_tui.naming import source_file
from match_tui.outside.zoo import ZooRun

SUFFIXES = ".zip", ".onnx", ".pt2", ".pt", ".pth", ".th", ".cleanrl_model"
FILE = re.compile(rf"(.+?(?:{'|'.join(map(re.escape, SUFFIXES))}))(?:\s*:(.+))?", re.IGNORECASE)
CODE = re.compile(r"(.+?\.py|[^:]+):([^:]+)(?::(.+))?")
COLON = re.compile(r":(?!\\)")  # but not the one after a drive letter
PAIR = re.compile(r"(\w+)\s*=\s*(.*)")


class Member(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One seat of a team. Each function may be given itself, or by name as `module:callable`.

    A function that has a parameter called `rng` gets a seeded `numpy.random.Generator`.

    Attributes:
        policy: `policy(observation)` gives an action. A parameter called `mask` gets the action
            mask, or None. A class is instantiated, and an object is copied, for each episode and
            each seat that it plays or advises; an object with `reset()` is reused instead. Also
            "random", a torch module, a Stable-Baselines3 model, or a file of any kind that
            `--policy` takes; these may bring their own critic.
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
        read_as: How to read a network or a checkpoint, in the words that may follow its name on
            the command line, such as "unit" or "output=mean:native".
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
    read_as: str = ""


@dataclass(frozen=True)
class Batched:
    """Marks a function that takes many observations at once, and returns a result for each.

    Each argument is stacked along a new first axis, inside any dicts and tuples.
    """

    function: Callable[..., Any]

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.function(*arguments, **named)


class Reading:
    """What the user declared about a model: words such as `unit`, and names such as `output=mean`.

    They follow the model's name, or stand in `Member.read_as`.
    """

    def __init__(self, given: Any, read_as: str, folder: Path) -> None:
        self.spec = str(given).strip() if isinstance(given, str | Path) else ""
        self.read_as = read_as
        declared = [*split_spec(self.spec, folder)[1], *_declarations(read_as, folder)]
        self.files = [each for each in declared if isinstance(each, Path)]
        texts = [each for each in declared if isinstance(each, str)]
        self.names = {pair[1].lower(): pair[2] for pair in map(PAIR.fullmatch, texts) if pair}
        self.words = [text.lower() for text in texts if not PAIR.fullmatch(text)]

    def expect(self, known: Collection[str]) -> None:
        """Refuse any declaration but these: words, keys such as "output=", and "FILE"."""
        declared = [*self.words, *(f"{key}=" for key in self.names)]
        declared += [] if "FILE" in known else [file.name for file in self.files]
        if unknown := [each for each in declared if each not in known]:
            takes = f"it takes {', '.join(known)}" if known else "only networks and checkpoints do"
            raise UserError(f"it takes no {unknown[0]!r}; {takes}")

    def line(self, *words: str) -> str:
        """What the user would write to declare these words as well."""
        if self.spec:
            return ":".join([self.spec, *words])
        return f'Member(..., read_as="{":".join(filter(None, [self.read_as, *words]))}")'


def is_instance(env: Any) -> bool:
    return hasattr(env, "step") and not isinstance(getattr(env, "__wrapped__", env), type)


def is_word(given: Any, word: str) -> bool:
    return isinstance(given, str) and given.strip().lower() == word


def label(given: Any) -> str:
    """A short name for the screen."""
    if not isinstance(given, str | Path):
        function = getattr(given, "function", None) or getattr(given, "func", given)
        return str(getattr(function, "__name__", type(function).__name__)).strip("<>")
    path = split_spec(str(given), Path())[0]
    if isinstance(path, str):
        return path.rpartition(":")[2]
    # The zoo names a run and its checkpoint after the environment, under the algorithm.
    run = path if path.is_dir() else path.parent
    named = re.fullmatch(r"(.+-v\d+)_\d+", run.name)
    return run.parent.name if named and path.stem in (run.stem, named[1]) else path.stem


def split_spec(spec: str, folder: Path) -> tuple[Path | str, list[Path | str]]:
    """What a spec names, and the declarations after it. Only files and zoo folders become paths."""
    spec = spec.strip()
    file = FILE.fullmatch(spec)
    name, *declared = file.groups("") if file else COLON.split(spec, maxsplit=1)
    path = folder.resolve() / Path(name).expanduser()
    if file or (name and ZooRun.at(path)):
        return path, _declarations("".join(declared), folder)
    if code := CODE.fullmatch(spec):
        return f"{code[1]}:{code[2]}", _declarations(code[3] or "", folder)
    return spec, []


def _declarations(text: str, folder: Path) -> list[Path | str]:
    words = [word.strip() for word in COLON.split(text) if word.strip()]
    paths = (folder.resolve() / Path(word).expanduser() for word in words)
    return [
        path if path.is_file() or ("." in word and not PAIR.fullmatch(word)) else word
        for word, path in zip(words, paths, strict=True)
    ]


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
    """The spec with full paths for its files, so that it holds in another folder."""
    return ":".join(map(str, _located(spec, folder)))


def _located(spec: str, folder: Path) -> list[Path | str]:
    """The parts of a spec, with a path for each that is a file or a run's folder."""
    named, declared = split_spec(spec, folder)
    if isinstance(named, Path):
        return [named, *declared] if named.exists() else [spec.strip()]
    source, _, name = named.rpartition(":")
    path = source_file(source, folder) if source else folder.resolve() / Path(name).expanduser()
    if not (path.suffix and path.is_file()):
        return [named, *declared]
    return [path, name, *declared] if source else [path]
