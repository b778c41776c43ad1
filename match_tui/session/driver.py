"""Plays a session on a thread of its own, so that neither it nor the screen waits for the other."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread

from match_tui.game.alone import scores_alone
from match_tui.session.game import Refused
from match_tui.session.session import MARKS_AT_ONCE, Session, refusing
from match_tui.traces import TraceError

Job = Callable[[], object]


class _Closed(BaseException):
    """Unwinds a job whose session has ended."""


class Driver:
    """Only the holder of `held()` touches the session. Slow calls let go of it while they run.

    `changed` is called on any thread, and must return at once. It is told whether a person is
    waiting to see the change.
    """

    def __init__(self, session: Session, speed: float, changed: Callable[[bool], None]) -> None:
        self.session, self.speed, self.changed = session, speed, changed
        self.failure: BaseException | None = None
        self.alone: tuple[float, ...] | None = None  # empty if it can't be known
        self._jobs: deque[Job] = deque()
        self._lock, self._turnstile, self._wake = Lock(), Lock(), Event()
        self._closed = False
        self._last_tick = -math.inf
        # Daemons, since a world that hangs must not keep the program from ending.
        self._player = Thread(target=self._guard, args=[self._play], daemon=True)
        self._solver = Thread(target=self._guard, args=[self._solve_alone], daemon=True)
        session.aside = self._aside

    @property
    def idle(self) -> bool:
        """Whether every job has been done."""
        return not self._jobs

    def start(self) -> None:
        self._player.start()

    def close(self) -> None:
        """After this, the session isn't touched again."""
        with self.held():
            self._closed = True
        self._wake.set()

    def submit(self, job: Job) -> None:
        """Do a job after those before it."""
        self._jobs.append(job)
        self._wake.set()

    def glance(self, job: Job) -> None:
        """Do a job that plays no step: at once, even during a slow step, unless others wait."""
        if self._jobs:
            self.submit(job)
            return
        with self.held():
            self._attempt(job)
        self._wake.set()
        self.changed(True)

    @contextmanager
    def held(self) -> Iterator[None]:
        self._acquire()
        try:
            yield
        finally:
            self._lock.release()

    def _acquire(self) -> None:
        # Locks aren't fair. The turnstile keeps a busy thread from going ahead of a waiting one.
        with self._turnstile:
            self._lock.acquire()

    @contextmanager
    def _aside(self) -> Iterator[None]:
        self._lock.release()
        if self.session.rerunning:
            self.changed(False)
        try:
            yield
        finally:
            self._acquire()
        if self._closed:
            raise _Closed

    def _guard(self, work: Job) -> None:
        try:
            with suppress(_Closed):
                work()
        except BaseException as error:
            self.failure = error
            self.changed(True)

    def _play(self) -> None:
        while True:
            self._wake.clear()
            with self.held():
                if self._closed:
                    return
                rest = self._work()
            if rest > 0:
                self._wake.wait(None if rest == math.inf else rest)

    def _work(self) -> float:
        """Do the most urgent thing, and return the seconds until there will be another."""
        session = self.session
        if session.step.done and self._solver.ident is None:
            self._solver.start()
        if self._jobs:
            self._attempt(self._jobs[0])
            session.ask()
            self._jobs.popleft()
            self.changed(True)
            return 0
        if (session.prompt is None and session.ask()) or self._attempt(session.catch_up):
            self.changed(False)
            return 0
        rest = math.inf
        if session.run is not None:
            period = 0 if session.run.hurried else 1 / self.speed
            now = time.monotonic()
            if (rest := self._last_tick + period - now) <= 0:
                # Keep the beat, but don't make up for a pause.
                self._last_tick = now + rest if -rest < period else now
                self._attempt(session.tick)
                self.changed(session.run is None)
                return 0
        if session.line.mark(MARKS_AT_ONCE):
            if len(session.line.marks) > session.line.last:
                self.changed(False)
            return 0
        return rest

    def _attempt(self, job: Job) -> object:
        try:
            return job()
        except (Refused, TraceError) as error:
            text = str(error).removesuffix(".")
            self.session.notice, self.session.run = f"{text[:1].upper()}{text[1:]}.", None
            return None

    def _solve_alone(self) -> None:
        game = self.session.game
        try:
            with refusing():
                self.alone = scores_alone(game.settings, game.scenario)
        except Refused:
            self.alone = ()
        self.changed(False)
