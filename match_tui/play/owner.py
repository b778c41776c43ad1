"""The thread that owns a game: requests go in, and snapshots come out, both in order."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event, Thread

from msgspec.structs import replace

from match_tui.play.game import Refused
from match_tui.play.requests import Request
from match_tui.play.session import Session
from match_tui.play.snapshot import Snapshot
from match_tui.play.visibility import take_snapshot
from match_tui.traces import TraceError

# Background work waits this long after a request, so as not to hold up its frame, and rests
# between pieces, so that other threads get the interpreter.
QUIET_SECONDS, REST_SECONDS = 0.1, 0.0001


class Owner:
    """`begin` makes the session, which no other thread ever holds."""

    def __init__(self, begin: Callable[[], Session]) -> None:
        # An error of the world or a policy comes last, in place of a snapshot.
        self.updates: SimpleQueue[Snapshot | BaseException] = SimpleQueue()
        self.notify: Callable[[], object] = lambda: None  # called on this thread after each update
        self.begun = Event()  # there has been an update
        self._requests: SimpleQueue[Request | None] = SimpleQueue()
        self._cancelled, self._closed = Event(), Event()
        # A daemon, since a world that hangs must not keep the program from ending.
        Thread(target=self._run, args=(begin,), name="game", daemon=True).start()

    def send(self, request: Request) -> None:
        self._cancelled.clear()
        self._requests.put(request)

    def cancel(self) -> None:
        """Give up a rerun that is under way."""
        self._cancelled.set()

    def close(self) -> None:
        self._closed.set()
        self.cancel()
        self._requests.put(None)

    def _run(self, begin: Callable[[], Session]) -> None:
        try:
            self._session = session = begin()
            self._publish(take_snapshot(session))
            wait: float | None = None
            while not self._closed.is_set():
                try:
                    request = self._requests.get(timeout=wait)
                except Empty:
                    wait = REST_SECONDS if session.has_work() else None
                    self._attempt(session.work, answer=False)
                else:
                    wait = QUIET_SECONDS
                    if request is not None:
                        self._attempt(partial(session.apply, request, self._rerunning), answer=True)
        except BaseException as error:
            self._publish(error)

    def _attempt(self, work: Callable[[], bool | None], answer: bool) -> None:
        try:
            news, refusal = work(), ""
        except (Refused, TraceError) as error:
            news, refusal = True, str(error)
        if news or answer:
            self._publish(replace(take_snapshot(self._session, refusal), answer=answer))

    def _rerunning(self, done: int, steps: int) -> None:
        if self._cancelled.is_set():
            raise Refused("the rerun was cancelled")
        self._publish(replace(take_snapshot(self._session), rerunning=(done, steps)))

    def _publish(self, update: Snapshot | BaseException) -> None:
        self.updates.put(update)
        self.begun.set()
        with suppress(RuntimeError):  # the viewer's event loop has ended
            self.notify()
