"""All that a frame shows: records, and where the person is looking."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from match_tui.play.line import Line
from match_tui.play.session import Session
from match_tui.play.words import Phrase, Word
from match_tui.records import Numbers, Stage, Step

Page = Literal["game", "why", "agent", "log", "world"]

SAMPLES = 64  # of an episode, at most, for its curves
FIRST_SPAN = 32


@dataclass
class Looking:
    """The state of the screen itself."""

    page: Page = "game"
    scroll: int = 0
    ascii: bool = False
    colour: bool = True
    revealed: bool = False  # show what the human's seat may not see
    side_by_side: bool = True
    commanding: bool = False  # the next arrow is a command
    busy: bool = False  # a key is waiting for a slow job
    size_is_assumed: bool = False

    @property
    def at_game(self) -> bool:
        """Whether the page is one on which a person can play."""
        return self.page in ("game", "world")


class Sample(NamedTuple):
    """What the curves need of a step, which is far smaller than its record."""

    step: int
    team: float
    trusted: Numbers  # how far each seat's teammates trust it
    trust: Numbers  # the rest are one agent's
    incoming: Numbers
    outgoing: Numbers


@dataclass(frozen=True)
class View:
    session: Session
    looking: Looking
    line: Line
    index: int
    step: Step

    @property
    def stage(self) -> Stage:
        return self.session.stage

    @property
    def seats(self) -> range:
        return range(len(self.stage.seats))

    @property
    def players(self) -> list[int]:
        return [seat for seat in self.seats if not self.stage.seats[seat].adviser]

    @property
    def seat(self) -> int:
        return self.session.seat

    @property
    def ascii(self) -> bool:
        return self.looking.ascii

    @cached_property
    def before(self) -> Step:
        return self.line.before(self.index)

    @cached_property
    def extent(self) -> range:
        return self.line.extent(self.index)

    @cached_property
    def span(self) -> int:
        """The steps on a time axis. While the episode grows it doubles, so the past stays put."""
        steps = len(self.extent) - 1
        if self.line.episode is None or self.line.trace[self.extent[-1]].done:
            return max(steps, 1)
        return max(FIRST_SPAN, 1 << steps.bit_length())

    @cached_property
    def course(self) -> list[Sample]:
        """The episode so far, thinned out."""
        stride = -(-self.span // SAMPLES)
        indices = [*range(self.extent.start, self.index, stride), self.index]
        seat = self.seat if self.looking.page == "agent" else 0
        return [_sample(self.line, index, seat) for index in indices]

    def at(self, line: Line, index: int) -> "View":
        return replace(self, line=line, index=index, step=line.trace[index])

    def name(self, seat: int) -> str:
        human = self.line.controls.human == seat or seat in self.step.turn.humans
        return "you" if human else self.stage.seats[seat].name

    def title(self, seat: int) -> Phrase:
        return [Word(f" {seat + 1} ", "badge", seat), Word(f" {self.name(seat)}", seat=seat)]


def player_scores(stage: Stage, step: Step) -> list[float]:
    return [a.score for a, seat in zip(step.agents, stage.seats, strict=True) if not seat.adviser]


def team_score(stage: Stage, step: Step) -> float:
    scores = player_scores(stage, step)
    return sum(scores) / len(scores)


@lru_cache(maxsize=8 * SAMPLES)
def _sample(line: Line, index: int, seat: int) -> Sample:
    step, stage = line.trace[index], line.trace.header.stage
    listeners = [n for n, place in enumerate(stage.seats) if not place.adviser]
    trusted = []
    for speaker in range(len(step.agents)):
        trust = [step.agents[n].trust[speaker] for n in listeners if n != speaker]
        trusted.append(sum(trust) / max(len(trust), 1))
    agent = step.agents[seat]
    estimates = agent.incoming.estimate, agent.outgoing.estimate
    return Sample(step.step, team_score(stage, step), tuple(trusted), agent.trust, *estimates)
