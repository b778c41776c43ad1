"""Two branches, side by side."""

from match_tui.plot import Curve
from match_tui.ui.canvas import Canvas
from match_tui.ui.charts import draw_curves
from match_tui.ui.frame import Frame
from match_tui.ui.panels.scores import draw_scores
from match_tui.ui.panels.world import draw_world
from match_tui.ui.words import faint, hints, ranking, strong

LETTERS = "AB"


def draw_worlds(canvas: Canvas, frames: tuple[Frame, Frame]) -> None:
    for half, letter, frame in zip(canvas.columns(2), LETTERS, frames, strict=True):
        name = frame.branch.name
        method = "" if name.startswith(frame.step.method) else f" · {frame.step.method}"
        draw_world(half, frame, [strong(f"{letter} {name}"), faint(method)])


def draw_outcomes(canvas: Canvas, frames: tuple[Frame, Frame]) -> None:
    left, right = canvas.columns(2)
    _draw_scores(left, frames)
    inside = right.box([strong("Team score")], hints("x", "swap", "v", "B alone"))
    for y, (letter, frame) in enumerate(zip(LETTERS, frames, strict=True)):
        progress = faint(f" {'ended at' if frame.step.done else 'at'} {frame.step.step}: ")
        inside.write(1, y, [strong(letter), progress, *ranking(frame.step.hierarchy)])
    curves = [
        Curve([(sample.step, sample.team) for sample in frame.samples], colour, tip=letter)
        for frame, letter, colour in zip(frames, LETTERS, ("bright_blue", "yellow"), strict=True)
    ]
    draw_curves(inside.part(0, 2), frames[0], curves, max(frame.span for frame in frames))


def _draw_scores(canvas: Canvas, frames: tuple[Frame, Frame]) -> None:
    frame = frames[1]
    inside = canvas.box([strong("Outcomes" if frame.step.done else "Scores so far")])
    a, b = (side.scores for side in frames)
    if not draw_scores(inside, frame, ("A", "B", "B − A"), a, b, gain=-1):
        canvas.caption([faint("tab shows more")])
