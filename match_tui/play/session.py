"""A game's people and clock, and what each request does to them."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from msgspec import Struct, structs

from match_tui.core.errors import UserError
from match_tui.play import requests
from match_tui.play.blind import Blind, Blindfold
from match_tui.play.branch import Branch, Branches
from match_tui.play.debrief import work_out_debrief
from match_tui.play.episode import Episode
from match_tui.play.game import Game, Refused
from match_tui.play.snapshot import Alone, Debrief
from match_tui.play.turn import NextTurn
from match_tui.records import Turn


class Viewer(Struct, eq=False):
    """Whoever looks at a game. The host started it, and a visitor is a stranger to its machine."""

    role: Literal["host", "guest", "visitor"] = "host"
    seat: int | None = None  # in a shared game; `Session.admit` fills it in
    watching: bool = False


HOST = Viewer()  # the person who has a game to themselves, or the program that hosts it


class Late(Refused):
    """A move came for a step that has been played."""


class Session:
    """The people's seats are `original.controls.humans`.

    Without a `tick`, a step is played once every person has moved. With one, the first such step
    starts the clock. A `shared` game can have several viewers, so it has no branch and no pause.
    """

    def __init__(
        self,
        game: Game,
        original: Branch,
        blind: Blind | None = None,
        tick: float | None = None,
        shared: bool = False,
    ) -> None:
        self.game, self.branches, self.blind = game, Branches(game, original), blind
        self.tick, self.shared, self.next = tick, shared, NextTurn(tick is not None)
        self.due = math.inf  # when the clock next ticks, by `time.monotonic`
        self.methods: tuple[str, ...] = ()
        self.alone, self._alone_wanted = Alone(), False
        self._better_alone = _settling(self.alone, game.alone())
        self.revealed = False
        # For a shared game: who holds each seat. One who has dropped leaves None behind.
        self.seated: dict[int, Viewer | None] = {}
        self._open_seats = original.controls.humans
        self._unblinded: set[int] = set()
        self._ready: dict[int, bool] = {}  # who wants a new episode, and whether with kept bandits

        @lru_cache(maxsize=256)
        def shuffled(seat: int, episode: int) -> Blindfold:
            header = original.trace.header
            seed = header.seed if blind is None or blind.shuffle is None else blind.shuffle
            return Blindfold.shuffled(header.stage, seat, seed, episode)

        self.shuffled = shuffled

    @property
    def branch(self) -> Branch:
        return self.branches.current

    @property
    def ticking(self) -> bool:
        return self.due < math.inf

    @property
    def awaited(self) -> tuple[int, ...]:
        """The people for whom the game is waiting.

        One who has finished can still command, but is waited for only if all have finished.
        """
        humans, last = self.branch.controls.humans, self.branch.last
        if last.done:
            debriefed = (seat for seat in humans if seat in self.branch.debriefs)
            return tuple(seat for seat in debriefed if self._ready and seat not in self._ready)
        seats = self.branch.trace.header.stage.seats
        active = [seat for seat in humans if last.agents[seat].playing or seats[seat].adviser]
        waiting = () if self.ticking else active or humans
        return tuple(seat for seat in waiting if self.next.move(seat).follow is None)

    def seat_of(self, viewer: Viewer) -> int | None:
        return viewer.seat if self.shared else next(iter(self.branch.controls.humans), None)

    def blindfold(self, seat: int | None) -> Blindfold | None:
        """None if this seat sees the true seats. Each episode has its own."""
        if self.blind is None or seat is None or seat in self._unblinded:
            return None
        return self.shuffled(seat, self.branch.last.episode)

    def admit(self, viewer: Viewer) -> None:
        """Seat a viewer of a shared game, in place of any other viewer or the seat's policy."""
        if viewer.watching:
            if self.blind is not None:
                raise Refused("a blind game admits no spectators")
            viewer.seat = None
            return
        humans = self.branch.controls.humans
        free = (seat for seat in humans if self.seated.get(seat) is None)
        if (seat := next(free, None) if viewer.seat is None else viewer.seat) is None:
            raise Refused("no seat is free; --seat N takes yours back, and --watch looks on")
        if seat not in self._open_seats:
            numbers = ", ".join(str(each + 1) for each in self._open_seats)
            raise Refused(f"seat {seat + 1} isn't for a person; these are: {numbers}")
        if (holder := self.seated.get(seat)) and holder.role == "host":
            raise Refused(f"seat {seat + 1} is the host's")
        viewer.seat, self.seated[seat] = seat, viewer
        self.branch.controls = self.branch.controls._replace(humans=tuple(sorted({*humans, seat})))

    def leave(self, viewer: Viewer) -> None:
        if viewer.seat is not None and self.seated.get(viewer.seat) is viewer:
            self.seated[viewer.seat] = None

    def apply(self, request: requests.Request, viewer: Viewer = HOST) -> None:
        """Raises `Refused` if it can't be done, and the game then goes on."""
        seat, before = self.seat_of(viewer), self.branch
        refusal: Refused | None = None
        try:
            self._check_allowed(request, viewer)
            if blindfold := self.blindfold(seat):
                request = blindfold.request(request, debriefed=seat in self.branch.debriefs)
            self._apply(request, seat)
        except Refused as error:
            refusal = error
        if self.branch is not before:
            self._clear_turn()
        self.next.ask(self.branch)
        if refusal:
            raise refusal

    def play_step(self) -> None:
        """Play the next step with what people have put in. Every live step goes through here."""
        self._check_unfinished()
        turn, self.branch.repeats = self.next.turn(self.branch), None
        self._play(turn)

    def play_tick(self) -> None:
        """Call this once `due` has passed. The clock keeps its pace, but makes up for no pause."""
        assert self.tick is not None
        due, self.due, now = self.due, math.inf, time.monotonic()
        self.play_step()
        if not self.branch.last.done:
            self.due = (due if now - due < 1 / self.tick else now) + 1 / self.tick

    def has_work(self) -> bool:
        """There is none while the clock runs, since a piece of work could delay a tick."""
        unmarked = len(self.branch.marker.marks) < len(self.branch.trace)
        estimating = self.branch.debriefing or self._alone_wanted
        return bool(unmarked or estimating or self.branches.lagging()) and not self.ticking

    def work(self) -> bool:
        """A little of what can wait. True if a viewer has something new to see."""
        branch, alone = self.branch, self.alone
        if self.branches.catch_up():
            return True
        if branch.debriefing:
            seat, better = next(iter(branch.debriefing.items()))
            before, branch.debriefs[seat] = branch.debriefs[seat], next(better)
            if branch.debriefs[seat].settled:
                del branch.debriefing[seat]
            return branch.debriefs[seat] is not before
        if self._alone_wanted:
            self.alone = next(self._better_alone)
            self._alone_wanted = not self.alone.settled
            return self.alone is not alone
        return branch.mark() and not self.has_work()

    def _check_allowed(self, request: requests.Request, viewer: Viewer) -> None:
        seated = self.seat_of(viewer) in self.branch.controls.humans
        match request:
            case requests.Refresh() | requests.FindMark() | requests.WorkOutAlone():
                allowed = True
            case requests.Submit() | requests.GiveOrder() | requests.Unblind():
                allowed = seated
            case requests.NewEpisode():
                allowed = seated or not self.shared
            case requests.FillSeats():
                allowed = seated and self.shared
            case requests.HandOver():
                allowed = self.shared and viewer.role == "host"
            case requests.Advance() | requests.SetClock():
                allowed = not self.shared
            case _:
                allowed = not self.shared and viewer.role == "host"
        if not allowed:
            raise Refused("that can't be done in this game")

    def _apply(self, request: requests.Request, human: int | None) -> None:
        branch = self.branch
        match request:
            case requests.Submit(step) if human is not None:
                if step != len(branch.trace) - 1:
                    raise Late("")
                self._check_unfinished()
                self.next.submit(branch, human, request)
                self._go_on()
            case requests.GiveOrder() if human is not None:
                self._check_unfinished()
                self.next.give_order(branch, human, request)
            case requests.Advance():
                self._advance()
            case requests.SetClock(tick):
                due = self.due if self.ticking else time.monotonic()
                self.tick, self.due = tick or self.tick, due if tick else math.inf
            case requests.HandOver(seat):
                self._hand_over([seat])
            case requests.FillSeats():
                self._hand_over([n for n in branch.controls.humans if not self.seated.get(n)])
            case requests.NewEpisode(keep_bandits) if self.shared and human is not None:
                if not branch.last.done:
                    raise Refused("the episode isn't over")
                self._ready[human] = keep_bandits
                self._go_on()
            case requests.NewEpisode(keep_bandits):
                self._new_episode(keep_bandits)
            case requests.Unblind() if self.shared and human is not None:
                self._unblinded.add(human)
            case requests.Unblind():
                self.blind = None
            case requests.CheckMethod(method):
                self.game.check_method(method)
            case requests.SetControls(controls):
                if controls.humans != branch.controls.humans:
                    self._clear_turn()
                branch.controls, branch.repeats = controls, None
            case requests.WhatIf():
                self.branches.apply(request)
            case requests.ListMethods():
                self.methods = self.game.methods()
            case requests.FindMark(index, direction):
                branch.find_mark(index, direction)
            case requests.WorkOutAlone():
                self._alone_wanted = not self.alone.settled
            case requests.ToggleReveal():
                self.revealed = not self.revealed

    def _hand_over(self, seats: list[int]) -> None:
        branch = self.branch
        others = tuple(each for each in branch.controls.humans if each not in seats)
        branch.controls = branch.controls._replace(humans=others)
        self.seated |= dict.fromkeys(seats)
        self.next.ask(branch)  # a policy may have a command for someone who has moved
        self._go_on()

    def _go_on(self) -> None:
        """Begin the next step or episode, if the game has only been waiting for people."""
        if self.awaited or self.ticking or not self.branch.controls.humans:
            return
        if self.branch.last.done:
            if self._ready:
                self._new_episode(all(self._ready.values()))
        elif self.tick is None:
            self.play_step()
        else:
            self.due = time.monotonic()
            self.play_tick()

    def _advance(self) -> None:
        branch = self.branch
        self._check_unfinished()
        if scripted := branch.scripted_turn():
            self._play(scripted)
        elif any(branch.last.agents[seat].playing for seat in branch.controls.humans):
            raise Refused("it is your move; t hands the seat back")
        else:
            self.play_step()

    def _play(self, turn: Turn) -> None:
        branch = self.branch
        self.next.entries = {}
        self.branches.play(turn)
        self.next.ask(branch)
        debriefed = branch.last.done and (self.blind or Blind()).debrief
        for seat in branch.controls.humans if debriefed else ():
            blindfold = self.blindfold(seat)
            seats = blindfold.seats if blindfold else range(len(branch.last.agents))
            debriefing = work_out_debrief(self.game, branch.steps, seat, seats)
            branch.debriefs[seat] = next(debriefing)
            branch.debriefing[seat] = _settling(branch.debriefs[seat], debriefing)
            self._alone_wanted = not self.alone.settled

    def _clear_turn(self) -> None:
        self.next, self.due = NextTurn(self.tick is not None), math.inf

    def _episode(self) -> Episode:
        if self.branch.episode is None:
            raise Refused("the recording ends here; p plays on")
        return self.branch.episode

    def _check_unfinished(self) -> None:
        if self.branch.last.done:
            raise Refused("the episode is over; n begins another")
        self._episode()

    def _new_episode(self, keep_bandits: bool) -> None:
        branch, (humans, _, method) = self.branch, self.branch.controls
        opening = self._episode().next_opening(keep_bandits and method is None)
        opening = structs.replace(opening, method=method or opening.method, humans=humans)
        branch.episode, branch.other, branch.repeats = self.game.begin(opening), None, None
        branch.controls = branch.controls._replace(method=None)
        branch.debriefs, branch.debriefing, self._ready, self._unblinded = {}, {}, {}, set()
        self._clear_turn()
        branch.append(branch.episode.step)


def _settling[Figures: (Alone, Debrief)](
    figures: Figures, better: Iterator[Figures]
) -> Iterator[Figures]:
    """Each of the `better` figures, and then the last again, as settled."""
    with suppress(UserError):  # a recording's world can't be had, or a policy fails
        for figures in better:
            yield figures
    yield structs.replace(figures, settled=True)
