"""The keys that move through a game, and that change what is shown of it."""

import math
import re
from collections.abc import Generator
from dataclasses import replace

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.moves import stay_move
from match_tui.play import requests
from match_tui.play.breakpoints import parse_breakpoint
from match_tui.play.marks import next_mark
from match_tui.play.snapshot import Snapshot
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.layout import draw_screen
from match_tui.ui.menus import STEP
from match_tui.ui.state import Page, Run, UiState

# An action that needs the game yields requests, and goes on once each has been answered.
Job = Generator[requests.Request, None, None]

SPEEDS = (0.5, 1, 2, 4, 8, 16, 32, 64, math.inf)


def unasked_move(frame: Frame) -> Override:
    """With no key, the human obeys whom they follow, or else stays, or else their policy moves."""
    following = frame.ui.run and frame.ui.run.following
    if any(c.speaker == following and c.fate != "illegal" for c in frame.inbox):
        return Override(follow=following)
    stay = stay_move(frame.own_seat)
    legal = stay and frame.prompt and stay.action in frame.prompt.legal
    return Override(stay.action if stay and legal else None, frame.human)


class Navigation:
    def __init__(self, snapshot: Snapshot, ui: UiState) -> None:
        self.snapshot, self.ui = snapshot, ui

    @property
    def frame(self) -> Frame:
        return Frame(self.snapshot, self.ui, self.snapshot.branch, self.ui.index)

    def receive(self, snapshot: Snapshot) -> None:
        """A viewer who is at the last step stays at the last, and a new branch opens there."""
        if snapshot.debrief and not self.snapshot.debrief:
            self.ui.debriefed = snapshot.other is not None  # a what-if ends in its comparison
            self.ui.page, self.ui.scroll = self.ui.page if self.ui.debriefed else "game", 0
        old, new, self.snapshot = self.snapshot.branch, snapshot.branch, snapshot
        if new.number != old.number:
            self.ui.run, self.ui.outbox, self.ui.move = None, {}, None
        if new.number != old.number or self.ui.index == len(old.steps) - 1:
            self.ui.index = len(new.steps) - 1

    def draw(self) -> Canvas:
        draw_screen(canvas := Canvas(*self.ui.size), self.frame)
        return canvas

    def quit(self) -> None:
        self.ui.ended = True

    def play(self) -> None:
        self.ui.run = None if self.ui.run else Run()

    def hurry(self, direction: int) -> None:
        self.ui.run = Run(direction, hurried=True)

    def speed(self, change: int) -> None:
        ui = self.ui
        ui.speed = next((s for s in SPEEDS[::change] if s * change > ui.speed * change), ui.speed)
        if ui.run is None:
            ui.notice = "Full speed." if ui.speed == math.inf else f"Steps a second: {ui.speed:g}."
        else:
            ui.run = ui.run._replace(hurried=False, goal=None)

    def tick(self, direction: int) -> Job:
        """One step of the run."""
        ui = self.ui
        if direction > 0:
            yield from self._forward()
        else:
            self._seek(ui.index - 1)
        if (run := ui.run) is None:  # it was paused during the step
            return
        frame, step = self.frame, self.frame.step
        waits = frame.must_move and not self._moves_unasked()
        at_end = step.done or waits if direction > 0 else ui.index == 0
        if at_end or step.step == run.goal:
            ui.run = None
        for point in ui.breakpoints.values() if run.goal is None and step.step else ():
            if seats := point.seats(frame.steps.before(ui.index), step):
                ui.run, ui.seat = None, seats[0]
                ui.notice = f"Stopped at a breakpoint: {point.text}. w says why."
                break

    def step(self) -> Job:
        self.ui.run = None
        yield from self._forward()

    def look(self, index: int) -> None:
        if not self.snapshot.blind:
            self.ui.run = None
            self._seek(index)

    def back(self) -> None:
        self.look(self.ui.index - 1)

    def edge(self, end: int) -> None:
        self.look(self.frame.extent[end])

    def go_to(self, text: str) -> None:
        """Show a step, and play up to it if it is still to come."""
        if not (match := re.search(STEP, text)):
            raise UserError(f"{text!r} is no step; type 40, or 2:40 for step 40 of episode 2")
        episode, goal = int(match[1] or self.frame.step.episode + 1), int(match[2])
        if (index := self.frame.steps.find(episode - 1, goal)) is None:
            raise UserError(f"there is no episode {episode}")
        self.look(index)
        if (frame := self.frame).step.step < goal:
            if frame.step.done or not frame.at_front:
                raise UserError(f"episode {episode} goes no further than this")
            self.ui.run = Run(hurried=True, goal=goal)

    def mark(self, direction: int) -> Job:
        yield requests.FindMark(self.ui.index, direction)
        if (index := next_mark(self.snapshot.branch.marks, self.ui.index, direction)) is None:
            raise UserError(f"there is no {'later' if direction > 0 else 'earlier'} mark")
        self.look(index)

    def toggle_breakpoint(self, text: str) -> None:
        ui, point = self.ui, parse_breakpoint(text, len(self.frame.seats))
        if ui.breakpoints.pop(point.text, None):
            ui.notice = f"Removed the breakpoint: {point.text}."
        else:
            ui.breakpoints[point.text] = point
            ui.notice = f"Breakpoint set: {point.text}. r runs to it, and R runs back to it."

    def switch(self, number: int | None = None) -> Job:
        """Look at another branch, at the same moment."""
        step = self.frame.step
        yield requests.Switch(self._other_branch() if number is None else number)
        if (index := self.frame.steps.find(step.episode, step.step)) is not None:
            self.look(index)

    def side_by_side(self) -> None:
        self._other_branch()
        self.ui.side_by_side = not self.ui.side_by_side

    def page(self, page: Page) -> None:
        ui = self.ui
        ui.page, ui.scroll = "game" if ui.page == page else page, 0
        if ui.page in ("why", "help"):
            ui.run = None

    def escape(self) -> None:
        self.ui.briefed |= self.frame.briefing and self.ui.page == "game" and not self.ui.commanding
        self.ui.page, self.ui.scroll, self.ui.commanding = "game", 0, False

    def scroll(self, lines: int) -> None:
        """Only drawing the page tells how far it can scroll. The log is read from its end."""
        self.ui.scroll = self.draw().scrolled[0] + (-lines if self.ui.page == "log" else lines)
        self.ui.scroll = self.draw().scrolled[0]

    def choose(self, seat: int) -> None:
        if seat not in self.frame.seats:
            raise UserError(f"there is no seat {seat + 1}")
        self.ui.seat = seat

    def next_agent(self, change: int) -> None:
        self.choose((self.ui.seat + change) % len(self.frame.seats))

    def reveal(self) -> Job:
        yield requests.ToggleReveal()

    def debrief(self) -> Job:
        """Go from the debrief to the debugger, or back."""
        if self.snapshot.debrief is None:
            raise UserError("a debrief follows an episode that you play to its end")
        if self.snapshot.blind:
            yield requests.Unblind()
            self.ui.seat = self.frame.me
        self.ui.debriefed = self.frame.debriefing
        self.look(len(self.frame.steps) - 1)
        self.escape()

    def _moves_unasked(self) -> bool:
        """Whether the run goes on when the human has made no move."""
        run = self.ui.run
        return bool(run and not run.hurried and (self.ui.real_time or run.following is not None))

    def _seek(self, index: int) -> None:
        steps = self.snapshot.branch.steps
        index = min(max(index, 0), len(steps) - 1)
        steps[index]  # raises if the step is damaged, and the cursor then stays
        self.ui.index = index

    def _forward(self) -> Job:
        """Through the history if there is more, and else by playing."""
        if self.ui.index < len(self.snapshot.branch.steps) - 1:
            self._seek(self.ui.index + 1)
        else:
            yield from self._advance()

    def _advance(self) -> Job:
        """Play a step, with what the human has put in since the last."""
        ui, frame = self.ui, self.frame
        move, moved, ui.move, ui.moved = ui.move, ui.moved, None, None
        if move is None and frame.must_move and self._moves_unasked():
            move = unasked_move(frame)
        elif move is None and frame.must_move and frame.prompt and frame.snapshot.blind:
            raise UserError("it is your move")
        commanded = ui.commanded if ui.outbox else None
        yield requests.Advance(replace(move or Override(), commands=ui.outbox), moved, commanded)
        ui.outbox, ui.briefed = {}, ui.briefed or frame.human is not None

    def _other_branch(self) -> int:
        if self.snapshot.other is None:
            raise UserError("there is one branch; i starts a what-if, and C a comparison")
        return self.snapshot.other.number
