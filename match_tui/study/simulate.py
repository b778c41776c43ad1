"""A scripted participant, for trying a study's design and report before people play."""

import time
from random import Random

from match_tui.core.override import Override
from match_tui.moves import key_moves
from match_tui.play import requests
from match_tui.play.controls import KeyTime
from match_tui.play.visibility import take_snapshot
from match_tui.progress import Progress, no_progress
from match_tui.study.file import Study
from match_tui.study.folder import Folder
from match_tui.study.log import Answered, Read, Timing
from match_tui.study.participant import Participant
from match_tui.study.round import RoundSession
from match_tui.study.schedule import Ask, Page, Round

OBEYS, COMMANDS = 0.5, 0.2  # the chances in each turn
REACTION = 0.5  # seconds


def simulate(study: Study, folder: Folder, count: int, progress: Progress = no_progress) -> None:
    """Go on until the folder has `count` of them."""
    with progress("Simulating", count) as advance:
        for number in range(1, count + 1):
            with folder.visit(study.plan, f"simulated-{number}", Timing.now()) as participant:
                while participant.task:
                    do_task(study, participant)
            advance(1)


def do_task(study: Study, participant: Participant) -> None:
    chance = Random(f"{study.plan.seed} {participant.place} {participant.done}")
    match participant.task:
        case Page():
            participant.record(Read(Timing.now(REACTION)))
        case Ask(name, round):
            answer = chance.choice(study.plan.questions[name].options or ["A simulated answer."])
            participant.record(Answered(Timing.now(REACTION), name, round and round.number, answer))
        case Round() as round:
            session = RoundSession(study.games[round.condition], participant, round)
            while not session.over:
                take_turn(session, chance)


def take_turn(session: RoundSession, chance: Random) -> None:
    """It obeys by chance, else plays as the seat's policy would, and commands at random."""
    snapshot, key, commands = take_snapshot(session), KeyTime(time.time(), REACTION), {}
    prompt = snapshot.prompt
    assert prompt is not None
    if prompt.reachable and chance.random() < COMMANDS:
        listener = chance.choice(prompt.reachable)
        if moves := list(key_moves(snapshot.stage.seats[listener]).values()):
            commands[listener] = chance.choice(moves).action
    speakers = [command.speaker for command in prompt.inbox if command.fate != "illegal"]
    follow = chance.choice(speakers) if speakers and chance.random() < OBEYS else session.human
    step = session.branch.last.step
    session.apply(requests.Submit(step, Override(None, follow, commands), key))
    if session.branch.last.step == step:  # a real-time round needn't wait for its tick
        session.play_tick()
