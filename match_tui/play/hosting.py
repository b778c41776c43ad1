"""Offers a game on a Unix socket, so that other processes of this account can join it."""

import secrets
import socket
import time
from contextlib import closing, suppress
from queue import SimpleQueue
from threading import Event, Semaphore, Thread
from typing import IO, Self

from match_tui.core.errors import UserError
from match_tui.play import wire
from match_tui.play.owner import Owner
from match_tui.play.requests import Connection, Ended
from match_tui.play.session import Viewer
from match_tui.version import VERSION

MOST_VIEWERS = 100
REQUESTS_A_SECOND = 200  # from one viewer; any more wait in the socket
JOIN_SECONDS = 10  # for a new connection to say who it is
GOODBYE_SECONDS = 1


class Host:
    """Listens at `path` until it is closed, which also closes `owner`. It needs no screen.

    The owner's session must be made with `shared=True`. `kind` begins the game's name, which is
    `path.name`. A process joins with `match_tui.ui.screen.join_game(path, seat)`, or without a
    screen with `match_tui.play.wire.SocketConnection`.
    """

    def __init__(self, owner: Owner, kind: str = "game") -> None:
        word = kind[:12] if kind.isalnum() else "game"  # an environment's name may be a path
        self.owner, self.path = owner, wire.socket_folder() / f"{word}-{secrets.token_hex(3)}"
        self._listener, self._room = socket.socket(socket.AF_UNIX), Semaphore(MOST_VIEWERS)
        try:
            self._listener.bind(str(self.path))
        except OSError as error:
            self._listener.close()
            raise UserError(
                f"can't host a game at {self.path}: {error}. "
                "Set XDG_STATE_HOME to a local folder with a short path"
            ) from None
        owner.join_command = f"match-tui join {self.path.name}"
        self._listener.listen(MOST_VIEWERS)
        Thread(target=self._accept, name="host", daemon=True).start()

    def close(self) -> None:
        """Viewers are sent what they lack first, unless they take too long."""
        self.path.unlink(missing_ok=True)
        wire.hang_up(self._listener)
        self.owner.close()
        deadline = time.monotonic() + GOODBYE_SECONDS
        for _ in range(MOST_VIEWERS):
            self._room.acquire(timeout=max(deadline - time.monotonic(), 0))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _accept(self) -> None:
        with suppress(OSError):  # the listener has been closed
            while True:
                Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, link: socket.socket) -> None:
        """A connection that breaks, or sends anything but requests, is closed."""
        admitted = self._room.acquire(blocking=False)
        with suppress(OSError, ValueError, RecursionError), link.makefile("rb") as stream:
            link.settimeout(JOIN_SECONDS)
            join = wire.read(stream, wire.JOIN, wire.LONGEST_REQUEST)
            link.settimeout(None)
            if not admitted:
                wire.write(link, wire.Goodbye(f"the game already has {MOST_VIEWERS} viewers"))
            elif join.release != VERSION:
                wire.write(link, wire.Goodbye(f"the host runs match-tui {VERSION}; use the same"))
            else:
                viewer = Viewer("visitor" if join.visitor else "guest", join.seat, join.watch)
                with closing(self.owner.connect(viewer)) as connection:
                    _relay(connection, link, stream)
        wire.hang_up(link)
        if admitted:
            self._room.release()


def _relay(connection: Connection, link: socket.socket, stream: IO[bytes]) -> None:
    """Passes requests on, each once the one before has been answered, so that none pile up."""
    answered: SimpleQueue[bool] = SimpleQueue()  # False once the writer has hung up
    Thread(target=_write_updates, args=(connection, link, answered), daemon=True).start()
    while True:
        request = wire.read(stream, wire.REQUESTS, wire.LONGEST_REQUEST)
        allowed = time.monotonic() + 1 / REQUESTS_A_SECOND
        connection.send(request)
        if not answered.get():
            return
        time.sleep(max(allowed - time.monotonic(), 0))


def _write_updates(
    connection: Connection, link: socket.socket, answered: SimpleQueue[bool]
) -> None:
    """A viewer that reads nothing blocks only this thread."""
    updated, sent = Event(), None
    connection.notify = updated.set
    with suppress(OSError, ValueError):  # the viewer has gone, or the trace has been closed
        while True:
            updated.clear()
            try:
                snapshot = connection.take()
            except UserError as ending:
                wire.write(link, wire.Goodbye(str(ending), isinstance(ending, Ended)))
                break
            if snapshot is None:
                updated.wait()
                continue
            wire.write_snapshot(link, snapshot, sent)
            sent = snapshot
            if snapshot.answer:
                answered.put(True)
    wire.hang_up(link)
    answered.put(False)
