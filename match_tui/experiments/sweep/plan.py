"""All that a sweep is to play, as `sweep.json` holds it."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct

from match_tui.experiments.shards import shard_sizes
from match_tui.experiments.sweep.grid import ROLES, SEATS, Label
from match_tui.experiments.sweep.sources import Sources
from match_tui.formats import Format

FORMAT = Format("sweep", 1)

Key = Annotated[str, Meta(pattern=r"\A[0-9a-f]+\Z")]


class Cell(Struct, frozen=True):
    """One combination of options. Each of its seeds is a run, as `match-tui run` would play it."""

    number: int  # from 1
    key: Key  # a hash of the settings and sources, which names the folder of its shards
    labels: tuple[Label, ...]  # its value on each axis
    seeds: tuple[int, ...]
    settings: dict[str, Any]  # with seed 0
    sources: Sources  # the files that the settings name
    shard_size: int  # 0 if its scenario couldn't be built
    practises: bool = False  # whether its agents first play alone


class ShardId(Struct, frozen=True):
    """Which shard of a plan. Cells with equal settings share theirs."""

    key: str
    seed: int
    index: int
    trials: int


class Plan(Struct, frozen=True, kw_only=True):
    format: str = FORMAT.name
    version: int = FORMAT.version
    made_with: dict[str, str]  # versions that can't change a score
    sources: Sources  # packages that can, and the user's modules that cells share
    episodes: int  # trials a run
    shots: int
    axes: tuple[str, ...]
    cells: tuple[Cell, ...]

    def __post_init__(self) -> None:
        shapes = [(cell.number, len(cell.labels)) for cell in self.cells]
        if not shapes or shapes != [(n + 1, len(self.axes)) for n in range(len(shapes))]:
            raise ValueError("its cells don't fit its grid")

    @property
    def played_by(self) -> str:
        """The version of match-tui."""
        return self.sources.packages.get("match-tui", "")

    @property
    def crossed(self) -> tuple[str, ...]:
        """The two axes of cross-play, if it has them."""
        return next((pair for pair in (ROLES, SEATS) if set(pair) <= set(self.axes)), ())

    def name(self, cell: Cell) -> str:
        return describe(self.axes, cell.labels) or "all seeds"

    def shards(self, cell: Cell) -> Iterator[ShardId]:
        for seed in cell.seeds if cell.shard_size else ():
            for index, trials in enumerate(shard_sizes(cell.shard_size, self.episodes)):
                yield ShardId(cell.key, seed, index, trials)

    def groups(self, *axes: str) -> dict[str, list[Cell]]:
        """The cells that differ only on `axes`, by what they have in common."""
        others = [index for index, axis in enumerate(self.axes) if axis not in axes]
        names = [self.axes[index] for index in others]
        groups: dict[str, list[Cell]] = {}
        for cell in self.cells:
            shared = describe(names, [cell.labels[index] for index in others])
            groups.setdefault(shared, []).append(cell)
        return groups


def describe(axes: Sequence[str], labels: Sequence[Label]) -> str:
    return ", ".join(f"{axis} {label}" for axis, label in zip(axes, labels, strict=True))
