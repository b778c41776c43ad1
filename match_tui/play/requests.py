"""What a viewer can ask of a game, and the connection that carries it.

They aren't called commands, since those are what agents send each other.
"""

from collections.abc import Callable
from contextlib import suppress
from threading import Event, Lock

from msgspec import Struct
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.play.controls import Controls, KeyTime
from match_tui.play.snapshot import Snapshot


class Request(Struct, frozen=True, tag=True):
    """The game answers each request with a snapshot."""


class Refresh(Request, frozen=True):
    """Asks for nothing but a snapshot with the person's prompt."""


class Submit(Request, frozen=True):
    """The move or the commands of the viewer's seat, for the step after the index `step`.

    A move has a `follow`, and replaces any earlier move. Without one, the earlier move stands.
    Commands replace the earlier ones; under `broadcast`, only those to the same teammates.
    """

    step: int
    move: Override
    key: KeyTime | None = None  # None if no key made it, as when the person follows a teammate


class GiveOrder(Request, frozen=True):
    """Replaces the person's standing order. With no name, the order is only withdrawn."""

    seat: int
    name: str | None
    key: KeyTime | None = None


class NewEpisode(Request, frozen=True):
    """In a shared game, it begins once every person has asked for it."""

    keep_bandits: bool


class Unblind(Request, frozen=True):
    """After a blind game's debrief, show all of it, with the true seats."""


class FindMark(Request, frozen=True):
    """Read a long trace far enough to know the nearest mark in a direction."""

    index: int
    direction: int


class WorkOutAlone(Request, frozen=True):
    """Start to estimate each agent's score with no commands."""


class FillSeats(Request, frozen=True):
    """Give each person's seat that no screen holds to its policy."""


# All that another process may send. The other requests are for the host, or a person alone.
Remote = Refresh | Submit | GiveOrder | NewEpisode | Unblind | FindMark | WorkOutAlone | FillSeats


class HandOver(Request, frozen=True):
    """Give a person's seat to its policy. The seat is the true one, in a blind game too."""

    seat: int


class Advance(Request, frozen=True):
    """Play a step that needs no person's move."""


class SetClock(Request, frozen=True):
    """Run a real-time game at this many steps a second, or pause it with None."""

    tick: float | None


class CheckMethod(Request, frozen=True):
    method: str


class SetControls(Request, frozen=True):
    """They hold from the next step on. A branch then no longer takes its original's turns."""

    controls: Controls


class WhatIf(Request, frozen=True):
    """A request that goes to another branch."""


class Fork(WhatIf, frozen=True):
    """Go to a new branch, which repeats this one up to `index`."""

    index: int
    name: str


class Overrule(WhatIf, frozen=True):
    """Go to a new branch, in which a listener chooses otherwise in the step at `index`."""

    index: int
    name: str
    seat: int
    override: Override


class Compare(WhatIf, frozen=True):
    """Go to a new branch, which begins the episode of `index` under another method."""

    index: int
    method: str


class Switch(WhatIf, frozen=True):
    branch: int


class ListMethods(Request, frozen=True):
    """Methods aren't known until asked for, since a recording needs no scenario to be viewed."""


class ToggleReveal(Request, frozen=True):
    """Show, or hide again, what the person's seat may not see."""


class Ended(UserError):
    """The host has quit, and nothing went wrong."""


class Connection:
    """A viewer's way to a game, in this process or through a socket.

    A snapshot replaces any that the viewer hasn't taken yet, so a slow viewer costs the game
    neither time nor memory. It misses nothing, since each snapshot leads to all earlier steps.
    """

    def __init__(self) -> None:
        self.notify: Callable[[], object] = lambda: None  # called, on any thread, after an update
        self.begun = Event()  # there has been an update
        self._latest: Snapshot | None = None
        self._ending: BaseException | None = None
        self._lock = Lock()

    def send(self, request: Request) -> None:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def cancel(self) -> None:
        """Give up a rerun that is under way."""

    def take(self) -> Snapshot | None:
        """The snapshot that is waiting. After the last one, this raises what ended the game."""
        with self._lock:
            latest, self._latest = self._latest, None
            if latest is None and self._ending is not None:
                raise self._ending
        return latest

    def receive(self, update: Snapshot | BaseException) -> None:
        with self._lock:
            if isinstance(update, BaseException):
                self._ending = self._ending or update
            elif (old := self._latest) and (old.answer or old.refusal):
                answer, refusal = old.answer or update.answer, old.refusal or update.refusal
                late = old.late or update.late
                self._latest = replace(update, answer=answer, refusal=refusal, late=late)
            else:
                self._latest = update
        self.begun.set()
        with suppress(RuntimeError):  # the viewer's event loop has ended
            self.notify()
