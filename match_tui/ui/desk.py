"""What each key does. These run as the driver's jobs, in the order that the keys came."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from match_tui.play import seat as human
from match_tui.play import whatif
from match_tui.play.game import Refused
from match_tui.play.line import Line
from match_tui.play.session import Run, Session
from match_tui.ui.view import Looking, Page

SPEEDS = (0.5, 1, 2, 4, 8, 16, 32, 64, math.inf)


@dataclass(frozen=True)
class Glances:
    """These never call the world, so they needn't wait for a slow step."""

    session: Session
    looking: Looking

    def play(self) -> None:
        self.session.run = None if self.session.run else Run()

    def pause(self) -> None:
        self.session.run = None

    def hurry(self, direction: int) -> None:
        self.session.run = Run(direction, hurried=True)

    def back(self) -> None:
        self.session.look(self.session.index - 1)

    def edge(self, end: int) -> None:
        session = self.session
        session.look(session.line.extent(session.index)[end])

    def go_to(self, step: int) -> None:
        self.session.go_to(step)

    def speed(self, change: int) -> None:
        session = self.session
        further = (speed for speed in SPEEDS[::change] if speed * change > session.speed * change)
        session.speed = speed = next(further, session.speed)
        if session.run is None:
            pace = "Full speed." if speed == math.inf else f"Steps a second: {speed:g}."
            session.notice = f"{pace} Space plays."
        else:
            session.run = Run(session.run.direction)

    def page(self, page: Page) -> None:
        looking = self.looking
        looking.page, looking.scroll = "game" if looking.page == page else page, 0
        if looking.page == "why":
            self.pause()

    def escape(self) -> None:
        self.looking.page, self.looking.scroll, self.looking.commanding = "game", 0, False

    def stop_commanding(self) -> None:
        self.looking.commanding = False

    def scroll(self, lines: int) -> None:
        # The log is read from its end.
        lines = -lines if self.looking.page == "log" else lines
        self.looking.scroll = max(self.looking.scroll + lines, 0)

    def side_by_side(self) -> None:
        _other_line(self.session)
        self.looking.side_by_side = not self.looking.side_by_side

    def reveal(self) -> None:
        self.looking.revealed = not self.looking.revealed

    def choose(self, seat: int) -> None:
        if seat >= len(self.session.stage.seats):
            raise Refused(f"there is no seat {seat + 1}")
        self.session.seat = seat

    def next_agent(self, change: int) -> None:
        self.choose((self.session.seat + change) % len(self.session.stage.seats))


class Desk(Glances):
    """These may play a step."""

    def step(self) -> None:
        self.pause()
        self.session.forward()

    def take(self, choice: Callable[[], object]) -> None:
        """Carry out a dialog's choice. A new line of play comes into view beside the old."""
        line = self.session.line
        self.stop_commanding()
        try:
            choice()
        finally:
            if self.session.line is not line:
                self.escape()
                self.looking.side_by_side = True

    def mark(self, direction: int) -> None:
        self.session.go_to_mark(direction)

    def new_episode(self, keep_bandits: bool) -> None:
        ended = self.session.step.done
        self.session.new_episode(keep_bandits)
        if ended and self.session.human is None:
            self.session.run = Run()

    def play_on(self) -> None:
        whatif.play_on(self.session)
        if self.session.human is None:
            self.session.run = Run()

    def swap(self) -> None:
        self.session.switch(_other_line(self.session))

    def take_seat(self) -> None:
        session = self.session
        self.pause()
        self.escape()
        whatif.take_seat(session, session.seat if session.human is None else None)
        if session.human is None:
            session.notice = "The seat's own policy has it again. Space plays."

    def arrow(self, key: str) -> None:
        """A seated person's move or command. For anyone else, it steps or scrolls."""
        session, looking = self.session, self.looking
        if not self._seated:
            if key in ("left", "right"):
                (self.back if key == "left" else self.step)()
            else:
                self.scroll(1 if key == "down" else -1)
        elif looking.commanding:
            self.stop_commanding()
            human.command_by_arrow(session, human.listener(session), key)
        else:
            human.arrow(session, key)

    def digit(self, seat: int) -> None:
        """Obey that teammate if there is a move to make, and else choose it."""
        session = self.session
        moving = session.prompt and session.step.agents[session.human or 0].playing
        if moving and self._seated and not self.looking.commanding:
            human.obey(session, seat)
        else:
            self.choose(seat)

    def command(self) -> None:
        self.session.seat = human.listener(self.session)
        self.pause()
        if not self._seated:
            self.escape()
        self.looking.commanding = True

    def obey(self) -> None:
        human.obey(self.session)

    def enter(self) -> None:
        if self._seated:
            human.trust_policy(self.session)
        else:
            self.page("agent")

    @property
    def _seated(self) -> bool:
        return self.session.human is not None and self.looking.at_game


def _other_line(session: Session) -> Line:
    if session.line.other is None:
        raise Refused("there is one line of play; i starts a what-if, and C a comparison")
    return session.line.other
