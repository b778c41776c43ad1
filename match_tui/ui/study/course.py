"""The pages and rounds that one participant sees, in order, and what is saved after each."""

from collections.abc import Iterator
from contextlib import ExitStack, closing

from match_tui.study.file import Study
from match_tui.study.folder import Folder
from match_tui.study.log import Answered, Read, Timing
from match_tui.study.participant import Participant
from match_tui.study.plan import Reason
from match_tui.study.round import RoundSession
from match_tui.study.schedule import Ask, Page, Round
from match_tui.ui.state import UiState
from match_tui.ui.study.form import Form
from match_tui.ui.study.rounds import RoundController
from match_tui.ui.words import number

View = Form | RoundController

CONSENT = "Do you agree to take part?", ("Yes, I agree", "No, I don't")
DECLINED = "# Thank you\n\nYou won't take part, and nothing has been stored."
THANKS = "# Thank you\n\nYou have finished, and all is saved."


class Course(ExitStack):
    """While it is open, no other process can be this participant."""

    def __init__(self, study: Study, folder: Folder, name: str) -> None:
        super().__init__()
        self.study, self.plan, self.folder, self.name = study, study.plan, folder, name
        self.participant: Participant | None = None
        self.reason: Reason | None = None  # why the course ended, once it has
        if self.plan.pages.consent is None or folder.has(name):
            self._enrol(Timing.now())

    def views(self, ui: UiState) -> Iterator[View]:
        """Ask for the next once the one before has ended."""
        if (participant := self.participant) is None:
            yield (consent := Form(self.plan.pages.consent or "", *CONSENT))
            if consent.choice:
                self.reason = "declined"
                yield Form(DECLINED, last=True)
                return
            participant = self._enrol(consent.timing)
        while task := participant.task:
            match task:
                case Page(markdown):
                    yield (page := Form(markdown))
                    participant.record(Read(page.timing))
                case Ask():
                    yield from self._ask(participant, task)
                case Round():
                    yield from self._play(participant, task, ui)
        self.reason = "finished"
        yield Form(self.plan.pages.thanks or THANKS, last=True)

    def _enrol(self, timing: Timing) -> Participant:
        self.participant = self.enter_context(self.folder.visit(self.plan, self.name, timing))
        return self.participant

    def _ask(self, participant: Participant, task: Ask) -> Iterator[View]:
        question, round = self.plan.questions[task.question], task.round
        labels = question.choices or [""] * len(question.options)
        if question.ends:
            labels = [question.ends[0], *labels[2:], question.ends[1]]
        form = Form("", question.text, labels, None if labels else "", skippable=True)
        form.about = _title(participant, round) if round else "Last questions"
        yield form
        written = form.text and form.text.strip()
        answer = written if form.choice is None else question.options[form.choice]
        participant.record(Answered(form.timing, task.question, round and round.number, answer))

    def _play(self, participant: Participant, round: Round, ui: UiState) -> Iterator[View]:
        condition, title = self.plan.conditions[round.condition], _title(participant, round)
        if not participant.trace(round).path.exists():
            pace = "runs in real time, from your first move" if condition.tick else "waits for you"
            yield Form(f"# {title}\n\nThe next screen has the rules. The game {pace}.")

        def begin() -> RoundSession:
            return RoundSession(self.study.games[round.condition], participant, round)

        ui = UiState(seat=condition.human, ascii=ui.ascii, colour=ui.colour, title=title)
        with closing((controller := RoundController(begin, ui)).connection):
            yield controller
        assert controller.actions is not None
        frame = controller.actions.frame
        scored = frame.step.done and condition.human in frame.players
        score = f"You scored **{number(frame.step.agents[condition.human].score)}**." * scored
        yield Form(f"# {title} is over\n\n{score}")


def _title(participant: Participant, round: Round) -> str:
    return (
        f"Round {round.number} of {participant.rounds[-1].number}" if round.number else "Practice"
    )
