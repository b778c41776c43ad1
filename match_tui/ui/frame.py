"""All that a panel can reach: a snapshot of the game, and where the viewer is looking."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.moves import by_trust, command_keys, key_moves, order_keys, worded
from match_tui.play.snapshot import BranchSnapshot, Snapshot
from match_tui.records import Action, Move, Numbers, Opening, Stage, Step
from match_tui.ui.keys import BLIND_KEYS, DEBRIEF_KEYS, KEYS
from match_tui.ui.state import Call, UiState
from match_tui.ui.words import Phrase, Word

SAMPLES = 64  # of an episode, at most, for its curves
FIRST_SPAN = 32
RECENT = 100  # steps, over which commands are tallied


class Sample(NamedTuple):
    """What the curves need of a step, which is far smaller than its record."""

    step: int
    team: float
    trusted: Numbers  # how far each seat's teammates trust it
    incoming: Numbers  # the estimates of one agent
    outgoing: Numbers


class Frame:
    def __init__(self, snapshot: Snapshot, ui: UiState, branch: BranchSnapshot, index: int) -> None:
        self.snapshot, self.ui, self.branch, self.index = snapshot, ui, branch, index
        self.stage, self.steps, self.step = snapshot.stage, branch.steps, branch.steps[index]
        if snapshot.sight is not None and index == len(self.steps) - 1:
            self.step = replace(self.step, scene=snapshot.sight)
        self.seats, self.seat, self.ascii = range(len(self.stage.seats)), ui.seat, ui.ascii
        self.players = [seat for seat in self.seats if not self.stage.seats[seat].adviser]
        self.scores = [self.step.agents[seat].score for seat in self.players]
        self.at_front = branch.live and index == len(self.steps) - 1  # the next step is unplayed

        self.human = human = branch.human
        self.me = human or 0  # for what only a human sees
        self.own_seat = self.stage.seats[self.me]
        self.debriefing = bool(snapshot.debrief and self.at_front and not ui.debriefed)
        self.seated = human is not None and ui.page in ("game", "world", "trust")
        self.briefing = self.seated and self.at_front and not (ui.briefed or self.step.done)
        self.has_move = human is not None and self.step.agents[human].playing
        self.must_move = self.has_move and self.at_front and not branch.scripted
        self.moved = self.at_front and snapshot.move.follow is not None  # the step waits for others
        self.move_waits = ui.real_time or snapshot.company is not None  # for a tick, or for others
        # The viewer is a spectator, of a shared game or of a job's trace.
        self.watching = branch.growing is not None or (bool(snapshot.company) and human is None)
        self.caught_up = self.watching and index == len(self.steps) - 1
        self.prompt = prompt = snapshot.prompt if self.at_front else None
        self.inbox = by_trust(self.step.agents[self.me], prompt.inbox if prompt else ())
        # Commands go to the chosen seat, or else to the next one that can be reached.
        reachable = prompt.reachable if prompt else ()
        self.addressee = min(reachable, key=lambda other: (other < ui.seat, other), default=None)
        # The seat whose action the human is choosing.
        self.actor = human if self.has_move and not ui.commanding else self.addressee
        # The agent whom a picture that is too large stays with.
        self.focus = human if human is not None and self.seated and self.has_move else ui.seat

    @cached_property
    def keys(self) -> dict[str, Call]:
        """The app's own that may be used now."""
        keys = {k: call for k, call in KEYS.items() if k in BLIND_KEYS or not self.snapshot.blind}
        keys |= DEBRIEF_KEYS if self.debriefing and self.ui.page == "game" else {}
        allowed = set(keys if self.ui.keys is None else self.ui.keys).difference(self._barred())
        return {k: call for k, call in keys.items() if k in allowed}

    @cached_property
    def bound(self) -> dict[str, Move]:
        """The keys that now make a move or a command."""
        if not self.seated or self.step.done or self.actor is None:
            return {}
        return key_moves(self.worded.seats[self.actor])

    @cached_property
    def command_keys(self) -> dict[str, Move]:
        """The keys that tell the addressee to make a move."""
        if not self.seated or self.addressee is None:
            return {}
        keys = command_keys(self.stage.seats[self.addressee])
        return {key: move for key, move in keys.items() if key not in self.bound}

    @cached_property
    def order_keys(self) -> dict[str, str]:
        return order_keys(self.stage) if self.seated and self.prompt else {}

    @property
    def can_choose(self) -> bool:
        """Whether the human has a move that they can pick or type."""
        prompt = self.prompt
        typed = self.own_seat.bounds or (prompt and self.human in prompt.text_seats)
        return self.has_move and bool(typed or (prompt and prompt.legal))

    @property
    def leader(self) -> int | None:
        """Whom to follow: the teammate just obeyed, or else one who speaks, or else the chosen."""
        obeyed = self.step.agents[self.me].followed
        candidates = obeyed, *(command.speaker for command in self.inbox), self.seat, *self.seats
        return next((seat for seat in candidates if seat not in (None, self.human)), None)

    @cached_property
    def worded(self) -> Stage:
        """With the names that moves have in the next step."""
        return worded(self.stage, self.step.scene)

    @cached_property
    def worded_before(self) -> Stage:
        """With the names that moves had in this step."""
        return worded(self.stage, self.steps.before(self.index).scene)

    @cached_property
    def recent(self) -> list[Step]:
        return self.steps[self.index - min(self.step.step, RECENT) + 1 : self.index + 1]

    @cached_property
    def opening(self) -> Opening:
        with suppress(UserError):  # a damaged first step mustn't hide the others
            return self.steps.opening(self.index)
        return Opening()

    @cached_property
    def extent(self) -> range:
        return self.steps.extent(self.index)

    @cached_property
    def span(self) -> int:
        """The steps on a time axis. While the episode grows it doubles, so the past stays put."""
        steps = len(self.extent) - 1
        if not self.branch.live or self.steps[self.extent[-1]].done:
            return max(steps, 1)
        if self.snapshot.tick and self.snapshot.steps_left:  # the axis then agrees with the clock
            return steps + self.snapshot.steps_left
        return max(FIRST_SPAN, 1 << steps.bit_length())

    @cached_property
    def samples(self) -> list[Sample]:
        """The episode so far, thinned out."""
        indices = [*range(self.extent.start, self.index, -(-self.span // SAMPLES)), self.index]
        seat, players = self.seat if self.ui.page == "agent" else 0, tuple(self.players)
        return [_sample(self.steps.read, index, seat, players) for index in indices]

    def beside(self) -> Frame | None:
        """The same moment in the other branch; at the end, the other's end."""
        other, step = self.snapshot.other, self.step
        if other is None or (index := other.steps.find(step.episode, step.step)) is None:
            return None
        index = other.steps.extent(index)[-1] if step.done else index
        return Frame(self.snapshot, self.ui, other, index)

    def allows(self, action: Action) -> bool:
        """False for one of the human's listed moves that is illegal now."""
        listed = (move.action for move in self.own_seat.moves)
        return self.prompt is None or action in self.prompt.legal or action not in listed

    def is_human(self, seat: int) -> bool:
        return seat in self.branch.controls.humans or seat in self.step.turn.humans

    def name(self, seat: int) -> str:
        if not self.is_human(seat):
            return self.stage.seats[seat].name
        alone = self.snapshot.company is None and len(self.step.turn.humans) < 2
        return "you" if seat == self.human or alone else "person"

    def _barred(self) -> str:
        """The keys that this viewer lacks because the game isn't its own."""
        company, barred = self.snapshot.company, "" if self.snapshot.branching else "timCh"
        if company is not None:
            barred += "pxv" + "nN" * (self.watching or self.snapshot.debrief is None)
            barred += "aofcD" if self.watching else "+=-" * self.ui.real_time
        may_hand_over = company and (company.seats or (company.missing and not self.watching))
        return barred + "H" * (not may_hand_over)

    def title(self, seat: int) -> Phrase:
        return [Word(f" {seat + 1} ", "badge", seat), Word(f" {self.name(seat)}", seat=seat)]


@lru_cache(maxsize=8 * SAMPLES)
def _sample(read: Callable[[int], Step], index: int, seat: int, players: tuple[int, ...]) -> Sample:
    step = read(index)
    agents, team = step.agents, sum(step.agents[n].score for n in players) / len(players)
    trusts = ([agents[n].trust[arm] for n in players if n != arm] for arm in range(len(agents)))
    trusted = tuple(sum(trust) / max(len(trust), 1) for trust in trusts)
    agent = agents[seat]
    return Sample(step.step, team, trusted, agent.incoming.estimate, agent.outgoing.estimate)
