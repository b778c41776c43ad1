"""The thread that owns a game: requests go in, and each viewer's snapshots come out, in order."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread

from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.play.game import Refused
from match_tui.play.requests import Connection, Ended, Request
from match_tui.play.session import HOST, Late, Session, Viewer
from match_tui.play.snapshot import Snapshot
from match_tui.play.visibility import take_snapshot
from match_tui.progress import Advance
from match_tui.traces import TraceError

PROGRESS_SECONDS = 0.2
# Background work waits this long after a request, so as not to hold up its frame, and rests
# between pieces, so that other threads get the interpreter.
QUIET_SECONDS, REST_SECONDS = 0.1, 0.0001

Task = Callable[[Session], object]


class Owner:
    """`begin` makes the session, which no other thread ever holds.

    An error of the world or a policy ends the game, and is kept as `failure`. Only the host's
    connection raises it; other viewers are told that the game has ended.
    """

    def __init__(self, begin: Callable[[], Session]) -> None:
        self.failure: BaseException | None = None
        self.join_command = ""
        self.cancelled = Event()  # the rerun that is under way
        self._tasks: SimpleQueue[tuple[Task, _Local | None]] = SimpleQueue()
        self._connections: list[_Local] = []
        self._closed, self._lock = False, Lock()
        # A daemon, since a world that hangs must not keep the program from ending.
        self.thread = Thread(target=self._run, args=(begin,), name="game", daemon=True)
        self.thread.start()

    def connect(self, viewer: Viewer = HOST) -> Connection:
        """The game ends when its host's connection is closed."""
        connection = _Local(self, viewer)
        with self._lock:
            self._connections = [*self._connections, connection]
        self.do(partial(self._admit, connection))
        if self._closed:
            self.close()
        return connection

    def do(self, task: Task, asker: _Local | None = None) -> None:
        """Run a task on the game's thread, and then send each viewer what has changed."""
        self._tasks.put((task, asker))

    def close(self) -> None:
        self._closed = True
        self.cancelled.set()
        self.do(lambda session: None)
        neutral = (UserError if self.failure else Ended)("the game has ended")
        for connection in self._connections:
            failure = self.failure if connection.viewer.role == "host" else None
            connection.receive(failure or neutral)

    def disconnect(self, connection: _Local, reason: str, session: Session) -> None:
        with self._lock:
            self._connections = [each for each in self._connections if each is not connection]
        connection.admitted = False
        connection.receive(UserError(reason))
        session.leave(connection.viewer)

    def _run(self, begin: Callable[[], Session]) -> None:
        try:
            session, rest = begin(), QUIET_SECONDS
            session.game.progress = partial(self._reporting, session)
            session.game.cancelled = self.cancelled
            while not self._closed:
                wait = rest if session.has_work() else max(session.due - time.monotonic(), 0)
                try:
                    task, asker = self._tasks.get(timeout=None if wait == math.inf else wait)
                except Empty:
                    rest = REST_SECONDS
                    if session.has_work():
                        self._attempt(session, lambda session: session.work(), None)
                else:
                    rest = QUIET_SECONDS
                    self._attempt(session, task, asker)
                if session.due <= time.monotonic() and not self._closed:
                    rest = QUIET_SECONDS
                    self._attempt(session, lambda session: session.play_tick(), None)
        except BaseException as error:
            self.failure = None if self._closed else error  # closing takes the trace away
            self.close()

    @contextmanager
    def _reporting(self, session: Session, label: str, total: int) -> Iterator[Advance]:
        """Tell those who may know it how far practice or a rerun has come, a few times a second."""
        done, told = 0, -math.inf

        def advance(steps: int) -> None:
            nonlocal done, told
            done += steps
            if time.monotonic() > told + PROGRESS_SECONDS:
                told, note = time.monotonic(), f"{label}: {min(done / (total or 1), 1):.0%}"
                for connection in [each for each in self._connections if each.admitted]:
                    if not (snapshot := take_snapshot(session, connection.viewer)).blind:
                        connection.sent = replace(snapshot, progress=note)
                        connection.receive(connection.sent)

        advance(0)
        yield advance

    def _attempt(self, session: Session, task: Task, asker: _Local | None) -> None:
        """A task that returns False has changed nothing. A refusal goes to whoever asked."""
        refusal: UserError | None = None
        try:
            if task(session) is False:
                return
        except (Refused, TraceError) as error:
            refusal = error
        for connection in [each for each in self._connections if each.admitted]:
            viewer, asked = connection.viewer, connection is asker
            holder = session.seated.get(viewer.seat, viewer) if viewer.seat is not None else viewer
            if holder is not viewer:
                who = "another screen" if holder else "its policy"
                self.disconnect(connection, f"your seat has gone to {who}", session)
                continue
            told = str(refusal) if refusal and (asked or not session.shared) else ""
            snapshot = take_snapshot(session, viewer, told, self.join_command)
            # Even an unchanged snapshot would tell a blind seat that someone has pressed a key.
            if asked or told or snapshot != connection.sent:
                late = asked and isinstance(refusal, Late)
                connection.sent = replace(snapshot, refusal="")
                connection.receive(replace(snapshot, answer=asked, late=late))

    def _admit(self, connection: _Local, session: Session) -> None:
        try:
            if session.shared:
                session.admit(connection.viewer)
            connection.admitted = True
        except Refused as refusal:
            self.disconnect(connection, str(refusal), session)


class _Local(Connection):
    def __init__(self, owner: Owner, viewer: Viewer) -> None:
        super().__init__()
        self.owner, self.viewer, self.admitted = owner, viewer, False
        self.sent: Snapshot | None = None

    def send(self, request: Request) -> None:
        def apply(session: Session) -> None:
            if self.admitted:
                session.apply(request, self.viewer)

        self.owner.cancelled.clear()
        self.owner.do(apply, self)

    def cancel(self) -> None:
        self.owner.cancelled.set()

    def close(self) -> None:
        if self.viewer.role == "host":
            self.owner.close()
        else:
            self.owner.do(partial(self.owner.disconnect, self, "the connection is closed"))
