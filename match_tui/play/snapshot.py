"""All that a viewer knows of a game. Nothing in it changes, or leads back to the game."""

from msgspec import Struct

from match_tui.play.controls import Controls
from match_tui.play.history import History
from match_tui.records import Numbers, Prompt, Stage


class BranchSnapshot(Struct, frozen=True):
    number: int  # 0 for the original
    name: str
    steps: History
    marks: bytes  # a `Mark` or 0 for each step that has been looked through
    controls: Controls
    live: bool  # more steps can be played; not so in a recording
    scripted: bool  # its next turn is its original's
    stopped: str | None  # why recording stopped, if it did


class Snapshot(Struct, frozen=True):
    stage: Stage
    seed: int
    broadcast: bool
    branch: BranchSnapshot
    other: BranchSnapshot | None  # to show beside it
    names: tuple[str, ...]  # of all branches
    prompt: Prompt | None  # for the human's next turn
    methods: tuple[str, ...]
    alone: Numbers  # each player's expected score with no commands
    alone_episodes: int  # that they are the mean of; 0 if they are exact
    alone_settled: bool
    secrets: bool  # the human's seat may not see everything
    revealed: bool  # and is shown it all the same
    rerunning: tuple[int, int] | None = None  # steps done, and steps to do
    answer: bool = False  # the latest request has been dealt with
    refusal: str = ""
