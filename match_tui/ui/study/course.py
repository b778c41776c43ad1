"""The pages and rounds that one participant sees, in order, and what is saved after each."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple

from match_tui.play.owner import Owner
from match_tui.study.file import Study
from match_tui.study.folder import Folder
from match_tui.study.joint import POLL, JointRound
from match_tui.study.lobby import IN_LOBBY, meet
from match_tui.study.participant import Answered, Arrived, Participant, Read, Timing
from match_tui.study.plan import Ending, Reason
from match_tui.study.round import RoundSession
from match_tui.study.schedule import Ask, Meet, Page, Round
from match_tui.study.tables import read_round
from match_tui.ui.state import UiState
from match_tui.ui.study.form import Form
from match_tui.ui.study.rounds import JointController, RoundController
from match_tui.ui.words import number

View = Form | RoundController

CONSENT = "Do you agree to take part?", ("Yes, I agree", "No, I don't")
WRONG = "# That answer wasn't right\n\nPlease read carefully, and try again."
ENDINGS: dict[Reason, str] = {
    "finished": "# Thank you\n\nYou have finished, and all is saved.",
    "declined": "# Thank you\n\nYou won't take part, and nothing has been stored.",
    "failed_check": "# The study ends here\n\nA question that checks attention or understanding "
    "wasn't answered correctly. Thank you for your time.",
    "no_partner": "# No partner came\n\nThe study ends here. Thank you for waiting.",
    "partner_left": "# Your group can't go on\n\nOne of you has left, or was away for too long, so "
    "the study ends here. All is saved. Thank you for your time.",
}


class Outcome(NamedTuple):
    reason: Reason
    code: str | None
    redirect: str | None  # an http or https address

    @property
    def directions(self) -> list[tuple[str, str]]:
        """What the participant needs for the recruiting site, each after its introduction."""
        parts = ("Your completion code is", self.code), ("Please go on to", self.redirect)
        return [(words, value) for words, value in parts if value]


class Course(ExitStack):
    """While it is open, no other process can be this participant."""

    def __init__(self, study: Study, folder: Folder, name: str) -> None:
        super().__init__()
        self.study, self.plan, self.folder, self.name = study, study.plan, folder, name
        self.participant: Participant | None = None
        self.outcome: Outcome | None = None
        self.connected = True  # whether the participant's terminal is answering

    def resume(self) -> None:
        """Take back a participant who has enrolled before, or enrol one who needn't consent."""
        if self.plan.pages.consent is None or self.folder.has(self.name):
            self._enrol(Timing.now())

    def views(self, ui: UiState) -> Iterator[View]:
        """Ask for the next once the one before has ended."""
        if (participant := self.participant) is None:
            yield (consent := Form(self.plan.pages.consent or "", *CONSENT))
            if consent.choice:
                yield self._end("declined")
                return
            participant = self._enrol(consent.timing)
        while not participant.ending:
            match task := participant.task:
                case Page(_, markdown):
                    yield (page := Form(markdown))
                    participant.record(Read(page.timing))
                case Meet():
                    yield from self._meet(participant)
                case Ask():
                    yield from self._ask(participant, task)
                case Round():
                    yield from self._play(participant, task, ui)
        yield self._end(participant.ending)

    def _enrol(self, timing: Timing) -> Participant:
        # Participants who start together each measure the length of practice. The first counts.
        self.study.fix_practice(self.folder.begin(self.plan))
        self.study.practise()
        self.participant = self.enter_context(self.folder.visit(self.plan, self.name, timing))
        return self.participant

    def _end(self, reason: Reason) -> Form:
        ending = self.plan.endings.get(reason, Ending())
        redirect = ending.redirect and ending.redirect.replace("{id}", self.name)
        self.outcome = Outcome(reason, ending.code, redirect)
        page = (reason == "finished" and self.plan.pages.thanks) or ENDINGS[reason]
        page += "".join(
            f"\n\n{words}\n```\n{value}\n```" for words, value in self.outcome.directions
        )
        return Form(page, last=True)

    def _meet(self, me: Participant) -> Iterator[View]:
        """Each arrival tries to form groups, so those who already wait only watch their log."""
        me.record(Arrived(Timing.now()))
        deadline = time.monotonic() + self.plan.lobby_timeout
        while me.task == Meet():
            with me.lock(IN_LOBBY):
                meet(self.folder, me)
                while me.task == Meet() and self.connected and time.monotonic() < deadline:
                    yield _waiting("Waiting for a partner", deadline)
                    me.refresh()
            # Someone whose terminal is silent may have gone, and is seated with nobody meanwhile.
            while me.task == Meet() and not self.connected and time.monotonic() < deadline:
                yield _waiting("Waiting for a partner", deadline)
            if me.task == Meet() and time.monotonic() >= deadline:
                meet(self.folder, me, give_up=True)

    def _ask(self, participant: Participant, task: Ask) -> Iterator[View]:
        question = self.plan.questions[task.question]
        opening = question.after == "instructions"
        if participant.answers(task):
            yield from map(Form, (WRONG, *self.plan.pages.instructions * opening))
        form = Form("", question.text, question.options, None if question.options else "")
        form.ends, form.skippable = question.ends, not (question.required or question.is_check)
        form.about = "First questions" if opening else "Last questions"
        if task.rounds:
            form.about = _title(participant, *task.rounds)
        yield form
        participant.record(Answered(form.timing, task.question, task.round, form.answer))

    def _play(self, me: Participant, round: Round, ui: UiState) -> Iterator[View]:
        condition, title = self.plan.conditions[round.condition], _title(me, round)
        game = self.study.games[round.condition]
        if not me.trace(round).exists():
            pace = "runs in real time, from the first move" if condition.tick else "waits for you"
            yield Form(f"# {title}\n\nThe next screen has the rules. The game {pace}.")

        def fresh_ui() -> UiState:
            return UiState(seat=me.seat_in(round), ascii=ui.ascii, colour=ui.colour, title=title)

        if len(condition.humans) == 1:
            with closing(Owner(lambda: RoundSession(game, [me], round)).connect()) as connection:
                yield RoundController(connection, fresh_ui(), lambda: me.task == round)
        else:
            with closing(JointRound(self.folder, game, me, round)) as joint:
                while me.task == round:
                    if found := joint.connect(self.connected):
                        yield JointController(found, fresh_ui(), joint, lambda: self.connected)
                        joint.close()
                    elif me.task == round:
                        yield _waiting("Waiting for your partner", joint.deadline)
        if round.number in me.played:
            row, _ = read_round(me, round) or (None, None)
            score = row.score if row and row.whole else None
            scored = "" if score is None else f"You scored **{number(score)}**."
            yield Form(f"# {title} is over\n\n{scored}")


def _waiting(heading: str, deadline: float) -> Form:
    minutes, seconds = divmod(max(math.ceil(deadline - time.monotonic()), 0), 60)
    wait = f"Please keep this window open. You will wait for **{minutes}:{seconds:02}** at most."
    return Form(f"# {heading}\n\n{wait}", seconds=POLL)


def _title(participant: Participant, first: Round, *others: Round) -> str:
    which = f"Rounds {first.number} to {others[-1].number}" if others else f"Round {first.number}"
    return f"{which} of {participant.rounds[-1].number}" if first.number else "Practice"
