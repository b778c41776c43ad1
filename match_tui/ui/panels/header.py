"""The top line: which game this is, the step, and what the game is doing."""

import math

from match_tui.play.words import Phrase, Word, faint, joined, strong
from match_tui.ui.canvas import Canvas
from match_tui.ui.view import View


def draw_header(canvas: Canvas, view: View) -> None:
    step, line = view.step, view.line
    right: Phrase = [" ", strong(f"step {step.step}"), "  ", _status(view), " "]
    if stopped := line.trace.stopped:
        right = [" ", Word(f" recording stopped: {stopped[:28]} ", "alarm"), *right]
    method = step.method + (f" → {line.controls.method}" if line.controls.method else "")
    facts = [
        view.stage.scenario,
        method,
        f"seed {line.trace.header.seed}",
        f"episode {step.episode + 1}" if step.episode else "",
        "" if line is view.session.lines[0] or line.name == method else line.name,
    ]
    left = joined(([fact] for fact in facts if fact), faint(" · "))
    room = canvas.write_right(0, right)
    canvas.part(0, 0, room).write(0, 0, [Word(" MATCH ", "badge"), " ", *left])


def _status(view: View) -> Word:
    session = view.session
    if session.rerunning:
        return Word(" rerunning {:,}/{:,} ".format(*session.rerunning), "badge")
    if view.looking.busy:
        return Word(" working… ", "badge")
    if run := session.run:
        pace = "full speed" if run.hurried or session.speed == math.inf else f"{session.speed:g}/s"
        return Word(f"{'▶' if run.direction > 0 else '◀'} {pace}", "good")
    if view.step.done:
        return Word(" EPISODE OVER ", "badge")
    if session.human is not None and session.at_front and session.line.repeats is None:
        playing = view.step.agents[session.human].playing
        return Word(" YOUR MOVE " if playing else " YOUR TURN ", "badge", session.human)
    if view.index < view.extent[-1]:
        return faint(f"of {len(view.extent) - 1}  paused")
    return faint("paused")
