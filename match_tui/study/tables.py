"""What participants did, as tidy rows. Seats count from 1, as in the study file."""

from collections.abc import Iterator
from datetime import UTC, datetime
from statistics import fmean
from typing import NamedTuple

import msgspec
from msgspec import Struct

from match_tui.records import Action, Command, Stage
from match_tui.study.log import Answered, Ordered, Played, Timing
from match_tui.study.participant import Participant
from match_tui.study.schedule import Round
from match_tui.traces.format import read_header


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
    obeyed: bool | None  # None if there was no advice
    commands: str | None
    order: str | None  # a standing one that they gave before this step
    command_time: str | None
    command_reaction: float | None
    commands_sent: int  # that a listener answered in this step
    commands_obeyed: int


class RoundRow(NamedTuple):
    participant: str
    condition: str
    round: int
    seed: int
    whole: bool
    steps: int
    score: float | None  # None for an adviser
    team_score: float
    advised: int  # turns
    obeyed: int
    commands_sent: int
    commands_obeyed: int
    trace: str


class AnswerRow(NamedTuple):
    participant: str
    condition: str | None  # None if it is about several
    round: int | None
    question: str
    answer: int | str | None
    time: str
    reaction: float | None


class _Agent(Struct):
    score: float
    action: Action = None
    followed: int | None = None
    reward: float = 0.0


class _Override(Struct):
    commands: dict[int, Action] | None = None


class _Turn(Struct):
    overrides: dict[int, _Override] = {}


class _Step(Struct):
    """The parts of a trace's line that the tables need, which are far quicker to read."""

    step: int
    agents: list[_Agent]
    commands: list[Command] = []
    turn: _Turn = msgspec.field(default_factory=_Turn)
    timing: Timing | None = None


_decode_step = msgspec.json.Decoder(_Step).decode


def read_round(participant: Participant, round: Round) -> tuple[RoundRow, list[MoveRow]] | None:
    """None if it hasn't begun."""
    trace = participant.trace(round)
    if not (steps := trace.read(_decode_step, start=1)):
        return None
    stage = trace.read(read_header, stop=1)[0].stage
    human = participant.plan.conditions[round.condition].human
    moves = list(_moves(participant, round, stage, steps))
    scores = [agent.score for agent in steps[-1].agents]
    ends = (event for event in participant.events if isinstance(event, Played))
    row = RoundRow(
        participant.name,
        round.condition,
        round.number,
        round.seed,
        whole=any(end.whole for end in ends if end.round == round.number),
        steps=steps[-1].step,
        score=None if stage.seats[human].adviser else scores[human],
        team_score=fmean(
            s for s, seat in zip(scores, stage.seats, strict=True) if not seat.adviser
        ),
        advised=sum(move.obeyed is not None for move in moves),
        obeyed=sum(bool(move.obeyed) for move in moves),
        commands_sent=sum(move.commands_sent for move in moves),
        commands_obeyed=sum(move.commands_obeyed for move in moves),
        trace="/".join(trace.path.parts[-3:]),
    )
    return row, moves


def answers_of(participant: Participant) -> Iterator[AnswerRow]:
    conditions = {round.number: round.condition for round in participant.rounds if round.number}
    only = conditions[1] if len(set(conditions.values())) == 1 else None
    for event in participant.events:
        if isinstance(event, Answered):
            about = conditions.get(event.round or 0, only), event.round, event.question
            yield AnswerRow(participant.name, *about, event.answer, *stamp(event.timing))


def stamp(timing: Timing) -> tuple[str, float | None]:
    when = datetime.fromtimestamp(timing.time, UTC)
    return when.isoformat(timespec="milliseconds"), timing.reaction


def _moves(
    participant: Participant, round: Round, stage: Stage, steps: list[_Step]
) -> Iterator[MoveRow]:
    def named(seat: int, action: Action) -> object:
        return next(
            (m.label for m in stage.seats[seat].moves if m.action == _tuples(action)), action
        )

    human = participant.plan.conditions[round.condition].human
    keyed = {event.step: event for event in participant.commands(round)}
    for step in steps:
        if step.timing is None:
            continue
        own, move, key = step.agents[human], step.turn.overrides[human], keyed.get(step.step)
        answered = [c for c in step.commands if c.fate in ("followed", "ignored")]
        advice = [command for command in answered if command.listener == human]
        sent = [command for command in answered if command.speaker == human]
        followed = None if own.followed in (None, human) else own.followed + 1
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
            bool(followed) if advice else None,
            " | ".join(f"{to + 1}:{named(to, action)}" for to, action in commands) or None,
            key.order if isinstance(key, Ordered) else None,
            command_time,
            command_reaction,
            len(sent),
            sum(command.fate == "followed" for command in sent),
        )


def _tuples(action: Action) -> Action:
    return tuple(map(_tuples, action)) if isinstance(action, list) else action
