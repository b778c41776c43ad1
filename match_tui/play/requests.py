"""What a viewer can ask of a game. Each is about the branch in view, and an `index` is in it.

They aren't called commands, since those are what agents send each other.
"""

from msgspec import Struct

from match_tui.core.override import Override
from match_tui.play.controls import Controls, KeyTime
from match_tui.records import Action


class Request(Struct, frozen=True):
    """As it is, it asks for nothing but a snapshot with the human's prompt."""


class Advance(Request, frozen=True):
    """Play a step. A human who has a move to make must give one, with its `follow`."""

    move: Override = Override()
    moved: KeyTime | None = None  # None if no key made the move, as when a tick came first
    commanded: KeyTime | None = None


class GiveOrder(Request, frozen=True):
    """In place of any standing order. With no name, that is only withdrawn."""

    seat: int
    name: str | None
    commanded: KeyTime | None = None


class CheckAction(Request, frozen=True):
    """Refused unless this is one of the seat's actions."""

    seat: int
    action: Action


class CheckMethod(Request, frozen=True):
    method: str


class NewEpisode(Request, frozen=True):
    keep_bandits: bool


class SetControls(Request, frozen=True):
    """From the next step on. A branch then no longer takes its original's turns."""

    controls: Controls


class Fork(Request, frozen=True):
    """Go to a new branch, which repeats this one up to `index`."""

    index: int
    name: str


class Overrule(Request, frozen=True):
    """Go to a new branch, in which a listener chooses otherwise in the step at `index`."""

    index: int
    name: str
    seat: int
    override: Override


class Compare(Request, frozen=True):
    """Go to a new branch, which begins the episode of `index` under another method."""

    index: int
    method: str


class Switch(Request, frozen=True):
    branch: int


class ListMethods(Request, frozen=True):
    """They aren't known until asked for, since a recording needs no scenario to be viewed."""


class FindMark(Request, frozen=True):
    """Read a long trace far enough to know the nearest mark in a direction."""

    index: int
    direction: int


class WorkOutAlone(Request, frozen=True):
    """Start on each agent's score with no commands."""


class ToggleReveal(Request, frozen=True):
    """Show, or hide again, what the human's seat may not see."""


class Unblind(Request, frozen=True):
    """After a blind game's debrief, show all of it, with the true seats."""
