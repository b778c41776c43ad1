"""The keys that move through a game, and that change what is shown of it."""

import math
import re
from collections.abc import Generator

from msgspec.structs import astuple, replace

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.moves import stay_action
from match_tui.play import requests
from match_tui.play.breakpoints import parse_breakpoint
from match_tui.play.controls import KeyTime
from match_tui.play.marks import next_mark
from match_tui.play.snapshot import Snapshot
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.layout import draw_screen
from match_tui.ui.menus import STEP
from match_tui.ui.state import Page, Run, UiState

# An action that needs the game yields requests, and goes on once each has been answered.
Job = Generator[requests.Request]

SPEEDS = (0.5, 1, 2, 4, 8, 16, 32, 64, math.inf)


def unasked_move(frame: Frame) -> Override:
    """With no key, the person obeys whom they follow, or else stays, or else their policy moves."""
    following = frame.ui.run and frame.ui.run.following
    if any(c.speaker == following and c.fate != "illegal" for c in frame.inbox):
        return Override(follow=following)
    legal = frame.prompt.legal if frame.prompt and frame.has_move else ()
    return Override(stay_action(frame.own_seat, legal), frame.human)


class Navigation:
    def __init__(self, snapshot: Snapshot, ui: UiState) -> None:
        self.snapshot, self.ui = snapshot, ui
        self.pressed: KeyTime | None = None  # when the key in hand came
        self._frame: Frame | None = None
        self._framed: object = None  # the state of the screen when that frame was made
        self._drawn: tuple[object, Override, Canvas] | None = None
        if snapshot.tick is not None:
            ui.real_time, ui.speed = True, snapshot.tick
        if snapshot.company is not None or self.frame.watching:
            ui.index, ui.seat = len(snapshot.branch.steps) - 1, snapshot.branch.human or 0
            ui.run = Run() if self.frame.watching else None

    @property
    def frame(self) -> Frame:
        """It is kept until something changes, since a key reads it many times."""
        state, frame = astuple(self.ui), self._frame
        if frame is None or frame.snapshot is not self.snapshot or state != self._framed:
            frame = Frame(self.snapshot, self.ui, self.snapshot.branch, self.ui.index)
            self._frame, self._framed = frame, state
        return frame

    @property
    def pause(self) -> float:
        """The seconds between the run's steps. It is infinite while the run waits for the game."""
        frame, run = self.frame, self.ui.run
        if run is None or (run.direction > 0 and (frame.caught_up or frame.moved)):
            return math.inf
        if self._is_on_the_clock(frame):
            return math.inf if run.following is None else 0
        return 0 if run.hurried else 1 / self.ui.speed

    def clock_change(self, held: bool) -> requests.SetClock | None:
        """A person who is alone in real time starts, stops and paces the clock with their run."""
        snapshot = self.snapshot
        if snapshot.tick is None or snapshot.company is not None:
            return None
        wanted = self.ui.speed if self._is_on_the_clock(self.frame) and not held else None
        actual = snapshot.tick if snapshot.ticking else None
        return None if wanted == actual else requests.SetClock(wanted)

    def receive(self, snapshot: Snapshot) -> None:
        """A viewer who is at the last step stays at the last, and a new branch opens there."""
        ui, before, self.snapshot = self.ui, self.snapshot, snapshot
        old, new, last = before.branch, snapshot.branch, len(snapshot.branch.steps) - 1
        if snapshot.debrief and not before.debrief:
            ui.debriefed = snapshot.other is not None  # a what-if ends in its comparison
            ui.page, ui.scroll = ui.page if ui.debriefed else "game", 0
        withdrawn = before.move.follow is not None and snapshot.move.follow is None
        if withdrawn and snapshot.company and new.steps == old.steps and not snapshot.ticking:
            ui.notice = "Your inbox has changed, so choose your move again."
        if new.number != old.number:
            ui.run, ui.index = None, last
        elif snapshot.company and before.debrief and not snapshot.debrief:  # a new episode
            ui.run, ui.index, ui.page = None, last, "game"
        elif ui.index == len(old.steps) - 1:
            while ui.index < last and (ui.run or not self.frame.watching):
                ui.index += 1
                ui.briefed |= new.human is not None and new.steps[ui.index].step > 0
                self._stop_if_due()

    def draw(self) -> Canvas:
        """Until the next tick, a key changes only the next move, and a held key not even that."""
        page = replace(self.snapshot, answer=False, move=Override()), astuple(self.ui)
        same_page = self._drawn[2] if self._drawn and self._drawn[0] == page else None
        if not (same_page and self._drawn and self._drawn[1] == self.snapshot.move):
            draw_screen(canvas := Canvas(*self.ui.size), self.frame, same_page)
            self._drawn = page, self.snapshot.move, canvas
        return self._drawn[2]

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
        if direction > 0 and self.ui.index == len(self.snapshot.branch.steps) - 1:
            yield from self._advance()
        else:
            self._seek(self.ui.index + direction)
            self._stop_if_due()

    def step(self) -> Job:
        self.ui.run = None
        yield from self.tick(1)

    def look(self, index: int) -> None:
        if not self.snapshot.blind:
            self.ui.run = None
            self._seek(index)

    def back(self) -> None:
        self.look(self.ui.index - 1)

    def edge(self, end: int) -> None:
        """The end of a shared game is its present, which a spectator then follows."""
        if end and (self.snapshot.company or self.frame.watching):
            self.look(len(self.frame.steps) - 1)
            self.ui.run = Run() if self.frame.watching else None
        else:
            self.look(self.frame.extent[end])

    def go_to(self, text: str) -> None:
        """Show a step, and play up to it if it is still to come."""
        if not (match := re.search(STEP, text)):
            raise UserError(f"{text!r} isn't a step; type 40, or 2:40 for step 40 of episode 2")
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
        ui.breakpoints = dict(ui.breakpoints)  # a copy, so that `draw` sees the change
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

    def _is_on_the_clock(self, frame: Frame) -> bool:
        """Whether the run is left to a real-time game's clock."""
        run = self.ui.run
        playing = frame.prompt is not None and not frame.branch.scripted
        return bool(self.ui.real_time and playing and run and not run.hurried)

    def _stop_if_due(self) -> None:
        """End the run at an end, at its goal, at a breakpoint, or when the person must move."""
        ui = self.ui
        if (run := ui.run) is None:
            return
        frame, step = self.frame, self.frame.step
        waits = frame.must_move and not self._moves_unasked()
        over = step.done and not frame.watching  # a spectator stays for the next episode
        if (over or waits if run.direction > 0 else ui.index == 0) or step.step == run.goal:
            ui.run = None
        for point in ui.breakpoints.values() if run.goal is None and step.step else ():
            if seats := point.seats(frame.steps.before(ui.index), step):
                ui.run, ui.seat = None, seats[0]
                ui.notice = f"Stopped at a breakpoint: {point.text}. w says why."
                break

    def _advance(self) -> Job:
        """Ask for the next step to be played, when the person hasn't pressed a move's key."""
        frame, run = self.frame, self.ui.run
        if frame.watching:
            raise UserError("this is the latest step; End follows the game")
        if frame.must_move and frame.prompt and not self._moves_unasked():
            raise UserError("it is your move" + "; t hands the seat back" * ("t" in frame.keys))
        alone = self.snapshot.company is None
        if frame.prompt is None or frame.branch.scripted or (alone and run and run.hurried):
            yield requests.Advance()
        else:
            yield requests.Submit(self.ui.index, unasked_move(frame))

    def _other_branch(self) -> int:
        if self.snapshot.other is None:
            raise UserError("there is one branch; i starts a what-if, and C a comparison")
        return self.snapshot.other.number
