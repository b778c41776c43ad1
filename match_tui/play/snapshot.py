"""All that a viewer knows of a game. Nothing in it changes, or leads back to the game.

A field that has a default is left at it for a blind seat.
"""

from msgspec import Struct

from match_tui.play.controls import Controls
from match_tui.play.history import History
from match_tui.records import Numbers, Prompt, Stage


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
    stopped: str | None  # why recording stopped, if it did
    number: int = 0  # 0 for the original
    name: str = ""
    marks: bytes = b""  # a `Mark` or 0 for each step that has been looked through
    live: bool = True  # more steps can be played; not so in a recording
    scripted: bool = False  # its next turn is its original's


class Snapshot(Struct, frozen=True):
    stage: Stage
    broadcast: bool
    branch: BranchSnapshot
    prompt: Prompt | None  # for the human's next turn
    debrief: Debrief | None  # of the episode that the human has just ended
    refusal: str
    blind: bool = False
    seed: int | None = None
    other: BranchSnapshot | None = None  # to show beside it
    names: tuple[str, ...] = ()  # of all branches
    methods: tuple[str, ...] = ()
    alone: Numbers = ()  # each player's expected score with no commands, by true seat
    alone_episodes: int = 0  # that they are the mean of; 0 if they are exact
    alone_settled: bool = False
    practice: str = ""  # what the agents did, or will do, before the first step
    secrets: bool = False  # the human's seat may not see everything
    revealed: bool = False  # and is shown it all the same
    rerunning: tuple[int, int] | None = None  # steps done, and steps to do
    answer: bool = False  # the latest request has been dealt with
