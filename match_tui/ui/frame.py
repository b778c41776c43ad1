"""All that a panel can reach: a snapshot of the game, and where the viewer is looking."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from match_tui.play.history import History
from match_tui.play.moves import by_trust, key_moves
from match_tui.play.snapshot import BranchSnapshot, Snapshot
from match_tui.play.words import Phrase, Word
from match_tui.records import Command, Move, Numbers, Prompt, Stage, Step
from match_tui.ui.state import UiState

SAMPLES = 64  # of an episode, at most, for its curves
FIRST_SPAN = 32


class Sample(NamedTuple):
    """What the curves need of a step, which is far smaller than its record."""

    step: int
    team: float
    trusted: Numbers  # how far each seat's teammates trust it
    incoming: Numbers  # the estimates of one agent
    outgoing: Numbers


@dataclass(frozen=True)
class Frame:
    snapshot: Snapshot
    ui: UiState
    branch: BranchSnapshot
    index: int

    @property
    def stage(self) -> Stage:
        return self.snapshot.stage

    @property
    def steps(self) -> History:
        return self.branch.steps

    @cached_property
    def step(self) -> Step:
        return self.steps[self.index]

    @property
    def before(self) -> Step:
        return self.steps.before(self.index)

    @property
    def seats(self) -> range:
        return range(len(self.stage.seats))

    @property
    def players(self) -> list[int]:
        return [seat for seat in self.seats if not self.stage.seats[seat].adviser]

    @property
    def seat(self) -> int:
        return self.ui.seat

    @property
    def ascii(self) -> bool:
        return self.ui.ascii

    @property
    def at_front(self) -> bool:
        """Whether the next step has yet to be played."""
        return self.branch.live and self.index == len(self.steps) - 1

    @cached_property
    def extent(self) -> range:
        return self.steps.extent(self.index)

    @cached_property
    def span(self) -> int:
        """The steps on a time axis. While the episode grows it doubles, so the past stays put."""
        steps = len(self.extent) - 1
        if not self.branch.live or self.steps[self.extent[-1]].done:
            return max(steps, 1)
        return max(FIRST_SPAN, 1 << steps.bit_length())

    @cached_property
    def course(self) -> list[Sample]:
        """The episode so far, thinned out."""
        indices = [*range(self.extent.start, self.index, -(-self.span // SAMPLES)), self.index]
        seat, players = self.seat if self.ui.page == "agent" else 0, tuple(self.players)
        return [_sample(self.steps.read, index, seat, players) for index in indices]

    def beside(self) -> "Frame | None":
        """The same moment in the other branch; at the end, the other's end."""
        other, step = self.snapshot.other, self.step
        if other is None or (index := other.steps.find(step.episode, step.step)) is None:
            return None
        return replace(
            self, branch=other, index=other.steps.extent(index)[-1] if step.done else index
        )

    def name(self, seat: int) -> str:
        human = self.human == seat or seat in self.step.turn.humans
        return "you" if human else self.stage.seats[seat].name

    def title(self, seat: int) -> Phrase:
        return [Word(f" {seat + 1} ", "badge", seat), Word(f" {self.name(seat)}", seat=seat)]

    @property
    def scores(self) -> list[float]:
        return [self.step.agents[seat].score for seat in self.players]

    @property
    def human(self) -> int | None:
        return self.branch.controls.human

    @property
    def seated(self) -> bool:
        """Whether a person holds a seat, on a page where they can play."""
        return self.human is not None and self.ui.page in ("game", "world")

    @property
    def has_move(self) -> bool:
        return self.human is not None and self.step.agents[self.human].playing

    @property
    def must_move(self) -> bool:
        return self.has_move and self.at_front and not self.branch.scripted

    @property
    def prompt(self) -> Prompt | None:
        return self.snapshot.prompt if self.at_front else None

    @property
    def inbox(self) -> list[Command]:
        return by_trust(self.step.agents[self.human or 0], self.prompt.inbox if self.prompt else ())

    @property
    def addressee(self) -> int | None:
        """The chosen seat if the human can command it, and else the next one that they can."""
        reachable = self.prompt.reachable if self.prompt else ()
        return min(reachable, key=lambda other: (other < self.seat, other), default=None)

    @property
    def actor(self) -> int | None:
        """The seat whose action the human is choosing: their own, or the one that they command."""
        return self.human if self.has_move and not self.ui.commanding else self.addressee

    @property
    def bound(self) -> dict[str, Move]:
        """The keys that now make a move or a command."""
        if not self.seated or self.step.done or self.actor is None:
            return {}
        return key_moves(self.stage.seats[self.actor])


@lru_cache(maxsize=8 * SAMPLES)
def _sample(read: Callable[[int], Step], index: int, seat: int, players: tuple[int, ...]) -> Sample:
    step = read(index)
    agents, team = step.agents, sum(step.agents[n].score for n in players) / len(players)
    trusts = ([agents[n].trust[arm] for n in players if n != arm] for arm in range(len(agents)))
    trusted = tuple(sum(trust) / max(len(trust), 1) for trust in trusts)
    return Sample(
        step.step, team, trusted, agents[seat].incoming.estimate, agents[seat].outgoing.estimate
    )
