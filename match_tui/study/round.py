"""A round: one blind episode that only goes forward, each step on disk before anyone sees it."""

import msgspec
from msgspec.structs import replace

from match_tui.play import requests
from match_tui.play.blind import Blind, Blindfold
from match_tui.play.branch import Branch
from match_tui.play.controls import Controls, KeyTime, Order
from match_tui.play.game import Game, Refused
from match_tui.play.session import Progress, Session
from match_tui.records import Action, Opening
from match_tui.study.log import Commanded, Ordered, Played, Timing
from match_tui.study.participant import Participant
from match_tui.study.schedule import Round
from match_tui.traces import Header, Trace
from match_tui.traces.format import encode
from match_tui.traces.lines import Lines


class NoteCommand(requests.Request, frozen=True):
    """Save a command that waits for the next move, which may be long in coming."""

    seat: int
    action: Action
    commanded: KeyTime | None


class RoundSession(Session):
    """It begins where the round was left, and `outbox` has what was waiting to be sent then."""

    def __init__(self, game: Game, participant: Participant, round: Round) -> None:
        self.participant, self.round, self._file = participant, round, participant.trace(round)
        condition, stage = participant.plan.conditions[round.condition], game.scenario.stage
        self.human = human = condition.human
        self.outbox: dict[int, Action] = {}
        # Rounds differ in the shard, so that agents practise once, and are the same for everyone.
        episode = game.begin(Opening(shard=round.seed, humans=(human,)))
        header = replace(Header.of(game.settings, stage), settings=condition.settings)
        (memory := Lines(None)).append(encode(header))
        branch = Branch("", Trace(header, memory, None, writable=True), episode, Controls(human))
        branch.append(episode.step)
        super().__init__(game, branch, Blind(shuffle=round.seed, debrief=False))

        self._file.resume()
        for line in [encode(header), encode(episode.step)][len(self._file.read(bytes, stop=2)) :]:
            self._file.append(line)
        with Trace.open(self._file.path) as stored:
            for index, step in enumerate(stored):
                if index:
                    branch.append(episode.advance(step.turn))
                if not stored.holds(index, episode.step):
                    participant.record(Played(Timing.now(), round.number, whole=False))
                    return
        self._recall_commands()
        self._go_on()

    @property
    def over(self) -> bool:
        return self.participant.task != self.round

    def apply(self, request: requests.Request, progress: Progress = lambda *_: None) -> None:
        seats, place = self._blindfold.seats, (self.round.number, self.branch.last.step + 1)
        match request:
            case requests.Advance() if self.over:
                raise Refused("the round is over")
            case requests.Advance(moved=key):
                super().apply(request)
                self._save(_timing(key))
                self._go_on()
            case NoteCommand(seat, action, key):
                self.participant.record(Commanded(_timing(key), *place, seats[seat], action))
            case requests.GiveOrder(seat, name, key):
                super().apply(request)
                self.participant.record(Ordered(_timing(key), *place, seats[seat], name))
            case _:
                super().apply(request)

    @property
    def _blindfold(self) -> Blindfold:
        blindfold = self.blindfold
        assert blindfold is not None
        return blindfold

    def _recall_commands(self) -> None:
        """An order still stands if it has sent a command in every step since it was given."""
        branch, broadcast = self.branch, self.game.settings.broadcast
        for event in self.participant.commands(self.round):
            order = None
            if isinstance(event, Ordered):
                since = (step.turn.overrides[self.human] for step in branch.steps[event.step :])
                if event.order and all(move.commands for move in since):
                    order = Order(event.listener, event.order)
                self.outbox = {}
            elif event.step > branch.last.step:
                command = {self._blindfold.number(event.listener): event.action}
                self.outbox = (self.outbox if broadcast else {}) | command
            branch.controls = Controls(self.human, order=order)

    def _go_on(self) -> None:
        """Once the participant has finished, their teammates play on without them."""
        adviser = self.game.scenario.stage.seats[self.human].adviser
        while not ((step := self.branch.last).done or adviser or step.agents[self.human].playing):
            super().apply(requests.Advance())
            self._save(None)
        if step.done:
            self.participant.record(Played(Timing.now(), self.round.number, whole=True))
        elif self.prompt is None:
            super().apply(requests.Request())

    def _save(self, timing: Timing | None) -> None:
        """A trace's readers pass over keys that they don't know."""
        line = encode(self.branch.last)
        if timing is not None:
            line = b'{"timing":' + msgspec.json.encode(timing) + b"," + line[1:]
        self._file.append(line)


def _timing(key: KeyTime | None) -> Timing:
    return Timing.now(key.reaction if key else None)
