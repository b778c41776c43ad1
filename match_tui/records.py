"""What a step leaves behind. The screen draws these and nothing else, and traces store them.

Seats count from 0 here, and from 1 wherever a person sees them. Tuples over arms have one item
for each seat.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from match_tui.core.override import Override
from match_tui.scenes import Scene

HUGE = 1e300  # stands for infinity, which JSON lacks

DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"

Action = Any  # a plain value: a number, text, or nested tuples of them
Numbers = tuple[float, ...]
Hierarchy = tuple[tuple[int, ...], ...]  # tiers of seats, the most trusted first
# A string for each row of a map. Each cell holds a seat as a base-36 digit, or a space for none.
SeatMap = tuple[str, ...]
# For a method that a person changes to, if the game's settings don't state the steps of practice.
PracticeSteps = Annotated[int, Meta(ge=0)] | None


def seat_map(seats: Any, tiles: tuple[str, ...]) -> SeatMap:
    """From a seat for each cell, row by row. Nobody acts in a wall or at an exit."""
    digits = iter(seats.tolist())
    return tuple(
        "".join(
            " " if tile in "#E" else DIGITS[seat] for tile, seat in zip(row, digits, strict=False)
        )
        for row in tiles
    )


class Move(Struct, frozen=True, omit_defaults=True):
    """An action with a name. Its `key` is an arrow, "space" or a character; "." marks the no-op."""

    label: str
    action: Action
    key: str | None = None


class Seat(Struct, frozen=True, omit_defaults=True):
    """Who sits in a seat, and what a person could do there."""

    name: str
    moves: tuple[Move, ...] = ()  # every discrete action, or handy continuous ones
    bounds: tuple[Numbers, Numbers] | None = None  # lowest and highest continuous action
    adviser: bool = False  # only commands, and has no score

    def __post_init__(self) -> None:
        force_setattr(self, "moves", tuple(self.moves))  # seats are hashed, and a list can't be


class Rules(Struct, frozen=True):
    """What a person needs to know to play, in a sentence or two each. A blind seat sees it too."""

    goal: str
    symbols: str
    scoring: str


class Stage(Struct, frozen=True, omit_defaults=True):
    """What never changes in a game."""

    scenario: str
    seats: tuple[Seat, ...]
    tiles: tuple[str, ...] = ()  # the map behind a `Tiles` scene
    delayed: bool = False  # commands arrive one step after they are sent
    notes: tuple[str, ...] = ()  # things a viewer should know, such as seats that can't talk
    rules: Rules | None = None
    orders: tuple[str, ...] = ()  # the standing orders that a human can give
    regions: SeatMap = ()  # which agent knows each cell, in a team of specialists


class Command(Struct, frozen=True):
    speaker: int
    listener: int
    action: Action
    # A command is "pending" while it is in the post, or its listener has yet to answer.
    fate: Literal["followed", "ignored", "illegal", "pending"]


class Bandit(Struct, frozen=True, omit_defaults=True):
    """One bandit after a step. `prior`, `draws` and `rewards` are empty if it took no part."""

    chance: Numbers  # that each arm would be chosen if all were on offer
    estimate: Numbers  # the sampler's own, on the scale of its draws
    spread: Numbers  # the estimate's uncertainty
    prior: Numbers = ()
    draws: tuple[float | None, ...] = ()  # None for an arm that wasn't on offer
    rewards: tuple[float | None, ...] = ()  # None for an arm that wasn't credited
    # If the estimate is a posterior: what it is made of, by name, leaving out what is all zero.
    parts: dict[str, Numbers] = {}


class AgentStep(Struct, frozen=True, omit_defaults=True):
    """One seat's step. `own`, `action` and `followed` are None if it didn't act."""

    playing: bool  # whether it acts in the next step
    score: float
    incoming: Bandit
    outgoing: Bandit
    trust: Numbers  # that each voice is better, by a posterior; else that it would be followed
    own: Action = None
    action: Action = None
    followed: int | None = None  # its own seat if it followed nobody
    reward: float = 0.0
    # The parts of its judgement, in order; a tuple has one number for each arm.
    terms: dict[str, float | Numbers] = {}
    plan: str = ""  # what its method is doing and why, in words, if the method can say
    # These two are empty under a method whose trust doesn't depend on the situation.
    trust_here: Numbers = ()  # `trust` in the present situation
    trust_map: SeatMap = ()  # on a grid: whom it has learned to follow in each cell


class Turn(Struct, frozen=True, omit_defaults=True):
    """All that a person put into a step."""

    overrides: dict[int, Override] = {}
    humans: tuple[int, ...] = ()  # the seats that a person holds
    method: str | None = None  # change to this method, with new bandits, before listeners choose
    practice_steps: PracticeSteps = None


class Opening(Struct, frozen=True, omit_defaults=True):
    """How an episode begins. With the settings and the turns, it gives the episode again."""

    episode: int = 0  # from 0; in an experiment, the shot
    method: str | None = None  # in place of the settings' method
    beliefs: list[Any] | None = None  # the bandits kept from the episode before
    # An experiment's episode is one column of a shard, which ran `batch` of them side by side.
    shard: int = 0
    batch: int = 1
    column: int = 0
    rerun_shots: bool = False  # get the bandits by playing the shard's earlier shots again
    humans: tuple[int, ...] = ()  # the seats that a person holds at the start
    driven: tuple[int, ...] = ()  # the seats whose policies a user's own loop replaces
    # After `reset(seed=...)` in the library: that seed, and the episodes that have begun since.
    reseeded: tuple[int, int] | None = None
    practice_steps: PracticeSteps = None


class Step(Struct, frozen=True, omit_defaults=True, dict=True):
    """The game after `step` steps of an episode. Step 0 is the opening position."""

    episode: int  # from 0
    step: int
    method: str
    scene: Scene
    agents: tuple[AgentStep, ...]
    hierarchy: Hierarchy
    commands: tuple[Command, ...] = ()  # those answered in this step, then any still in the post
    turn: Turn = Turn()
    done: bool = False
    digest: str = ""  # of the observations, in an outside environment
    opening: Opening | None = None  # on step 0


class Prompt(Struct, frozen=True):
    """What a person in a seat needs to know before the next step."""

    inbox: tuple[Command, ...]
    reachable: tuple[int, ...]  # the teammates it may command
    suggestion: Action  # what the seat's own policy would do; None if it isn't playing
    legal: tuple[Action, ...]  # which of the seat's `moves` it may make now
    text_seats: tuple[int, ...] = ()  # the seats whose actions are text
