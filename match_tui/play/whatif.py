"""Changes to a game. One made in the past starts a new line of play, and keeps the original.

No environment is ever copied. A branch plays the episode again from its opening, with the recorded
turns, and is checked against the record on the way.
"""

from dataclasses import replace

from msgspec import structs

from match_tui.core.override import Override
from match_tui.play.controls import Controls, overruled
from match_tui.play.game import Refused
from match_tui.play.line import Line
from match_tui.play.session import Session, refusing
from match_tui.records import Opening


def repeat(session: Session) -> None:
    """Branch with no change: the new line takes the original's turns, a person's included."""
    _branch(session, session.index, "no change")


def play_on(session: Session) -> None:
    """Go on from this step. If a person held a seat here, it is theirs again."""
    original = session.line
    if session.at_front:
        raise Refused("this game is live already")
    at_end = session.index == original.extent(session.index)[-1]
    line = _branch(session, session.index, "played on")
    if line.controls.human is not None:
        line.repeats = None
    if at_end:
        line.other = None
    session.notice = "The rerun matches the record up to here."


def take_seat(session: Session, seat: int | None, branch: bool = False) -> None:
    """Hold a seat from here on; with None, hand it back."""
    if seat is None and not session.at_front:
        session.line.controls = replace(session.line.controls, human=None)
        return
    line = changeable(session, f"you play {(seat or 0) + 1}", branch)
    line.controls, session.outbox = replace(line.controls, human=seat), {}


def toggle_mute(session: Session, seat: int, branch: bool = False) -> None:
    verb = "unmuted" if seat in controls_at(session).muted else "muted"
    line = changeable(session, f"{seat + 1} {verb}", branch)
    line.controls = replace(line.controls, muted=line.controls.muted ^ {seat})


def change_method(session: Session, method: str, branch: bool = False) -> None:
    """Use another method, with new bandits, from the next step or the next episode."""
    _check_method(session, method)
    line = changeable(session, method, branch)
    line.controls = replace(line.controls, method=method)
    when = "episode" if session.step.done else "step"
    session.notice = f"The method is {method} from the next {when}, with new bandits."


def overrule(session: Session, seat: int, choice: Override, name: str) -> None:
    """Play the step that is showing again, with another choice for one listener."""
    step = session.step
    if step.step == 0:
        raise Refused("nothing has been decided yet")
    line = _branch(session, session.index - 1, f"{name} at {step.step}")
    line.repeats = None
    session.advance(overruled(step.turn, seat, choice))


def compare(session: Session, method: str) -> None:
    """Begin this episode again, with the same seed and another method."""
    _check_method(session, method)
    opening = structs.replace(
        _opening(session), method=method, beliefs=None, rerun_shots=False, humans=()
    )
    _enter(session, _begin(session, opening, method))


def changeable(session: Session, change: str, branch: bool = False) -> Line:
    """The line on which to make a change now: this one at its front, and else a new branch."""
    if branch or not session.at_front:
        _branch(session, session.index, f"{change} from {session.step.step}")
    session.line.repeats = None
    return session.line


def controls_at(session: Session) -> Controls:
    """The controls that were, or will be, behind the step after the one that is showing."""
    line, index = session.line, session.index
    if session.at_front:
        return line.controls
    recorded = Controls.behind(line.trace[min(index + 1, line.extent(index)[-1])].turn)
    return recorded if session.human is None else replace(recorded, human=session.human)


def _branch(session: Session, index: int, name: str) -> Line:
    """Move to a new line that repeats this one up to `index`."""
    original, controls, session.run = session.line, controls_at(session), None
    steps = original.trace[index].step
    session.rerunning = 0, steps
    try:
        line = _begin(session, _opening(session), name)
        line.repeats = original
        session.check(line, line.trace[0])
        while line.repeats is not None and line.last < steps:
            if session.rerunning is None:
                raise Refused("the rerun was cancelled")
            session.rerunning = line.last, steps
            session.extend(line, original.trace[index - steps + line.last + 1].turn)
    finally:
        session.rerunning = None
    line.controls = controls
    _enter(session, line)
    if line.repeats is None:
        line.name = "rerun"
        raise Refused(session.divergences[-1])
    return line


def _begin(session: Session, opening: Opening, name: str) -> Line:
    _build(session)
    with session.aside():
        episode = session.game.begin(opening)
    with refusing():
        line = Line(name, session.game.new_trace(), episode, other=session.line)
    line.append(episode.step)
    return line


def _enter(session: Session, line: Line) -> None:
    session.lines.append(line)
    session.line, session.outbox = line, {}
    session.look(line.last)


def _opening(session: Session) -> Opening:
    opening = session.line.trace[session.index - session.step.step].opening
    assert opening is not None
    return opening


def _build(session: Session) -> None:
    with refusing(), session.aside():
        seats = len(session.game.scenario.stage.seats)
    if seats != len(session.stage.seats):
        raise Refused(f"the record has {len(session.stage.seats)} seats, and this game {seats}")


def _check_method(session: Session, method: str) -> None:
    _build(session)
    with refusing():
        session.game.check_method(method)
