"""The page that explains the chosen agent's step."""

from match_tui.ui.canvas import Canvas, wrap_all
from match_tui.ui.frame import Frame
from match_tui.ui.palette import colour
from match_tui.ui.why import explain
from match_tui.ui.words import hints, strong


def draw_why(canvas: Canvas, frame: Frame) -> None:
    title = [strong("Why"), " ", *frame.title(frame.seat)]
    hint = hints("tab", "agent", "i", "what if", "esc", "back")
    inside = canvas.box(title, hint, colour(frame.seat))
    text = inside.part(1, 0, inside.width - 1)
    account = explain(frame.worded_before, frame.steps.before(frame.index), frame.step, frame.seat)
    lines = wrap_all(account, text.width)
    first = canvas.scroll_with_caption(frame.ui.scroll, len(lines) - text.height)
    text.write_lines(0, 0, lines[first:])
