"""A round: one blind episode that only goes forward, each step on disk before anyone sees it."""

import math
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from match_tui.core.override import Override
from match_tui.play import requests
from match_tui.play.blind import Blind
from match_tui.play.branch import Branch
from match_tui.play.controls import Controls, KeyTime, Order
from match_tui.play.game import Game, Refused
from match_tui.play.session import HOST, Session, Viewer
from match_tui.play.turn import Entry
from match_tui.records import Action, Opening
from match_tui.study.participant import Commanded, Ordered, Participant, Played, Timing
from match_tui.study.schedule import Round
from match_tui.traces import Header, Trace
from match_tui.traces.format import encode
from match_tui.traces.lines import Lines, read_lines


class RoundSession(Session):
    """It begins where the round was left, with any command that was waiting to be sent.

    Each player's folder gets the whole trace, with that player's own timings.
    """

    def __init__(self, game: Game, players: Sequence[Participant], round: Round) -> None:
        self.round, self.over = round, False
        self.players = {player.seat_in(round): player for player in players}
        condition, humans = players[0].plan.conditions[round.condition], tuple(sorted(self.players))
        # Rounds differ in the shard, so that agents practise once, and are the same for everyone.
        episode = game.begin(Opening(shard=round.seed, humans=humans))
        header = replace(Header.of(game.settings, game.scenario.stage), settings=condition.settings)
        (memory := Lines(None)).append(encode(header))
        branch = Branch("", Trace(header, memory, None, writable=True), episode)
        branch.controls = Controls(humans)
        branch.append(episode.step)
        blind = Blind(shuffle=round.seed, debrief=False)
        super().__init__(game, branch, blind, condition.tick, shared=len(players) > 1)

        # A step that a crash left in only some of the traces was never shown to anyone.
        saved = min(len(read_lines(player.trace(round), bytes)) for player in players)
        for player in players:
            player.resume(player.trace(round), saved)
            for line in [encode(header), encode(episode.step)][saved:]:
                player.append(player.trace(round), line)
        with Trace.open(players[0].trace(round)) as stored:
            for index, step in enumerate(stored):
                if index:
                    branch.append(episode.advance(step.turn))
                if not stored.holds(index, episode.step):
                    self._finish(whole=False)
                    return
        for seat in humans:
            self._recall_commands(seat)
        self._play_out()

    def apply(self, request: requests.Request, viewer: Viewer = HOST) -> None:
        seat, place = self.seat_of(viewer), (self.round.number, self.branch.last.step + 1)
        super().apply(request, viewer)
        assert seat is not None
        player, true_seats = self.players[seat], self.shuffled(seat, 0).seats
        match request:
            case requests.Submit(_, move, key):
                for listener, action in (move.commands or {}).items():
                    player.record(Commanded(_timing(key), *place, true_seats[listener], action))
            case requests.GiveOrder(listener, name, key):
                player.record(Ordered(_timing(key), *place, true_seats[listener], name))

    def leave(self, viewer: Viewer) -> None:
        """The clock stops, and the game waits for a new move from that seat."""
        super().leave(viewer)
        if viewer.seat is not None:
            self.due = math.inf
            self.next.entries.pop(viewer.seat, None)

    def play_step(self) -> None:
        if self.over:
            raise Refused("the round is over")
        keys = {seat: self.next.entries.get(seat, Entry()).moved for seat in self._active}
        super().play_step()
        self._save(keys)
        self._play_out()

    @property
    def _active(self) -> list[int]:
        """The people who have a turn in the next step."""
        seats, agents = self.game.scenario.stage.seats, self.branch.last.agents
        return [seat for seat in self.players if agents[seat].playing or seats[seat].adviser]

    def _recall_commands(self, seat: int) -> None:
        """Restore the seat's unsent commands, and its order if that has sent one in every step."""
        branch, broadcast = self.branch, self.game.settings.broadcast
        outbox: dict[int, Action] = {}
        for event in self.players[seat].commands(self.round):
            self.next.orders.pop(seat, None)
            if isinstance(event, Ordered):
                since = (step.turn.overrides[seat] for step in branch.steps[event.step :])
                if event.order and all(move.commands for move in since):
                    self.next.orders[seat] = Order(event.listener, event.order)
                outbox = {}
            elif event.step > branch.last.step:
                outbox = (outbox if broadcast else {}) | {event.listener: event.action}
        self.next.entries[seat] = Entry(Override(commands=outbox))

    def _play_out(self) -> None:
        """Once the people have finished, their teammates play on without them."""
        while not (self.branch.last.done or self._active):
            super().play_step()
            self._save({})
        if self.branch.last.done:
            self._finish(whole=True)
        self.next.ask(self.branch)

    def _save(self, keys: dict[int, KeyTime | None]) -> None:
        """A trace's readers pass over `timing`, as over any key that they don't know."""
        step = encode(self.branch.last)
        for seat, player in self.players.items():
            timing = b'{"timing":' + msgspec.json.encode(_timing(keys.get(seat))) + b","
            player.append(player.trace(self.round), timing + step[1:] if seat in keys else step)

    def _finish(self, whole: bool) -> None:
        self.over = True
        for player in self.players.values():
            player.record(Played(Timing.now(), self.round.number, whole))


def _timing(key: KeyTime | None) -> Timing:
    return Timing.now(key.reaction if key else None)
