"""Scripted participants, for trying a study's design and report before people play."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from random import Random

from match_tui.core.override import Override
from match_tui.moves import key_moves
from match_tui.play import requests
from match_tui.play.controls import KeyTime
from match_tui.play.session import Viewer
from match_tui.play.visibility import take_snapshot
from match_tui.progress import Progress, no_progress
from match_tui.study.file import Study
from match_tui.study.folder import Folder
from match_tui.study.participant import Answered, Participant, Read, Seated, Timing
from match_tui.study.round import RoundSession
from match_tui.study.schedule import Ask, Page, Round, size_of

OBEYS, COMMANDS = 0.5, 0.2  # the chances in each turn
REACTION = 0.5  # seconds


def simulate(study: Study, folder: Folder, count: int, progress: Progress = no_progress) -> int:
    """Add whole groups until the folder has at least `count` participants. Returns how many."""
    folder.check(study)
    done = place = 0
    with progress("Simulating", count) as advance:
        while done < count:
            size = size_of(study.plan, place)
            with ExitStack() as visits:
                names = (f"simulated-{done + member + 1}" for member in range(size))
                begun = (folder.visit(study.plan, name, Timing.now()) for name in names)
                group = list(map(visits.enter_context, begun))
                for member, each in enumerate(group):
                    if not each.seating:
                        each.record(Seated(Timing.now(), str(place + 1), place, member))
                for task in group[0].tasks:
                    for each in group:
                        if each.task == task:
                            do_task(study, each, group)
            done, place = done + size, place + 1
            advance(size)
    return done


def do_task(study: Study, participant: Participant, group: Sequence[Participant] = ()) -> None:
    chance = Random(f"{study.plan.seed} {participant.name} {len(participant.events)}")
    match participant.task:
        case Page():
            participant.record(Read(Timing.now(REACTION)))
        case Ask(name) as ask:
            question = study.plan.questions[name]
            answer = chance.choice(question.options or ["A simulated answer."])
            answer = answer if question.correct is None else question.correct
            participant.record(Answered(Timing.now(REACTION), name, ask.round, answer))
        case Round(_, condition) as round:
            players = group if study.plan.conditions[condition].humans[1:] else [participant]
            session = RoundSession(study.games[condition], players, round)
            while not session.over:
                take_turn(session, chance)


def take_turn(session: RoundSession, chance: Random) -> None:
    """Each player obeys by chance, or else moves as the seat's policy would, and may command."""
    step = session.branch.last.step
    for seat in session.players:
        snapshot, commands = take_snapshot(session, viewer := Viewer(seat=seat)), {}
        if session.branch.last.step > step or (prompt := snapshot.prompt) is None:
            return
        if prompt.reachable and chance.random() < COMMANDS:
            listener = chance.choice(prompt.reachable)
            if moves := list(key_moves(snapshot.stage.seats[listener]).values()):
                commands[listener] = chance.choice(moves).action
        speakers = [command.speaker for command in prompt.inbox if command.fate != "illegal"]
        follow = chance.choice(speakers) if speakers and chance.random() < OBEYS else seat
        key = KeyTime(time.time(), REACTION)
        session.apply(requests.Submit(step, Override(None, follow, commands), key), viewer)
    if session.branch.last.step == step and session.ticking:  # no need to wait for the tick
        session.play_tick()
