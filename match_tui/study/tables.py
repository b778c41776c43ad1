"""What participants did, as tidy rows. Seats count from 1, as in the study file."""

from collections.abc import Iterator
from datetime import UTC, datetime
from statistics import fmean
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from match_tui.core.override import Override, as_tuples
from match_tui.records import Action, Command, Stage, Turn
from match_tui.study.participant import Ordered, Participant, Timing
from match_tui.study.schedule import Ask, Round
from match_tui.traces.format import read_header
from match_tui.traces.lines import read_lines

Response = Literal["deliberate", "matched", "refused", "no key"]


class MoveRow(NamedTuple):
    participant: str
    condition: str
    round: int
    step: int
    time: str
    reaction: float | None
    action: object
    reward: float
    score: float
    advice: str | None  # each command that they could have followed, as SEAT:ACTION
    followed: int | None  # the teammate whose command they took
    obeyed: bool | None  # None if there was no advice, or a tick came with no key
    commands: str | None
    order: str | None  # a standing one that they gave before this step
    command_time: str | None
    command_reaction: float | None
    commands_sent: int  # that an agent answered in this step
    commands_obeyed: int
    response: Response | None  # to the advice


class RoundRow(NamedTuple):
    participant: str
    condition: str
    round: int
    seed: int
    whole: bool
    steps: int
    score: float | None  # None for an adviser
    team_score: float
    advised: int  # turns in which they responded to advice
    obeyed: int
    commands_sent: int
    commands_obeyed: int
    trace: str
    obeyed_deliberately: int
    group: str
    seat: int


class AnswerRow(NamedTuple):
    participant: str
    condition: str | None  # None if it is about several
    round: int | None
    question: str
    answer: int | str | None
    time: str
    reaction: float | None
    correct: bool | None  # None unless it is a check


class _Agent(Struct):
    score: float
    action: Action = None
    followed: int | None = None
    reward: float = 0.0


class _Step(Struct):
    """The parts of a trace's line that the tables need, which are far quicker to read."""

    step: int
    agents: list[_Agent]
    commands: list[Command] = []
    turn: Turn = msgspec.field(default_factory=Turn)
    timing: Timing | None = None


_decode_step = msgspec.json.Decoder(_Step).decode


def read_round(participant: Participant, round: Round) -> tuple[RoundRow, list[MoveRow]] | None:
    """Returns None if the round hasn't begun."""
    trace = participant.trace(round)
    if not (steps := read_lines(trace, _decode_step, start=1)) or not participant.seating:
        return None
    stage = read_lines(trace, read_header, stop=1)[0].stage
    human = participant.seat_in(round)
    moves = list(_moves(participant, round, stage, steps))
    scores = [agent.score for agent in steps[-1].agents]
    row = RoundRow(
        participant.name,
        round.condition,
        round.number,
        round.seed,
        whole=participant.played.get(round.number, False),
        steps=steps[-1].step,
        score=None if stage.seats[human].adviser else scores[human],
        team_score=fmean(
            s for s, seat in zip(scores, stage.seats, strict=True) if not seat.adviser
        ),
        advised=sum(move.obeyed is not None for move in moves),
        obeyed=sum(bool(move.obeyed) for move in moves),
        commands_sent=sum(move.commands_sent for move in moves),
        commands_obeyed=sum(move.commands_obeyed for move in moves),
        trace="/".join(trace.parts[-3:]),
        obeyed_deliberately=sum(move.response == "deliberate" for move in moves),
        group=participant.seating.group,
        seat=human + 1,
    )
    return row, moves


def answers_of(participant: Participant) -> Iterator[AnswerRow]:
    played = {round.condition for round in participant.rounds if round.number}
    for ask in participant.tasks:
        if not isinstance(ask, Ask) or participant.is_void(ask):
            continue
        about = {round.condition for round in ask.rounds} or played
        condition = min(about) if len(about) == 1 else None
        correct = participant.plan.questions[ask.question].correct
        for event in participant.answers(ask):
            yield AnswerRow(
                participant.name,
                condition,
                event.round,
                event.question,
                event.answer,
                *stamp(event.timing),
                None if correct is None else event.answer == correct,
            )


def stamp(timing: Timing) -> tuple[str, float | None]:
    when = datetime.fromtimestamp(timing.time, UTC)
    return when.isoformat(timespec="milliseconds"), timing.reaction


def _moves(
    participant: Participant, round: Round, stage: Stage, steps: list[_Step]
) -> Iterator[MoveRow]:
    def named(seat: int, action: Action) -> object:
        return next(
            (m.label for m in stage.seats[seat].moves if m.action == as_tuples(action)), action
        )

    human = participant.seat_in(round)
    keyed = {event.step: event for event in participant.commands(round)}
    for step in steps:
        if step.timing is None:
            continue
        own, move, key = step.agents[human], step.turn.overrides[human], keyed.get(step.step)
        answered = [c for c in step.commands if c.fate in ("followed", "ignored")]
        advice = [command for command in answered if command.listener == human]
        sent = [c for c in answered if c.speaker == human and c.listener not in step.turn.humans]
        followed = None if own.followed in (None, human) else own.followed + 1
        response = _response(move, bool(followed), step.timing) if advice else None
        commands = (move.commands or {}).items()
        command_time, command_reaction = stamp(key.timing) if key else (None, None)
        yield MoveRow(
            participant.name,
            round.condition,
            round.number,
            step.step,
            stamp(step.timing)[0],
            step.timing.reaction,
            named(human, own.action),
            own.reward,
            own.score,
            " | ".join(f"{c.speaker + 1}:{named(human, c.action)}" for c in advice) or None,
            followed,
            None if response in (None, "no key") else bool(followed),
            " | ".join(f"{to + 1}:{named(to, action)}" for to, action in commands) or None,
            key.order if isinstance(key, Ordered) else None,
            command_time,
            command_reaction,
            len(sent),
            sum(command.fate == "followed" for command in sent),
            response,
        )


def _response(move: Override, followed: bool, timing: Timing) -> Response:
    """A key that obeys gives no action. A move's key gives one, which may equal the advice."""
    if followed:
        return "deliberate" if move.action is None else "matched"
    return "no key" if timing.reaction is None else "refused"
