"""An environment's own text."""

from rich.cells import cell_len

from match_tui.scenes import Text
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.words import Phrase, faint

_COLOURS = ("default", "red", "green", "yellow", "blue", "magenta", "cyan", "default")


def draw_text(canvas: Canvas, scene: Text, frame: Frame) -> Phrase:
    hidden = max(len(scene.lines) - canvas.height, 0)
    top = canvas.scroll(frame.ui.scroll, hidden)
    # Centring is coarse, so that lines whose length changes don't shake the picture.
    width = -(-max(map(cell_len, scene.lines), default=0) // 16) * 16
    area = canvas.centre(width, len(scene.lines))
    area.write_lines(0, 0, ([line] for line in scene.lines[top:]))
    for span in scene.highlights:
        if 0 <= span.row < len(scene.lines):
            line, style = scene.lines[span.row], f"bold {_COLOURS[span.colour % 8]}"
            x, text = cell_len(line[: span.start]), line[span.start : span.stop]
            area.put(x, span.row - top, text, f"reverse {style}" if span.filled else style)
    return [faint(f"{hidden} more lines: PgDn, PgUp")] if hidden else []
