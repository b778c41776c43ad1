"""Sessions with no screen and no thread."""

from dataclasses import replace

from match_tui.play.game import Game
from match_tui.play.session import Run, Session
from match_tui.scenarios import load_settings


def start(scenario="gridworld", human=None, record=False, **options):
    """`human` counts from 0, as seats do in records."""
    settings = load_settings(scenario, {"method": "thompson", **options})
    session = Session.live(Game(settings, record=record))
    session.line.controls = replace(session.line.controls, human=human)
    return session


def steps(session, count):
    for _ in range(count):
        session.forward()
    return session


def run(session, direction=None):
    """Go on with the run, or start one, and let the other line keep up."""
    if direction is not None:
        session.run = Run(direction)
    while session.catch_up() or session.run:
        session.tick()
    return session
