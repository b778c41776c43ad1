"""A cursor in a game's history, and the ways to move it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Self

from msgspec import structs

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.play.alone import Alone
from match_tui.play.breakpoints import Breakpoint, parse_breakpoint
from match_tui.play.controls import Controls
from match_tui.play.game import Game, Refused
from match_tui.play.line import Line
from match_tui.records import Action, Opening, Prompt, Step, Turn
from match_tui.traces import Trace

USUAL_SPEED = 4.0  # steps a second
MARKS_AT_ONCE = 100


@dataclass(frozen=True)
class Run:
    """Steps that follow by themselves, until a breakpoint or an end."""

    direction: int = 1
    hurried: bool = False  # as fast as it can, rather than at the viewer's speed
    goal: int | None = None  # a step to stop at, past any breakpoint


class Session:
    """Stepping never changes history: a change to the past starts another line of play."""

    def __init__(self, game: Game, line: Line, index: int = 0) -> None:
        self.game, self.lines, self.line = game, [line], line
        self.stage = line.trace.header.stage
        self.index, self.step = index, line.trace[index]
        self.seat = 0  # the agent that the person is looking at
        self.run: Run | None = None
        self.speed = USUAL_SPEED
        self.alone, self.alone_settled = Alone(), False
        self.breakpoints: list[Breakpoint] = []
        self.outbox: dict[int, Action] = {}  # the human's commands for the next step
        self.notice = ""
        self.divergences: list[str] = []
        self.rerunning: tuple[int, int] | None = None  # steps done, and steps to do
        # Surrounds every call of the world and the policies, which may be slow.
        self.aside: Callable[[], AbstractContextManager[object]] = nullcontext
        self._prompt: tuple[tuple[Line, int, int], Prompt] | None = None

    @classmethod
    def live(cls, game: Game, opening: Opening = Opening()) -> Self:
        episode = game.begin(opening)
        line = Line("original", game.new_trace(), episode)
        line.append(episode.step)
        return cls(game, line)

    @classmethod
    def replay(cls, game: Game, trace: Trace, index: int = 0) -> Self:
        return cls(game, Line("recording", trace), index)

    @property
    def at_front(self) -> bool:
        """Whether the next step has yet to be played."""
        return self.index == self.line.last and self.line.episode is not None

    @property
    def human(self) -> int | None:
        return self.line.controls.human

    @property
    def prompt(self) -> Prompt | None:
        """What the human has to go on, once `ask` has found out."""
        asked = self._prompt and self._prompt[0] == (self.line, self.index, self.human)
        return self._prompt[1] if self._prompt and asked and self.at_front else None

    @property
    def beside(self) -> tuple[Line, int] | None:
        """The same moment in the other line; at the end, the other line's end."""
        other, step = self.line.other, self.step
        if other is None or (index := other.find(step.episode, step.step)) is None:
            return None
        return other, other.extent(index)[-1] if step.done else index

    def seek(self, index: int) -> None:
        index = min(max(index, 0), self.line.last)
        self.step, self.index = self.line.trace[index], index

    def look(self, index: int) -> None:
        """Stop, and show a step of the history."""
        self.run = None
        self.seek(index)

    def go_to(self, step: int, episode: int | None = None) -> None:
        """Show a step, and play up to it if it is still to come."""
        episode = self.step.episode if episode is None else episode
        if (index := self.line.find(episode, step)) is None:
            raise Refused(f"there is no episode {episode + 1}")
        self.look(index)
        if self.step.step < step and self.at_front and not self.step.done:
            self.run = Run(hurried=True, goal=step)
        elif self.step.step < step:
            raise Refused(f"episode {episode + 1} goes no further than this")

    def go_to_mark(self, direction: int) -> None:
        marks = self.line.marks
        # A long trace may not have been read that far yet.
        while (len(marks) < self.index or marks.next(self.index, direction) is None) and (
            self.line.mark(MARKS_AT_ONCE)
        ):
            with self.aside():
                pass
        if (index := marks.next(self.index, direction)) is None:
            raise Refused(f"there is no {'later' if direction > 0 else 'earlier'} mark")
        self.look(index)

    def switch(self, line: Line) -> None:
        """Look at another line, at the same moment."""
        index = line.find(self.step.episode, self.step.step)
        line.other, self.line = self.line, line
        self.look(line.last if index is None else index)

    def toggle_breakpoint(self, text: str) -> None:
        with refusing():
            point = parse_breakpoint(text, len(self.stage.seats))
        if point in self.breakpoints:
            self.breakpoints.remove(point)
            self.notice = f"Removed the breakpoint: {point.text}."
        else:
            self.breakpoints.append(point)
            self.notice = f"Breakpoint set: {point.text}. r runs to it, and R runs back to it."

    def forward(self) -> None:
        """Go one step on: through the history if there is more, and else by playing."""
        if self.index < self.line.last:
            self.seek(self.index + 1)
        elif self.step.done:
            raise Refused("the episode is over; n begins another")
        elif self.line.episode is None:
            raise Refused("the recording ends here; p plays on")
        elif (turn := self.line.scripted_turn()) is not None:
            self.advance(turn)
        elif self._must_move:
            raise Refused("it is your move; t hands the seat back")
        else:
            self.end_turn(Override())

    def tick(self) -> None:
        """One step of the run."""
        run = self.run
        if run is None:
            return
        if run.direction > 0:
            self.forward()
        else:
            self.seek(self.index - 1)
        step = self.step
        at_end = step.done or self._must_move if run.direction > 0 else self.index == 0
        if at_end or step.step == run.goal:
            self.run = None
        for point in self.breakpoints if run.goal is None and step.step else ():
            if seats := point.seats(self.line.before(self.index), step):
                self.run, self.seat = None, seats[0]
                self.notice = f"Stopped at a breakpoint: {point.text}. w says why."
                break

    def end_turn(self, move: Override) -> None:
        """Play a step, in which the human makes this move and sends what is in the outbox."""
        commands, self.outbox = self.outbox, {}
        self.advance(self.line.controls.turn(replace(move, commands=commands)))

    def advance(self, turn: Turn) -> None:
        """Play a step at the front of the line."""
        line, index = self.line, self.index
        self.extend(line, turn)
        if self.index == index:  # else the person went back while the step was being played
            self.seek(index + 1)

    def extend(self, line: Line, turn: Turn) -> None:
        """Add a step to a line, and check it against the line that it repeats."""
        assert line.episode is not None
        with self.aside():
            step = line.episode.advance(turn)
        line.append(step)
        if line.repeats is not None:
            line.controls = Controls.behind(turn)
            self.check(line, step)
        elif turn.method is not None:
            line.controls = replace(line.controls, method=None)

    def check(self, line: Line, step: Step) -> None:
        index = line.repeated(step)
        if line.repeats is None or index is None:
            line.repeats = None
        elif not line.repeats.trace.holds(index, step):
            self.notice = (
                f"The rerun diverges from the record at step {step.step} of episode "
                f"{step.episode + 1}: the world or a policy didn't repeat itself."
            )
            self.divergences.append(self.notice)
            line.other, line.repeats, self.run = line.repeats, None, None

    def new_episode(self, keep_bandits: bool) -> None:
        line = self.line
        if line.episode is None:
            raise Refused("this is a recording; p plays on from it")
        method = line.controls.method
        opening = line.episode.next_opening(keep_bandits and method is None)
        humans = () if self.human is None else (self.human,)
        opening = structs.replace(opening, method=method or opening.method, humans=humans)
        with self.aside():
            episode = self.game.begin(opening)
        line.episode, line.other, line.repeats = episode, None, None
        line.controls, self.outbox = replace(line.controls, method=None), {}
        line.append(episode.step)
        self.seek(line.last)

    def ask(self) -> Prompt | None:
        """Find out what the human has to go on, if it is their turn."""
        line, seat = self.line, self.human
        if self.prompt is None and seat is not None and self.at_front and not self.step.done:
            assert line.episode is not None
            with self.aside():
                self._prompt = (line, line.last, seat), line.episode.prompt(seat)
        return self.prompt

    def catch_up(self) -> bool:
        """Play a step of the other line, if it lags and needs no person. False if it didn't."""
        if (beside := self.beside) is None:
            return False
        other, index = beside
        last = other.trace[index]
        lags = index == other.last and (last.step < self.step.step or self.step.done)
        if not lags or last.done or other.episode is None:
            return False
        turn = other.scripted_turn()
        if turn is None and other.controls.human is not None:
            return False
        self.extend(other, turn or other.controls.turn())
        return True

    def work_out_alone(self) -> None:
        """Get a little nearer to each agent's expected score with no commands."""
        try:
            with self.aside():
                self.alone = next(self.game.alone)
        except (StopIteration, UserError):  # the latter if a recording's world can't be had, say
            self.alone_settled = True

    @property
    def _must_move(self) -> bool:
        if self.human is None or not self.at_front or self.line.scripted_turn() is not None:
            return False
        return self.step.agents[self.human].playing


@contextmanager
def refusing() -> Iterator[None]:
    """Turns a mistake in what the person typed into a notice, so that it doesn't end the game."""
    try:
        yield
    except UserError as error:
        raise Refused(str(error)) from None
