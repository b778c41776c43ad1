"""A game's branches, and what each request does to them.

History never changes: a change to the past starts a branch. No environment is ever copied. A branch
plays the episode again from its opening, with the recorded turns, and is checked on the way.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from msgspec import structs

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.play import requests
from match_tui.play.alone import Alone
from match_tui.play.blind import Blind, Blindfold
from match_tui.play.branch import Branch
from match_tui.play.controls import Controls, Order, overruled
from match_tui.play.debrief import work_out_debrief
from match_tui.play.episode import Episode
from match_tui.play.game import Game, Refused, refusing
from match_tui.play.marks import next_mark
from match_tui.play.snapshot import Debrief
from match_tui.records import Action, Opening, Prompt, Turn
from match_tui.version import replaced_method

MARKS_AT_ONCE = 100

Progress = Callable[[int, int], None]  # is told the steps that a rerun has done, and has to do
Figures = TypeVar("Figures", Alone, Debrief)


class Session:
    def __init__(self, game: Game, original: Branch, blind: Blind | None = None) -> None:
        self.game, self.branches, self.branch, self.blind = game, [original], original, blind
        self.prompt: Prompt | None = None
        self.methods: tuple[str, ...] = ()
        self.alone, self._alone_wanted = Alone(), False
        self._better_alone = _settling(self.alone, game.alone())
        self.revealed = False
        self._ordered: dict[int, Action] = {}  # the standing order's next command

    @property
    def blindfold(self) -> Blindfold | None:
        """Each episode has its own."""
        header, human = self.branch.trace.header, self.branch.controls.human
        if self.blind is None or human is None:
            return None
        seed = header.seed if self.blind.shuffle is None else self.blind.shuffle
        return Blindfold.shuffled(header.stage, human, seed, self.branch.last.episode)

    def apply(self, request: requests.Request, progress: Progress = lambda *_: None) -> None:
        """Raises `Refused` if it can't be done, and the game then goes on."""
        try:
            if blindfold := self.blindfold:
                request = blindfold.request(request, debriefed=self.branch.debrief is not None)
            self._apply(request, progress)
        except Refused:
            self._ask()
            raise
        self._ask()

    def has_work(self) -> bool:
        unmarked = len(self.branch.marker.marks) < len(self.branch.trace)
        return bool(unmarked or self.branch.debriefing or self._alone_wanted or self._lagging())

    def work(self) -> bool:
        """A little of what can wait. True if a viewer has something new to see."""
        branch, debrief, alone = self.branch, self.branch.debrief, self.alone
        if self._catch_up():
            return True
        if branch.debriefing:
            branch.debrief = next(branch.debriefing)
            branch.debriefing = None if branch.debrief.settled else branch.debriefing
            return branch.debrief is not debrief
        if self._alone_wanted:
            self.alone = next(self._better_alone)
            self._alone_wanted = not self.alone.settled
            return self.alone is not alone
        return branch.mark(MARKS_AT_ONCE) and not self.has_work()

    def _apply(self, request: requests.Request, progress: Progress) -> None:
        branch = self.branch
        match request:
            case requests.Advance(move):
                self._extend(branch, self._turn(move))
                self._catch_up()
                self._debrief()
            case requests.GiveOrder(seat, name):
                order = Order(seat, name) if name else None
                branch.controls, branch.repeats = branch.controls._replace(order=order), None
            case requests.CheckAction(seat, action):
                with refusing():
                    self.game.scenario.plain(seat, action)
            case requests.CheckMethod(method):
                self.game.check_method(method)
            case requests.NewEpisode(keep_bandits):
                self._new_episode(keep_bandits)
            case requests.SetControls(controls):
                branch.controls, branch.repeats = controls, None
            case requests.Fork(index, name):
                self._fork(index, name, progress)
            case requests.Overrule(index, name, seat, override):
                self._fork(index - 1, name, progress)
                self.branch.repeats = None
                self._extend(self.branch, overruled(branch.trace[index].turn, seat, override))
                self.branch.controls = branch.controls_at(index)
            case requests.Compare(index, method):
                self.game.check_method(method)
                fresh = {"method": method, "beliefs": None, "rerun_shots": False, "humans": ()}
                self._enter(self._begin(structs.replace(self._opening(index), **fresh), method))
            case requests.Switch(number):
                self.branch = self.branches[number]
                self.branch.other = branch
            case requests.ListMethods():
                self.methods = self.game.methods()
            case requests.FindMark(index, direction):
                marks = branch.marker.marks
                while len(marks) < index or (direction > 0 and not next_mark(marks, index, +1)):
                    if not branch.mark(MARKS_AT_ONCE):
                        break
            case requests.WorkOutAlone():
                self._alone_wanted = not self.alone.settled
            case requests.ToggleReveal():
                self.revealed = not self.revealed
            case requests.Unblind():
                self.blind = None

    def _ask(self) -> None:
        episode, human = self.branch.episode, self.branch.controls.human
        self.prompt = None
        if episode is not None and human is not None and not episode.step.done:
            self.prompt = episode.prompt(human)
        self._ordered, controls = {}, self.branch.controls
        if episode and self.prompt and (order := controls.order):
            action = episode.scenario.order(order.name, episode.state, order.seat)
            self._ordered = {} if action is None else {order.seat: action}
        if not self._ordered:
            self.branch.controls = controls._replace(order=None)

    def _debrief(self) -> None:
        branch, human, blindfold = self.branch, self.branch.controls.human, self.blindfold
        if branch.last.done and human is not None and (self.blind or Blind()).debrief:
            seats = blindfold.seats if blindfold else range(len(branch.last.agents))
            debriefing = work_out_debrief(self.game, branch.steps, human, seats)
            branch.debrief = next(debriefing)
            branch.debriefing = _settling(branch.debrief, debriefing)
            self._alone_wanted = not self.alone.settled

    def _episode(self) -> Episode:
        if self.branch.episode is None:
            raise Refused("the recording ends here; p plays on")
        return self.branch.episode

    def _turn(self, move: Override) -> Turn:
        """The next turn of the branch in view."""
        branch, human = self.branch, self.branch.controls.human
        if branch.last.done:
            raise Refused("the episode is over; n begins another")
        episode = self._episode()
        if move.follow is None and (scripted := branch.scripted_turn()):
            return scripted
        if human is not None and move.follow is None and episode.step.agents[human].playing:
            raise Refused("it is your move; t hands the seat back")
        if human is not None and move.action is not None:
            with refusing():
                action = episode.scenario.plain(human, move.action)
            if not episode.allows(human, action):
                raise Refused("that move is illegal here")
        branch.repeats = None
        if move.commands and self._ordered:  # a command withdraws the standing order
            branch.controls = branch.controls._replace(order=None)
        return branch.controls.turn(replace(move, commands=move.commands or self._ordered))

    def _extend(self, branch: Branch, turn: Turn) -> None:
        assert branch.episode is not None
        branch.append(branch.episode.advance(turn))
        own = branch.controls._replace(method=None)
        branch.controls = Controls.behind(turn) if branch.repeats else own
        self._check(branch)

    def _check(self, branch: Branch) -> None:
        """Hold a branch's last step against the branch that it repeats."""
        index, step = branch.repeated(), branch.last
        if branch.repeats is None or index is None:
            branch.repeats = None
        elif not branch.repeats.trace.holds(index, step):
            branch.other, branch.repeats, branch.name = branch.repeats, None, "rerun"
            self.game.divergences.append(
                f"The rerun diverges from the record at step {step.step} of episode "
                f"{step.episode + 1}: the world or a policy didn't repeat itself."
            )
            if branch not in self.branches:
                self._enter(branch)
            raise Refused(self.game.divergences[-1])

    def _new_episode(self, keep_bandits: bool) -> None:
        branch, method, human = self.branch, self.branch.controls.method, self.branch.controls.human
        opening = self._episode().next_opening(keep_bandits and method is None)
        humans = () if human is None else (human,)
        opening = structs.replace(opening, method=method or opening.method, humans=humans)
        branch.episode, branch.other, branch.repeats = self.game.begin(opening), None, None
        branch.controls = branch.controls._replace(method=None, order=None)
        branch.debrief = branch.debriefing = None
        branch.append(branch.episode.step)

    def _fork(self, index: int, name: str, progress: Progress) -> None:
        original, steps = self.branch, self.branch.trace[index].step
        release = original.trace.header.written_by
        played = "/".join(original.trace[at].method for at in (index - steps, index))
        if method := replaced_method(release, played):
            raise Refused(
                f"the method {method} has changed since match-tui {release} recorded this, so it "
                "can't be played on; C plays the same seed anew"
            )
        progress(0, steps)
        branch = self._begin(self._opening(index), name)
        branch.repeats = original
        self._check(branch)
        for step in range(steps):
            progress(step, steps)
            self._extend(branch, original.trace[index - steps + step + 1].turn)
        branch.controls = original.controls_at(index)
        self._enter(branch)

    def _opening(self, index: int) -> Opening:
        opening = self.branch.trace[index - self.branch.trace[index].step].opening
        assert opening is not None
        return opening

    def _begin(self, opening: Opening, name: str) -> Branch:
        with refusing():
            seats = len(self.game.scenario.stage.seats)
        if seats != (recorded := len(self.branch.last.agents)):
            raise Refused(f"the record has {recorded} seats, and this game {seats}")
        branch = self.game.new_branch(name, opening)
        branch.other = self.branch
        return branch

    def _enter(self, branch: Branch) -> None:
        self.branches.append(branch)
        self.branch = branch

    def _lagging(self) -> Branch | None:
        """The other branch, if it is behind in the same episode and needs no person."""
        other, front = self.branch.other, self.branch.last
        if other is None or other.episode is None or other.last.done:
            return None
        behind = other.last.episode == front.episode and (
            front.done or other.last.step < front.step
        )
        return other if behind and (other.controls.human is None or other.scripted_turn()) else None

    def _catch_up(self) -> bool:
        if other := self._lagging():
            self._extend(other, other.scripted_turn() or other.controls.turn())
        return other is not None


def _settling(figures: Figures, better: Iterator[Figures]) -> Iterator[Figures]:
    """Each of the `better` figures, and then the last again, as settled."""
    with suppress(UserError):  # a recording's world can't be had, or a policy fails
        for figures in better:
            yield figures
    yield structs.replace(figures, settled=True)
