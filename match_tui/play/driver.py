"""Plays a session on a thread of its own, so that neither it nor the screen waits for the other."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import TIMEOUT_MAX, Event, Lock, Thread
from typing import TypeVar

from match_tui.play.game import Refused
from match_tui.play.session import MARKS_AT_ONCE, Session
from match_tui.traces import TraceError

T = TypeVar("T")
Job = Callable[[], object]

SLOW = 0.25  # seconds, after which a person wants to be told that a job is under way
BREATH = 0.002  # seconds of work without a break, at most
LULL = 0.1  # seconds after a job, before chores go on


class _Closed(BaseException):
    """Unwinds a job whose session has ended."""


class Driver:
    """Only the holder of `held()` touches the session. Slow calls let go of it while they run.

    `changed` is called on any thread, and must return at once. It is told whether a person is
    waiting to see the change.
    """

    def __init__(self, session: Session, changed: Callable[[bool], None]) -> None:
        self.session, self.changed = session, changed
        self.failure: BaseException | None = None  # of the world or a policy; it ends the thread
        self._jobs: deque[tuple[Job, float]] = deque()
        self._lock, self._turnstile, self._wake = Lock(), Lock(), Event()
        self._closed = False
        self._last_tick = self._last_job = -math.inf
        session.aside = self._aside

    @property
    def idle(self) -> bool:
        """Whether every job has been done."""
        return not self._jobs

    @property
    def busy(self) -> bool:
        return any(time.monotonic() - since > SLOW for _, since in self._jobs.copy())

    def start(self) -> None:
        # A daemon, since a world that hangs must not keep the program from ending.
        Thread(target=self._play, daemon=True).start()

    def close(self) -> None:
        """After this, the session isn't touched again."""
        with self.held():
            self._closed = True
        self._wake.set()

    def submit(self, job: Job) -> None:
        """Do a job after those before it."""
        self._jobs.append((job, time.monotonic()))
        self._wake.set()

    def glance(self, job: Job) -> None:
        """Do a job that plays no step: at once, even during a slow step, unless others wait."""
        (self.submit if self._jobs else self.at_once)(job)

    def at_once(self, job: Callable[[], T]) -> T | None:
        with self.held():
            result, self._last_job = self._attempt(job), time.monotonic()
        self._wake.set()
        self.changed(True)
        return result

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
        try:
            if self.session.rerunning:
                self.changed(False)
            yield
        finally:
            self._acquire()
        if self._closed:
            raise _Closed

    def _play(self) -> None:
        breath = 0.0
        try:
            while True:
                self._wake.clear()
                with self.held():
                    if self._closed:
                        return
                    rest = self._work()
                if rest > 0:
                    self._wake.wait(min(rest, TIMEOUT_MAX))
                elif not self.session.at_front and time.monotonic() > breath:
                    # A thread that reads a file in small pieces wins the interpreter back each
                    # time, before the screen's threads have woken.
                    time.sleep(BREATH / 20)
                    breath = time.monotonic() + BREATH
        except _Closed:
            return
        except BaseException as error:
            self.failure = error
            self.changed(True)

    def _work(self) -> float:
        """Do the most urgent thing, and return the seconds until there will be another."""
        session = self.session
        if self._jobs:
            self._attempt(self._jobs[0][0])
            session.ask()
            self._jobs.popleft()
            self._last_job = time.monotonic()
            self.changed(True)
            return 0
        asked = session.prompt is None and session.ask() is not None
        if asked or self._attempt(session.catch_up):
            self.changed(False)
            return 0
        rest = math.inf
        if session.run is not None:
            period = 0 if session.run.hurried else 1 / session.speed
            now = time.monotonic()
            if (rest := self._last_tick + period - now) <= 0:
                # Keep the beat, but don't make up for a pause.
                self._last_tick = now + rest if -rest < period else now
                self._attempt(session.tick)
                self.changed(session.run is None)
                return 0
        # A chore would hold up the frame that a person is waiting for.
        if (lull := self._last_job + LULL - time.monotonic()) > 0:
            return min(rest, lull)
        return 0 if self._do_chores() else rest

    def _do_chores(self) -> bool:
        """A little of what can wait. False if nothing was left."""
        session = self.session
        if session.step.done and not session.alone_settled:
            known = session.alone
            session.work_out_alone()
            news = session.alone is not known or session.alone_settled
        elif session.line.mark(MARKS_AT_ONCE):
            news = len(session.line.marks) > session.line.last
        else:
            return False
        if news:
            self.changed(False)
        return True

    def _attempt(self, job: Callable[[], T]) -> T | None:
        try:
            return job()
        except (Refused, TraceError) as error:
            text = str(error).removesuffix(".")
            self.session.notice, self.session.run = f"{text[:1].upper()}{text[1:]}.", None
            return None
