"""The world's picture, in a border."""

from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.pictures import PICTURES
from match_tui.ui.words import Phrase, faint, hints, joined, number, strong


def draw_world(canvas: Canvas, frame: Frame, title: Phrase | None = None) -> None:
    score = number(sum(frame.scores) / len(frame.scores))
    inside = canvas.box(title or [strong("World")], [faint("team "), score])
    caption = PICTURES[type(frame.step.scene)](inside, frame.step.scene, frame)
    if frame.snapshot.secrets:
        hint = hints("h", "hides it again" if frame.snapshot.revealed else "reveals the rest")
        caption = joined(filter(None, [hint, caption]), faint(" · "))
    canvas.caption(caption)
