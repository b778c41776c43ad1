"""All that a viewer knows of a game. Nothing in it changes, or leads back to the game."""

from bisect import bisect_left
from collections.abc import Callable
from typing import overload

from msgspec import Struct

from match_tui.core.override import Override
from match_tui.play.controls import SILENT, Controls, Order
from match_tui.records import Numbers, Opening, Prompt, Stage, Step
from match_tui.scenes import Scene


class History:
    """The first `length` steps of a branch, which never change. They are read when needed."""

    def __init__(self, read: Callable[[int], Step], length: int) -> None:
        self.read, self.length = read, length

    def __eq__(self, other: object) -> bool:
        return isinstance(other, History) and (self.read, self.length) == (other.read, other.length)

    def __len__(self) -> int:
        return self.length

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        chosen = range(self.length)[index]
        return self.read(chosen) if isinstance(chosen, int) else list(map(self.read, chosen))

    def before(self, index: int) -> Step:
        """The step before this one in its episode. An opening stands for its own."""
        step = self[index]
        return self[index - 1] if step.step else step

    def opening(self, index: int) -> Opening:
        """How the episode of this step began."""
        return self[index - self[index].step].opening or Opening()

    def extent(self, index: int) -> range:
        """The indices of the episode that holds this one."""
        step = self[index]
        return range(index - step.step, self._first_from(step.episode + 1))

    def find(self, episode: int, step: int) -> int | None:
        """The index of a step, or of the last one before it in its episode."""
        start = self._first_from(episode)
        if start == self.length or self[start].episode != episode:
            return None
        return min(start + step, self.extent(start)[-1])

    def _first_from(self, episode: int) -> int:
        last = self[-1]
        if last.episode <= episode:
            return self.length - (last.step + 1) * (last.episode == episode)
        return bisect_left(self, episode, key=lambda step: step.episode)


class Alone(Struct, frozen=True):
    """The expected scores with no commands."""

    scores: Numbers = ()  # by true seat, for each that isn't an adviser
    episodes: int = 0  # that they are the mean of; 0 if they are exact
    settled: bool = False


class Advice(Struct, frozen=True):
    """What came of one seat's commands to another in an episode."""

    sent: int = 0
    followed: int = 0
    changed: int = 0  # of those followed, that differed from the listener's own move
    # Only where the world knows what each move is worth:
    best: int | None = None  # of those sent, that were a best move
    better: int = 0  # of those followed, than the listener's own move
    worse: int = 0


class Teammate(Struct, frozen=True):
    seat: int
    number: int  # that the human knew it by
    name: str
    score: float | None  # None for an adviser
    to_human: Advice
    from_human: Advice
    # The mean score of the human's seat if it obeys this teammate at every step, once it is known.
    always_obeyed: float | None = None


class Scores(Struct, frozen=True):
    seat: float  # the score of the human's seat
    team: float


class Debrief(Struct, frozen=True):
    """What a human is told after an episode. Its simulated figures come in one by one."""

    seed: int
    method: str
    name: str  # of the policy whose seat the human took
    teammates: tuple[Teammate, ...]
    moves: int
    moves_by_policy: int  # of those, that the human left to the seat's policy
    played: Scores
    by_bandit: Scores | None = None  # the same opening with no human
    by_oracle: Scores | None = None
    episodes: int = 0  # that each `always_obeyed` is the mean of, at least
    settled: bool = False


class BranchSnapshot(Struct, frozen=True):
    steps: History
    controls: Controls
    human: int | None  # the viewer's seat
    stopped: str | None  # why recording stopped, if it did
    number: int = 0  # 0 for the original
    name: str = ""
    marks: bytes = b""  # a `Mark` or 0 for each step that has been looked through
    live: bool = True  # more steps can be played; not so in a recording
    scripted: bool = False  # its next turn is its original's
    growing: bool | None = None  # for a trace that is followed: whether its job still runs


class Company(Struct, frozen=True):
    """The other people of a shared game. For a blind seat, None stands in for each number."""

    awaited: tuple[int | None, ...]  # those whose move, or wish for a new episode, is missing
    unjoined: tuple[int | None, ...]  # those who have yet to join
    dropped: tuple[int | None, ...]
    join: str = ""  # the command that joins the game; a visitor isn't told
    seats: tuple[int, ...] = ()  # for the host only: the true seats that it can hand over

    @property
    def missing(self) -> tuple[int | None, ...]:
        return self.unjoined + self.dropped


class Snapshot(Struct, frozen=True, tag=True, omit_defaults=True):
    stage: Stage
    broadcast: bool
    branch: BranchSnapshot
    prompt: Prompt | None = None  # for the person's next turn
    move: Override = SILENT  # what the person has put into that turn; no `follow` until they move
    order: Order | None = None
    debrief: Debrief | None = None  # of the episode that the person has just ended
    company: Company | None = None  # None if the viewer has the game to itself
    tick: float | None = None  # steps a second, in a real-time game
    ticking: bool = False  # its clock is running
    steps_left: int = 0  # until the episode is cut off; 0 if that is unknown
    no_commands: bool = False  # the command channel is closed
    blind: bool = False
    sight: Scene | None = None  # replaces a picture that a blind seat may not see
    alone: Alone = Alone()

    # A blind seat gets the defaults of these.
    branching: bool = False  # the viewer may start what-ifs, and change seats and methods
    seed: int | None = None
    other: BranchSnapshot | None = None  # to show beside it
    names: tuple[str, ...] = ()  # of all branches
    methods: tuple[str, ...] = ()
    practice: str = ""  # what the agents did, or will do, before the first step
    secrets: bool = False  # the person's seat may not see everything
    revealed: bool = False  # and is shown it all the same
    progress: str = ""  # of long work that is under way, such as a rerun

    answer: bool = False  # the viewer's latest request has been dealt with
    refusal: str = ""
    late: bool = False  # that request was a move for a past step, and was dropped
