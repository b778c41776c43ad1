"""The episode from left to right, with its marks and the cursor."""

from match_tui.play.marks import Mark, best_mark
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.palette import FAINT

# Each mark's sign, its sign in ASCII, and its style.
SIGNS = {
    Mark.GAIN: ("▲", "^", "green"),
    Mark.LOSS: ("▼", "v", "red"),
    Mark.HIERARCHY: ("◆", "*", "yellow"),
    Mark.FINISH: ("■", "E", "cyan"),
}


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
