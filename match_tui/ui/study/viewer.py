"""Shows a participant's course, one view at a time, for as long as their terminal answers."""

import time
from collections import deque
from collections.abc import Callable

from match_tui.ui.canvas import Canvas
from match_tui.ui.state import Call, UiState
from match_tui.ui.study.course import Course
from match_tui.ui.study.form import Form
from match_tui.ui.terminal.device import Terminal
from match_tui.ui.words import faint

# In seconds. sshd may take hours to notice that a link has dropped.
WATCH, PING = 0.5, 10
HOLD = 1  # of silence, after which the clock waits
GIVE_WAY = 15  # of silence, after which the participant may come back in another process


class StudyViewer:
    def __init__(self, course: Course, terminal: Terminal) -> None:
        self.course, self.terminal, self.changed = course, terminal, True
        self.ui = UiState(ascii=terminal.ascii, colour=terminal.colour)
        self._notify: Callable[[], object] = lambda: None
        self._next_ping = time.monotonic() + PING
        self._keys: deque[str | Call] = deque()  # for forms
        self._views = course.views(self.ui)
        self._view = next(self._views)

    @property
    def awaited(self) -> bool:
        return isinstance(self._view, Form) or self._view.awaited

    @property
    def due(self) -> float:
        watch = time.monotonic() + WATCH
        return watch if isinstance(self._view, Form) else min(watch, self._view.due)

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
        if not isinstance(round := self._view, Form):
            self._keys.clear()
            round.held = self.terminal.link.silence > HOLD
            round.work()
            self.changed |= round.changed
            if round.ended:
                self._next()

    def draw(self) -> Canvas:
        view, canvas, self.changed = self._view, Canvas(*self.ui.size), False
        if isinstance(view, Form):
            view.draw(canvas, self.course.plan.title)
        elif view.actions is None:
            view.changed = False
            canvas.write_centred(canvas.height // 2, [faint("Getting ready…")])
        else:
            view.ui.size, view.ui.size_is_assumed = self.ui.size, self.ui.size_is_assumed
            canvas = view.draw()
        return canvas

    def _watch_link(self) -> None:
        link, course = self.terminal.link, self.course
        if time.monotonic() > self._next_ping:
            self._next_ping = time.monotonic() + PING
            link.ping()
        self.ui.ended |= link.silence > GIVE_WAY and course.folder.is_awaited(course.name)

    def _next(self) -> None:
        if (view := next(self._views, None)) is None:
            self.ui.ended = True
            return
        self._view = view
        self.listen(self._notify)
        self.draw()  # which tells a form its length, before any key that is waiting
        self.changed = True
