"""The human's turn. Each way to end it also sends whatever is in the outbox."""

from match_tui.core.override import Override
from match_tui.play.game import Refused
from match_tui.play.moves import ARROWS, arrow_moves, spoken
from match_tui.play.session import Session
from match_tui.play.whatif import changeable
from match_tui.records import Action, Prompt


def arrow(session: Session, key: str) -> None:
    """Move. A human with no move to make commands the chosen teammate instead."""
    seat = _seat(session)
    if session.step.agents[seat].playing:
        move(session, _arrow_action(session, seat, key))
    else:
        command_by_arrow(session, listener(session), key)


def move(session: Session, action: Action) -> None:
    seat, _ = _mover(session)
    episode = session.line.episode
    assert episode is not None, "a seat is asked for its move only in a running episode"
    action = episode.scenario.plain(seat, action)
    if not episode.allows(seat, action):
        raise Refused(f"{spoken(session.stage.seats[seat], action)} is illegal here")
    _end_turn(session, action, seat)


def obey(session: Session, speaker: int | None = None) -> None:
    """Follow a teammate's command; by default, that of the most trusted one."""
    seat, prompt = _mover(session)
    fates = {command.speaker: command.fate for command in prompt.inbox}
    if speaker is None:
        legal = [other for other, fate in fates.items() if fate != "illegal"]
        if not legal:
            raise Refused("you have no command to obey")
        speaker = max(legal, key=session.step.agents[seat].trust.__getitem__)
    if speaker not in fates:
        raise Refused(f"{speaker + 1} sent you no command")
    if fates[speaker] == "illegal":
        raise Refused(f"what {speaker + 1} says is illegal here")
    _end_turn(session, None, speaker)


def trust_policy(session: Session) -> None:
    """Do what the seat's own policy would, or just let a step pass if it has no move."""
    seat, _ = _turn(session)
    _end_turn(session, None, seat)


def command(session: Session, teammate: int, action: Action) -> None:
    """Put a command in the outbox. For a human who has no move to make, that is the whole turn."""
    seat, prompt = _turn(session)
    if teammate not in prompt.reachable:
        raise Refused(f"you can't command {teammate + 1} now")
    kept = session.outbox if session.game.settings.broadcast else {}
    session.outbox, session.seat = kept | {teammate: action}, teammate
    if not session.step.agents[seat].playing and not session.game.settings.broadcast:
        _end_turn(session, None, seat)


def command_by_arrow(session: Session, teammate: int, key: str) -> None:
    command(session, teammate, _arrow_action(session, teammate, key))


def listener(session: Session) -> int:
    """The teammate that a command would go to."""
    _, prompt = _turn(session)
    if (teammate := addressee(prompt, session.seat)) is None:
        raise Refused("you can't command anyone in this step")
    return teammate


def addressee(prompt: Prompt, chosen: int) -> int | None:
    """The chosen seat if it can be reached, and else the next one that can."""
    return min(prompt.reachable, key=lambda other: (other < chosen, other), default=None)


def _seat(session: Session) -> int:
    if session.human is None:
        raise Refused(f"you hold no seat; t takes seat {session.seat + 1}")
    if session.step.done:
        raise Refused("the episode is over; n begins another")
    return session.human


def _turn(session: Session) -> tuple[int, Prompt]:
    seat = _seat(session)
    changeable(session, f"you play {seat + 1}")
    if (prompt := session.ask()) is None:
        raise Refused("it isn't your turn")
    return seat, prompt


def _mover(session: Session) -> tuple[int, Prompt]:
    if not session.step.agents[_seat(session)].playing:
        raise Refused("you have no move to make; you can only command")
    return _turn(session)


def _arrow_action(session: Session, seat: int, key: str) -> Action:
    moves = arrow_moves(session.stage.seats[seat])
    if key not in moves:
        raise Refused(f"{ARROWS[key]} is no move of {seat + 1}'s; a lists them all")
    return moves[key].action


def _end_turn(session: Session, action: Action, follow: int) -> None:
    session.end_turn(Override(action, follow))
