"""The episode from left to right, with its marks and the cursor."""

from match_tui.play.marks import Mark
from match_tui.ui.canvas import Canvas
from match_tui.ui.palette import FAINT
from match_tui.ui.view import View

# Each mark's sign, its sign in ASCII, and its style.
SIGNS = {
    Mark.GAIN: ("▲", "^", "green"),
    Mark.LOSS: ("▼", "v", "red"),
    Mark.HIERARCHY: ("◆", "*", "yellow"),
    Mark.FINISH: ("■", "E", "cyan"),
}


def draw_timeline(canvas: Canvas, view: View) -> None:
    span, extent = view.span, view.extent
    track = canvas.part(1, 0, canvas.width - 2)
    now, end = (step * (track.width - 1) // span for step in (view.step.step, len(extent) - 1))
    track.put(0, 0, "·" * track.width, FAINT)
    track.put(0, 0, "─" * (end + 1), FAINT)
    track.put(0, 0, "━" * now, FAINT)
    for x in range(end + 1):
        first, stop = (-(-column * span // (track.width - 1)) for column in (x, x + 1))
        track.part(x, 0, 1).on_click(f"do('go_to', {min(first, len(extent) - 1)})")
        mark = view.line.marks.best(
            extent.start + max(first, 1), min(extent.start + stop, extent.stop)
        )
        if mark in SIGNS:
            track.put(x, 0, SIGNS[mark][view.ascii], SIGNS[mark][2])
    track.put(now, 0, "@" if view.ascii else "█", "bold")
