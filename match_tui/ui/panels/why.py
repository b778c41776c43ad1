"""The page that explains the chosen agent's step."""

from match_tui.ui.canvas import Canvas, wrap
from match_tui.ui.frame import Frame
from match_tui.ui.palette import colour
from match_tui.ui.why import explain
from match_tui.ui.words import faint, hints, strong


def draw_why(canvas: Canvas, frame: Frame) -> None:
    title = [strong("Why"), " ", *frame.title(frame.seat)]
    hint = hints("tab", "agent", "i", "what if", "esc", "back")
    inside = canvas.box(title, hint, colour(frame.seat))
    text = inside.part(1, 0, inside.width - 1)
    account = explain(frame.worded_before, frame.steps.before(frame.index), frame.step, frame.seat)
    lines = [line for phrase in account for line in wrap(phrase, text.width)]
    hidden = max(len(lines) - text.height, 0)
    first = canvas.scroll(frame.ui.scroll, hidden)
    for y, line in enumerate(lines[first : first + text.height]):
        text.write(0, y, line)
    if hidden:
        canvas.caption([faint(f"↑↓ scroll · {hidden - first} more below")])
