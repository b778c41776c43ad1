"""The page that explains the chosen agent's step."""

from match_tui.play.why import explain
from match_tui.play.words import Phrase, faint, key, strong
from match_tui.ui.canvas import Canvas, wrap
from match_tui.ui.palette import colour
from match_tui.ui.view import View


def draw_why(canvas: Canvas, view: View) -> None:
    title = [strong("Why"), " ", *view.title(view.seat)]
    hint: Phrase = [
        key("tab"),
        faint(" agent  "),
        key("i"),
        faint(" what if  "),
        key("esc"),
        faint(" back"),
    ]
    inside = canvas.box(title, hint, colour(view.seat))
    text = inside.part(1, 0, inside.width - 1)
    account = explain(view.stage, view.before, view.step, view.seat)
    lines = [line for phrase in account for line in wrap(phrase, text.width)]
    hidden = max(len(lines) - text.height, 0)
    first = view.looking.scroll = min(view.looking.scroll, hidden)
    for y, line in enumerate(lines[first : first + text.height]):
        text.write(0, y, line)
    if hidden:
        canvas.caption([faint(f"↑↓ scroll · {hidden - first} more below")])
