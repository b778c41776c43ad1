"""The folder in which RL Baselines3 Zoo keeps a run, or Hugging Face a copy of one."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from match_tui.core.errors import UserError


@dataclass(frozen=True)
class ZooRun:
    STATISTICS = "vec*normalize.pkl"

    folder: Path
    notes: Path  # the folder that holds config.yml, args.yml and any statistics

    @classmethod
    def at(cls, folder: Path) -> ZooRun | None:
        """The zoo keeps its notes one folder down, under the name of the environment."""
        if not folder.is_dir():
            return None
        for config in (folder / "config.yml", *sorted(folder.glob("*-v*/config.yml"))):
            if config.is_file() and config.with_name("args.yml").is_file():
                return cls(folder, config.parent)
        return None

    def files(self) -> list[Path]:
        return sorted([*self.folder.glob("*.zip"), *self.notes.glob(self.STATISTICS)])

    def checkpoint(self) -> Path:
        """The final one, which the zoo itself evaluates."""
        found = sorted(self.folder.glob("*.zip"))
        final = [path for path in found if re.search(r"-v\d+$", path.stem)] or found
        if len(final) != 1:
            names = ", ".join(path.name for path in final[:4])
            raise UserError(f"name one of its checkpoints: {names}" if final else "it has no .zip")
        return final[0]

    def statistics(self) -> Path | None:
        """None if the run's observations weren't normalised, and so it needs none."""
        found = next(self.notes.glob(self.STATISTICS), None)
        normalize = self._read("config").get("normalize")
        if not found and normalize and not re.search(r"norm_obs\W+False", str(normalize)):
            raise UserError(
                f"it was trained under VecNormalize, but {str(self.notes)!r} has no "
                "vecnormalize.pkl"
            )
        return found

    def environment(self) -> tuple[str, dict[str, Any]]:
        """The id and the arguments that it was trained with."""
        config, args = self._read("config"), self._read("args")
        for key in ("env_wrapper", "vec_env_wrapper", "frame_stack"):
            if config.get(key):
                raise UserError(
                    f"it was trained with {key} {config[key]}; name a function that makes that "
                    "environment, and give this folder as --policy"
                )
        return str(args.get("env")), dict(args.get("env_kwargs") or config.get("env_kwargs") or {})

    def _read(self, name: str) -> dict[str, Any]:
        import yaml

        # The zoo's files name Python types, which are read as plain data.
        loader: Any = type("Loader", (yaml.SafeLoader,), {})

        def plain(loader: Any, tag: str, node: Any) -> Any:
            if not isinstance(node, yaml.SequenceNode):
                return tag
            items = loader.construct_sequence(node, deep=True)
            return dict(*items) if tag.endswith("OrderedDict") else tuple(items)

        loader.add_multi_constructor("tag:yaml.org,2002:python/", plain)
        try:
            return dict(yaml.load((self.notes / f"{name}.yml").read_bytes(), loader))
        except yaml.YAMLError, TypeError, ValueError:
            raise UserError(f"its {name}.yml is damaged") from None


def zoo_run(spec: Any, folder: Path) -> ZooRun | None:
    return ZooRun.at(folder / Path(spec.strip()).expanduser()) if isinstance(spec, str) else None
