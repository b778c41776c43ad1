"""One member's side of a round that a group plays together.

The first member's process hosts the game, and the others join through its socket. After any drop,
all leave the game and wait for each other, and the host resumes it from the traces.
"""

import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from match_tui.core.errors import UserError
from match_tui.files import replacing
from match_tui.play.game import Game
from match_tui.play.hosting import Host
from match_tui.play.owner import Owner
from match_tui.play.requests import Connection
from match_tui.play.session import Viewer
from match_tui.play.wire import SocketConnection, socket_folder
from match_tui.study.folder import Folder
from match_tui.study.lobby import group_of
from match_tui.study.participant import Ended, Participant, Played, Timing
from match_tui.study.round import RoundSession
from match_tui.study.schedule import Round

POLL = 0.25  # seconds between looks at the other participants' files


class JointRound:
    def __init__(self, folder: Folder, game: Game, me: Participant, round: Round) -> None:
        self.game, self.me, self.round, self.group = game, me, round, group_of(folder, me)
        self.partners = [each for each in self.group.members if each.folder != me.folder]
        self.deadline = 0.0  # after which `me` stops waiting for them
        self._ready = f"ready-{round.number}"  # the lock of a member who waits or plays
        self._lock, self._in_game = me.lock(self._ready), ExitStack()
        self._owner: Owner | None = None
        self._progress: object = None

    def connect(self, present: bool) -> Connection | None:
        """Call this until it gives a way into the game, or until `me` has another task."""
        if present != self._lock.is_locked:
            (self._lock.acquire if present else self._lock.release)()
        if self._owner and self._owner.thread.is_alive():  # it may still be saving a step
            return None
        for each in (*self.partners, self.me):
            each.refresh()
        if self.me.task != self.round:
            return None
        number = self.round.number
        if (progress := list(map(_progress_of, self.partners))) != self._progress:
            self._progress = progress
            self.deadline = time.monotonic() + self.me.plan.dropout_timeout
        if ends := [each.played[number] for each in self.partners if number in each.played]:
            self.me.record(Played(Timing.now(), number, ends[0]))  # the host was killed part-way
        elif self._has_lost_a_member() or time.monotonic() > self.deadline:
            self.give_up()
        elif present and self.all_are_ready():
            hosts = self.group.members[0].folder == self.me.folder
            connection = self._host() if hosts else self._join()
            return connection and self._in_game.enter_context(closing(connection))
        return None

    def all_are_ready(self) -> bool:
        return all(each.holds(self._ready) for each in self.partners)

    def give_up(self) -> None:
        self.me.record(Ended(Timing.now(), "partner_left"))

    def close(self) -> None:
        """Leave the game. If this member hosts it, that ends it, and any error of it is raised."""
        self._in_game.close()
        self._lock.release()
        if self._owner and (failure := self._owner.failure):
            self._owner = None
            raise failure

    @property
    def _address(self) -> Path:
        """The file that names the host's socket."""
        return self.group.members[0].folder / f".game-{self.round.number}"

    def _has_lost_a_member(self) -> bool:
        return sum(not each.ending for each in self.partners) < self.group.size - 1

    def _host(self) -> Connection:
        players = [Participant(self.me.plan, each.folder) for each in self.group.members]
        self._owner = Owner(lambda: RoundSession(self.game, players, self.round))
        host = self._in_game.enter_context(Host(self._owner, "study"))
        with replacing(self._address) as draft:
            draft.write_text(host.path.name)
        return self._owner.connect(Viewer("visitor", self.me.seat_in(self.round)))

    def _join(self) -> Connection | None:
        folder = socket_folder()
        with suppress(FileNotFoundError, UserError):  # the host hasn't begun yet
            path = folder / self._address.read_text()
            return SocketConnection(path, self.me.seat_in(self.round), visitor=True)
        return None


def _progress_of(partner: Participant) -> object:
    """It changes with each page, answer and step, so that a slow partner is waited for."""
    trace = partner.trace(partner.task) if isinstance(partner.task, Round) else None
    return partner.task, trace and trace.exists() and trace.stat().st_size
