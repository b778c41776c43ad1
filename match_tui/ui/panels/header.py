"""The lines at the screen's edges that say where the game is: the header and the timeline."""

import math

from match_tui.play.marks import Mark, best_mark
from match_tui.play.snapshot import Company
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.words import FAINT, Phrase, Word, faint, hints, joined, strong, who

# Each mark's sign, its sign in ASCII, and its style.
SIGNS = {
    Mark.GAIN: ("▲", "^", "green"),
    Mark.LOSS: ("▼", "v", "red"),
    Mark.HIERARCHY: ("◆", "*", "yellow"),
    Mark.FINISH: ("■", "E", "cyan"),
}


def draw_header(canvas: Canvas, frame: Frame) -> None:
    step, branch = frame.step, frame.branch
    right: Phrase = [" ", strong(f"step {step.step}"), "  ", *_clock(frame), _status(frame), " "]
    if branch.stopped:
        right = [" ", Word(f" recording stopped: {branch.stopped[:28]} ", "alarm"), *right]
    method = step.method + (f" → {branch.controls.method}" if branch.controls.method else "")
    seed, _ = frame.opening.reseeded or (frame.snapshot.seed, 0)
    facts = [
        frame.stage.scenario,
        method,
        f"you are {frame.me + 1}" if frame.snapshot.blind else f"seed {seed}",
        f"episode {step.episode + 1}" if step.episode else "",
        branch.name if branch.number and branch.name != method else "",
    ]
    left = joined(([fact] for fact in facts if fact), faint(" · "))
    room = canvas.write_right(0, right)
    canvas.part(0, 0, room).write(0, 0, [Word(f" {frame.ui.title} ", "badge"), " ", *left])


def _clock(frame: Frame) -> Phrase:
    snapshot = frame.snapshot
    if not (snapshot.tick and snapshot.steps_left and frame.at_front) or frame.step.done:
        return []
    minutes, seconds = divmod(math.ceil(snapshot.steps_left / snapshot.tick), 60)
    return [Word(f" {minutes}:{seconds:02} left ", "badge" if snapshot.ticking else ""), " "]


def _status(frame: Frame) -> Word:
    ui, run = frame.ui, frame.ui.run
    if frame.snapshot.progress:
        return Word(f" working… {frame.snapshot.progress} ", "badge")
    if ui.busy or (frame.must_move and not (frame.prompt or frame.step.done)):
        return Word(" ▶ working… " if run else " working… ", "badge")
    if frame.caught_up and frame.branch.growing is False:
        return Word(" THE JOB HAS ENDED ", "badge")
    following = frame.caught_up and run and (frame.branch.growing or not frame.step.done)
    if following or (frame.snapshot.ticking and frame.at_front):
        return Word("▶ live", "good")
    if frame.moved:
        return Word(" WAITING ", "badge")
    if run and not (frame.step.done or (ui.real_time and frame.must_move)):
        pace = "full speed" if run.hurried or ui.speed == math.inf else f"{ui.speed:g}/s"
        return Word(f"{'▶' if run.direction > 0 else '◀'} {pace}", "good")
    if frame.step.done:
        return Word(" EPISODE OVER ", "badge")
    if run or (frame.prompt and not frame.branch.scripted):
        return Word(" YOUR MOVE " if frame.has_move else " YOUR TURN ", "badge", frame.human)
    if frame.index < frame.extent[-1]:
        return faint(f"of {len(frame.extent) - 1}  paused")
    return faint("paused")


def draw_company(canvas: Canvas, frame: Frame, company: Company) -> None:
    """Whom a shared game is waiting for, who is missing, and how to join it."""
    you = " and you" if frame.prompt and not frame.moved else ""
    news = {
        f"Waiting for {{}}{you}. ": [n for n in company.awaited if n not in company.missing],
        "Yet to join: {}. ": company.unjoined,
        "Dropped: {}. ": company.dropped,
    }
    line: Phrase = [" "]
    for sentence, seats in news.items():
        before, after = sentence.split("{}")
        names = joined((["a player" if n is None else who(n)] for n in seats), ", ")
        line += [strong(before), *names, after] if seats else []
    if company.missing and company.join:
        line += [faint("Run "), strong(company.join), "  "]
    if company.missing and "H" in frame.keys:
        line += hints("H", "fills the seat")
    canvas.write(0, 0, line)


def draw_timeline(canvas: Canvas, frame: Frame) -> None:
    span, extent = frame.span, frame.extent
    track = canvas.part(1, 0, canvas.width - 2)
    now, end = (step * (track.width - 1) // span for step in (frame.step.step, len(extent) - 1))
    track.put(0, 0, "·" * track.width, FAINT)
    track.put(0, 0, "─" * (end + 1), FAINT)
    track.put(0, 0, "━" * now, FAINT)
    for x in range(end + 1):
        first, stop = (-(-column * span // (track.width - 1)) for column in (x, x + 1))
        track.part(x, 0, 1).on_click("look", extent[min(first, len(extent) - 1)])
        stretch = extent[max(first, 1) : stop]
        if (mark := best_mark(frame.branch.marks, stretch.start, stretch.stop)) in SIGNS:
            track.put(x, 0, SIGNS[mark][frame.ascii], SIGNS[mark][2])
    track.put(now, 0, "@" if frame.ascii else "█", "bold")
