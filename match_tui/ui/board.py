"""The widget that shows a canvas, and repaints only the rows that changed."""

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from match_tui.ui.canvas import Canvas


class Board(Widget):
    DEFAULT_CSS = "Board { width: 1fr; height: 1fr; }"

    def __init__(self) -> None:
        super().__init__()
        self._rows: dict[int, tuple[list[str], list[str]]] = {}
        self._strips: dict[int, Strip] = {}

    def show(self, canvas: Canvas) -> None:
        for y, row in enumerate(zip(canvas.chars, canvas.styles, strict=True)):
            if row != self._rows.get(y):
                self._rows[y], self._strips[y] = row, Strip(canvas.segments(y))
                self.refresh(Region(0, y, canvas.width, 1))

    def render_lines(self, crop: Region) -> list[Strip]:
        # The board has no border or background, so Textual's styling pass would only cost time.
        return [self.render_line(y).crop_extend(*crop.column_span, None) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        return self._strips.get(y) or Strip([])
