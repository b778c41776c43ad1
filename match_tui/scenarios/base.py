"""What every scenario provides: settings that a user can give, and what they build."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct

from match_tui.core.adaptive.returns import Practice
from match_tui.core.agent import Agent
from match_tui.core.arrays import Floats
from match_tui.core.mind import Mind
from match_tui.core.sampler import Sampler
from match_tui.core.world import World
from match_tui.outside.member import files_in
from match_tui.records import Action, Command, Stage
from match_tui.scenarios.critics import Recipe
from match_tui.scenes import Scene

MAX_SEATS = 64
MAX_STEPS = 10_000_000
MAX_SHOTS = 1000


def option(
    help: str,
    metavar: str,
    *,
    file: bool = False,
    path: bool = False,
    inert: bool = False,
    names: Sequence[str] = (),
    **limits: Any,
) -> Meta:
    """Describe a setting once, for the command line, TOML files and the library.

    A `file` setting is given as a path and holds the file's text, so that a trace is complete.
    In place of a path it may take one of `names`, and then holds that.
    A `path` setting may name a file, as in `critic.npz` or `mine.py:name`; the path is made
    absolute, so that it holds in any folder.
    An `inert` setting never names code or a file, so its value may be taken from a trace.
    """
    extra = {"metavar": metavar, "file": file, "path": path, "inert": inert, "names": tuple(names)}
    return Meta(description=help, extra=extra, **limits)


@dataclass(frozen=True)
class Strengths:
    """The paper's Thompson constants for one world (equation 1)."""

    prior: float = 1.0
    listener_experience: float = 0.1
    speaker_experience: float = 0.1


@dataclass
class PlayedBefore:
    """What `practice.py` has found out about a scenario. Workers and forks get it with that."""

    affordable_steps: int | None = None  # of practice on this machine, once they are measured
    practices: dict[tuple[Any, ...], Practice | None] = field(default_factory=dict)
    leaders: dict[tuple[Any, ...], int | None] = field(default_factory=dict)  # the oracle's


@dataclass(frozen=True)
class Scenario:
    """A world and its seats."""

    world: World[Any]
    agents: Sequence[Agent]
    stage: Stage
    scene: Callable[[Any], Scene]  # draws one episode's state, which has no episode axis
    strengths: Strengths = Strengths()
    # A seat's incoming and outgoing samplers if it knew everything about its team.
    oracle: Callable[[int], tuple[Sampler[Any], Sampler[Any]]] | None = None
    # Each player's expected score with no commands, where that needs no simulation.
    alone: Callable[[], Sequence[float]] | None = None
    # The exact value to its listener of carrying out a command in a scene, where that is known.
    worth: Callable[[Any, Command], float] | None = None
    # A seat's next action under one of the stage's `orders`, in one episode's state; None if done.
    order: Callable[[str, Any, int], Action] = lambda name, state, seat: None
    # Whether a person may make a move, given one episode's state and the seat.
    allows: Callable[[Any, int, Action], bool] = lambda state, seat, action: True
    # A person's move for a seat, in the form that the seat's policy would give it.
    plain: Callable[[int, Action], Action] = lambda seat, action: action
    # A hash of one episode's observations, where the scene can't show that a rerun diverged.
    digest: Callable[[Any], str] = lambda state: ""
    # Refuses the last state of a batch whose episodes affected each other.
    check_batch: Callable[[Any], None] = lambda state: None
    methods: Mapping[str, Callable[[Any], Mind]] = field(default_factory=dict)  # a user's own
    critic: str = "default"  # the `--critic` that its agents carry; any other replaces theirs
    recipe: Recipe | None = None  # how `train` makes its critics
    lent: bool = False  # there is one instance of the world, so nobody can practise in it
    registered: bool = True  # False if the environment was given as code, and not by its id
    played_before: PlayedBefore = field(default_factory=PlayedBefore)
    cell_situations: Floats | None = None  # on a map: each cell's `Situation`, [size, cells]
    shard_size: int = 8192  # episodes that run side by side; results depend on it


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="scenario"):
    """The options of every scenario. Each adds its own in a subclass tagged with its name."""

    summary: ClassVar[str]  # one line for --help
    roles: ClassVar[tuple[str, str]] = "listener", "speaker"  # the axes of cross-play in a sweep

    seed: Annotated[int, option("Seed of all randomness.", "N", ge=0)] = 0
    method: Annotated[
        str,
        option(
            "How agents choose whom to command and obey: adaptive, thompson, none and others. "
            "To give each seat its own, write thompson/none/ucb.",
            "NAME",
            inert=True,
        ),
    ] = "adaptive"
    add_method: Annotated[
        tuple[str, ...],
        option("Import a method of your own, for --method NAME.", "FILE.py:NAME", path=True),
    ] = ()
    prior_strength: (
        Annotated[float, option("Weight of the prior in the paper's methods.", "P", ge=0, le=1e9)]
        | None
    ) = None
    experience_strength: (
        Annotated[float, option("Weight of rewards in the paper's methods.", "E", ge=0, le=1e9)]
        | None
    ) = None
    broadcast: Annotated[bool, option("Let a speaker command every teammate in each step.", "")] = (
        False
    )
    no_commands: Annotated[bool, option("Let nobody, agent or person, send a command.", "")] = False
    reward_scale: Annotated[
        float, option("Multiply rewards, critics and scores by K.", "K", ge=1e-9, le=1e9)
    ] = 1.0
    max_steps: (
        Annotated[int, option("Truncate an episode after N steps.", "N", ge=1, le=MAX_STEPS)] | None
    ) = None
    critic: Annotated[
        str,
        option(
            "default, none, a file from `train`, or your own module:function.", "NAME", path=True
        ),
    ] = "default"
    no_practice: Annotated[
        bool, option("Skip the practice in which each agent first plays alone.", "")
    ] = False
    practice_steps: (
        Annotated[
            int,
            option(
                "Steps that each agent practises alone. By default 20,000, or as many as take ten "
                "seconds, and none in an environment that is given as code.",
                "N",
                ge=0,
                le=1_000_000,
            ),
        ]
        | None
    ) = None
    trust_human: Annotated[
        float, option("How far agents favour a person; 0.5 is not at all.", "P", gt=0, lt=1)
    ] = 0.8

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def runs_code(self) -> bool:
        """Whether these settings name code. Stored ones that do are never used unasked."""
        return bool(self.add_method)

    @classmethod
    def option_for(cls, entrants: Sequence[object]) -> str | None:
        """The option that seats the entrants of cross-play, unless each role is an option."""
        return None

    def specs(self) -> list[tuple[Any, Path]]:
        """Each value that may name code or a file, with the folder in which to look for it."""
        return [(spec, Path()) for spec in (self.critic, *self.add_method)]

    def files(self) -> list[Path]:
        """The files that these settings name but don't hold."""
        return [*dict.fromkeys(file for each in self.specs() for file in files_in(*each))]

    def build(self) -> Scenario:
        raise NotImplementedError
