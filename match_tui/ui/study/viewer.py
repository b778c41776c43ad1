"""Shows a participant's course, one view at a time, for as long as their terminal answers."""

import time
from collections import deque
from collections.abc import Callable

from match_tui.study.folder import RETURNING
from match_tui.study.participant import Event, Focused, Pinged, Timing
from match_tui.ui.canvas import Canvas
from match_tui.ui.state import Call, UiState
from match_tui.ui.study.course import Course
from match_tui.ui.study.form import Form
from match_tui.ui.terminal.device import Terminal
from match_tui.ui.words import faint

# In seconds. sshd may take hours to notice that a link has dropped.
WATCH, PING = 0.5, 10
HOLD = 1  # of silence, after which the clock waits
ABSENT = 3  # of silence, after which the participant leaves the lobby, or their group pauses
GIVE_WAY = 15  # of silence, after which the participant may come back in another process


class StudyViewer:
    def __init__(self, course: Course, terminal: Terminal) -> None:
        self.course, self.terminal, self.changed = course, terminal, True
        self.ui = UiState(ascii=terminal.ascii, colour=terminal.colour)
        self._notify: Callable[[], object] = lambda: None
        self._next_ping = time.monotonic() + WATCH
        self._focus: deque[Focused] = deque()  # changes that are still to be logged
        terminal.on_focus = lambda focus: self._focus.append(Focused(Timing.now(), focus))
        self._keys: deque[str | Call] = deque()  # for forms
        self._views = course.views(self.ui)
        self._view = next(self._views)

    @property
    def awaited(self) -> bool:
        return isinstance(self._view, Form) or self._view.awaited

    @property
    def due(self) -> float:
        return min(time.monotonic() + WATCH, self._view.due)

    def listen(self, notify: Callable[[], object]) -> None:
        self._notify = notify
        if not isinstance(self._view, Form):
            self._view.listen(notify)

    def press(self, event: str | Call) -> None:
        """A round takes no key until it can be seen."""
        if isinstance(self._view, Form):
            self._keys.append(event)
        elif self._view.actions is not None:
            self._view.press(event)

    def work(self) -> None:
        self._watch_link()
        while isinstance(form := self._view, Form) and self._keys and not self.ui.ended:
            key = self._keys.popleft()
            form.press(self.draw().call_at(*key[1:]) if key[:1] == ("click",) else key)
            self.changed = True
            if form.ended:
                self._next()
        if isinstance(self._view, Form) and self._view.ended and not self.ui.ended:
            self._next()
        if not isinstance(round := self._view, Form):
            self._keys.clear()
            round.held = self.terminal.link.silence > HOLD
            round.work()
            self.changed |= round.changed
            if round.ended:
                self._next()

    def draw(self) -> Canvas:
        view, self.changed = self._view, False
        if not isinstance(view, Form) and view.actions is not None:
            view.ui.size = self.ui.size
            return view.draw()
        canvas = Canvas(*self.ui.size)
        if isinstance(view, Form):
            view.draw(canvas, self.course.plan.title)
        else:
            view.changed = False
            canvas.write_centred(canvas.height // 2, [faint("Getting ready…")])
        return canvas

    def _watch_link(self) -> None:
        link, participant = self.terminal.link, self.course.participant
        self.course.connected = link.silence < ABSENT
        events: list[Event] = [self._focus.popleft() for _ in range(len(self._focus))]
        if time.monotonic() > self._next_ping:
            self._next_ping = time.monotonic() + (WATCH if link.round_trip is None else PING)
            if link.round_trip is not None and self.course.connected:
                events.append(Pinged(Timing.now(), round(link.round_trip, 4)))
            link.ping()
        if participant and not participant.ending:
            for event in events:
                participant.record(event, sync=False)
        if participant and link.silence > GIVE_WAY and participant.holds(RETURNING):
            self.ui.ended = True

    def _next(self) -> None:
        if (view := next(self._views, None)) is None:
            self.ui.ended = True
            return
        self._view = view
        self.listen(self._notify)
        self.draw()  # which tells a form its length, before any key that is waiting
        self.changed = True
