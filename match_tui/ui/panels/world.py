"""The world's picture, in a frame."""

from match_tui.play.words import Phrase, faint, number, strong
from match_tui.ui.canvas import Canvas
from match_tui.ui.pictures import PICTURES
from match_tui.ui.view import View, team_score


def draw_world(canvas: Canvas, view: View, title: Phrase | None = None) -> None:
    score: Phrase = [faint("team "), number(team_score(view.stage, view.step))]
    inside = canvas.box(title or [strong("World")], score)
    scene = view.step.scene
    canvas.caption(PICTURES[type(scene)](inside, scene, view))
