"""The world's picture, in a border."""

from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.pictures import PICTURES
from match_tui.ui.words import Phrase, faint, hints, joined, number, signed, strong


def draw_world(canvas: Canvas, frame: Frame, title: Phrase | None = None) -> None:
    inside = canvas.box(title or [strong("World")], _score(frame))
    caption = PICTURES[type(frame.step.scene)](inside, frame.step.scene, frame)
    if frame.snapshot.secrets:
        hint = hints("h", "hides it again" if frame.snapshot.revealed else "reveals the rest")
        caption = joined(filter(None, [hint, caption]), faint(" · "))
    canvas.caption(caption)


def _score(frame: Frame) -> Phrase:
    if not frame.snapshot.blind:
        return [faint("team "), number(sum(frame.scores) / len(frame.scores))]
    me = frame.step.agents[frame.me]
    latest: Phrase = [signed(me.reward), " "] if me.reward else []
    return [*latest, faint("your score "), number(me.score)] if frame.human in frame.players else []
