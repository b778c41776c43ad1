"""Takes keys one at a time, each after the game has answered all that the one before asked."""

import math
import time
from collections import deque
from collections.abc import Callable
from inspect import isgeneratorfunction

from match_tui.core.errors import UserError
from match_tui.play import requests
from match_tui.play.controls import KeyTime
from match_tui.play.snapshot import Snapshot
from match_tui.ui.actions import KeyActions
from match_tui.ui.canvas import Canvas
from match_tui.ui.keys import KEYS
from match_tui.ui.layout import draw_start
from match_tui.ui.navigation import Job
from match_tui.ui.state import Call, UiState

SLOW = 0.25  # seconds, after which the game counts as busy
# These actions don't depend on the game's answer, so they needn't wait while the game is busy.
LIVE = ("quit", "page", "scroll", "wheel", "next_agent", "escape", "speed")
OPEN_MENUS = [key for key, (name, *_) in KEYS.items() if name in ("open", "palette")]


class Controller:
    """Call `work` after an event or an update, and at the time that `due` gives."""

    actions_class = KeyActions

    def __init__(self, connection: requests.Connection, ui: UiState) -> None:
        self.connection, self.ui = connection, ui
        self.held = False  # the person can't see the screen, so their own real-time game waits
        # Keys by name, and what the mouse did.
        self.events: deque[tuple[str | Call, KeyTime]] = deque()
        self.actions: KeyActions | None = None  # once the game has begun
        self.changed = self.urgent = False  # there is a new frame to draw; a person waits for it
        self._job: Job | None = None  # is waiting for an answer
        self._ticking = self._asked_alone = False
        self._started = self._run_started = time.monotonic()  # of the job; of the run
        self._last_tick = -math.inf
        self._shown: object = None  # the step on screen
        self._shown_at = self._started

    @property
    def idle(self) -> bool:
        return self.actions is not None and self._job is None

    @property
    def awaited(self) -> bool:
        return self.urgent and not self.events

    @property
    def due(self) -> float:
        if self.actions is None or self._job is not None:
            return math.inf if self.ui.busy else self._started + SLOW
        if (pause := self.actions.pause) < math.inf:
            return self._last_tick + pause
        return -math.inf if self.events and not self.held else math.inf

    def listen(self, notify: Callable[[], object]) -> None:
        self.connection.notify = notify

    def press(self, event: str | Call) -> None:
        """Queue a key. While the game is busy, q quits at once, unless it may be text."""
        waits = self.ui.busy or self.actions is None
        if event == "q" and waits and self._is_ours(event) and "q" in (self.ui.keys or "q"):
            self.ui.ended |= not any(key in OPEN_MENUS for key, _ in self.events)
        self.events.append((event, KeyTime(time.time(), time.monotonic() - self._shown_at)))

    def work(self) -> None:
        while snapshot := self.connection.take():
            self._receive(snapshot)
        now, ui = time.monotonic(), self.ui
        if ui.busy != (not self.idle and now >= self._started + SLOW):
            ui.busy, self.changed = not ui.busy, True
        if (actions := self.actions) is None:
            return
        while self.events and not ui.ended and self._may_start(actions, self.events[0][0]):
            (event, actions.pressed), ui.notice = self.events.popleft(), ""
            if event == "escape":
                self.connection.cancel()
            if not ui.run:
                self._run_started = now
            self._start(actions.do(*actions.meaning(event)))
        if self.idle and (clock := actions.clock_change(self.held)):
            self._start(_ask(clock), ticking=True)
        if self.idle and ui.run and actions.pause < math.inf and (late := now - self.due) >= 0:
            # Keep the pace, but don't make up for a pause.
            self._last_tick = now - late if late < 1 / ui.speed else now
            self._start(actions.tick(ui.run.direction), ticking=True)
        if self.idle and not self._asked_alone and actions.frame.step.done:
            self._asked_alone = True
            self._start(_ask(requests.WorkOutAlone()))

    def draw(self) -> Canvas:
        self.changed = self.urgent = False
        if self.actions is None:
            return draw_start(Canvas(*self.ui.size))
        if (step := (self.ui.index, self.actions.snapshot.prompt is None)) != self._shown:
            self._shown, self._shown_at = step, time.monotonic()
        return self.actions.draw()

    def _receive(self, snapshot: Snapshot) -> None:
        if self.actions is None:
            self.actions = self.actions_class(snapshot, self.ui)
            self._start(_ask(requests.Refresh()))
            self.urgent = True
        self.actions.receive(snapshot)
        if not snapshot.answer:
            self.changed = True
            self.urgent |= snapshot.ticking or snapshot.company is not None
        if snapshot.refusal:
            self._refuse(snapshot.refusal, self._ticking or not snapshot.answer)
        if snapshot.answer and (job := self._job):
            if snapshot.refusal:
                job.close()
            self._job = None
            self._resume(job, self._ticking)

    def _may_start(self, actions: KeyActions, event: str | Call) -> bool:
        if self.ui.run and self.ui.run.hurried and time.monotonic() < self._run_started + SLOW:
            return False  # a short run ends first, as it would between keys typed one by one
        if self.held and self.ui.real_time and actions.snapshot.company is None:
            return False  # each move would start the clock, and so play a step unseen
        if self._job is None:
            return True
        name = actions.meaning(event)[0]
        if self._ticking:
            return not isgeneratorfunction(getattr(actions, name))
        return self.ui.busy and name in LIVE and self._is_ours(event)

    def _is_ours(self, event: str | Call) -> bool:
        """Whether a key has the app's own meaning, whatever the game answers."""
        seats = self.actions.snapshot.stage.seats if self.actions else ()
        return not self.ui.menu and all(m.key != event for seat in seats for m in seat.moves)

    def _start(self, job: Job, ticking: bool = False) -> None:
        if self._job is None:
            self._started, self._ticking = time.monotonic(), ticking
        self._resume(job, ticking)

    def _resume(self, job: Job, ticking: bool) -> None:
        try:
            if request := next(job, None):
                self._job = job
                self.connection.send(request)
                return
        except UserError as error:
            self._refuse(str(error), ticking)
        self.changed = True
        self.urgent |= self.ui.real_time or not (ticking and self.ui.run)

    def _refuse(self, reason: str, ticking: bool) -> None:
        """Show why something was refused, and pause. A wrong key doesn't stop a real-time clock."""
        self.ui.notice = f"{reason[:1].upper()}{reason[1:].removesuffix('.')}."
        if ticking or not self.ui.real_time:
            self.ui.run = None


def _ask(request: requests.Request) -> Job:
    yield request
