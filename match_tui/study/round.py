"""A round: one blind episode that only goes forward, each step on disk before anyone sees it."""

import msgspec
from msgspec.structs import replace

from match_tui.core.override import Override
from match_tui.play import requests
from match_tui.play.blind import Blind
from match_tui.play.branch import Branch
from match_tui.play.controls import Controls, KeyTime, Order
from match_tui.play.game import Game, Refused
from match_tui.play.session import HOST, Progress, Session, Viewer
from match_tui.play.turn import Entry
from match_tui.records import Action, Opening
from match_tui.study.log import Commanded, Ordered, Played, Timing
from match_tui.study.participant import Participant
from match_tui.study.schedule import Round
from match_tui.traces import Header, Trace
from match_tui.traces.format import encode
from match_tui.traces.lines import Lines


class RoundSession(Session):
    """It begins where the round was left, with any command that was waiting to be sent."""

    def __init__(self, game: Game, participant: Participant, round: Round) -> None:
        self.participant, self.round, self._file = participant, round, participant.trace(round)
        condition, stage = participant.plan.conditions[round.condition], game.scenario.stage
        self.human = human = condition.human
        # Rounds differ in the shard, so that agents practise once, and are the same for everyone.
        episode = game.begin(Opening(shard=round.seed, humans=(human,)))
        header = replace(Header.of(game.settings, stage), settings=condition.settings)
        (memory := Lines(None)).append(encode(header))
        branch = Branch("", Trace(header, memory, None, writable=True), episode)
        branch.controls = Controls((human,))
        branch.append(episode.step)
        super().__init__(game, branch, Blind(shuffle=round.seed, debrief=False), condition.tick)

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
        self._play_out()

    @property
    def over(self) -> bool:
        return self.participant.task != self.round

    def apply(
        self,
        request: requests.Request,
        viewer: Viewer = HOST,
        progress: Progress = lambda *_: None,
    ) -> None:
        seats, step = self.shuffled(self.human, 0).seats, self.branch.last.step
        place = self.round.number, step + 1
        match request:
            case requests.Submit(asked, move, key) if asked == step:
                for seat, action in (move.commands or {}).items():
                    self.participant.record(Commanded(_timing(key), *place, seats[seat], action))
                super().apply(request, viewer)
            case requests.GiveOrder(seat, name, key):
                super().apply(request, viewer)
                self.participant.record(Ordered(_timing(key), *place, seats[seat], name))
            case _:
                super().apply(request, viewer)

    def play_step(self) -> None:
        if self.over:
            raise Refused("the round is over")
        key = self.next.entries.get(self.human, Entry()).moved
        super().play_step()
        self._save(_timing(key))
        self._play_out()

    def _recall_commands(self) -> None:
        """An order still stands if it has sent a command in every step since it was given."""
        branch, broadcast = self.branch, self.game.settings.broadcast
        outbox: dict[int, Action] = {}
        for event in self.participant.commands(self.round):
            self.next.orders = {}
            if isinstance(event, Ordered):
                since = (step.turn.overrides[self.human] for step in branch.steps[event.step :])
                if event.order and all(move.commands for move in since):
                    self.next.orders = {self.human: Order(event.listener, event.order)}
                outbox = {}
            elif event.step > branch.last.step:
                outbox = (outbox if broadcast else {}) | {event.listener: event.action}
        self.next.entries = {self.human: Entry(Override(commands=outbox))}

    def _play_out(self) -> None:
        """Once the participant has finished, their teammates play on without them."""
        adviser = self.game.scenario.stage.seats[self.human].adviser
        while not ((step := self.branch.last).done or adviser or step.agents[self.human].playing):
            super().play_step()
            self._save(None)
        if step.done:
            self.participant.record(Played(Timing.now(), self.round.number, whole=True))
        self.next.ask(self.branch)

    def _save(self, timing: Timing | None) -> None:
        """A trace's readers pass over keys that they don't know."""
        line = encode(self.branch.last)
        if timing is not None:
            line = b'{"timing":' + msgspec.json.encode(timing) + b"," + line[1:]
        self._file.append(line)


def _timing(key: KeyTime | None) -> Timing:
    return Timing.now(key.reaction if key else None)
