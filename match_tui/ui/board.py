"""The widget that shows a canvas, and repaints only the rows that changed."""

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from match_tui.ui.canvas import Canvas
from match_tui.ui.terminal.device import Terminal


class Board(Widget):
    DEFAULT_CSS = "Board { width: 1fr; height: 1fr; }"

    def __init__(self) -> None:
        super().__init__()
        self._rows: dict[int, tuple[list[str], list[str]]] = {}
        self._strips: dict[int, Strip] = {}

    def show(self, canvas: Canvas, terminal: Terminal | None) -> None:
        """A terminal gets the rows at once, where Textual would wait for its next frame."""
        changed = []
        for y, row in enumerate(zip(canvas.chars, canvas.styles, strict=True)):
            if row != self._rows.get(y):
                self._rows[y], self._strips[y] = row, Strip(canvas.segments(y))
                changed.append(y)
        if terminal is None:
            self.refresh()
        elif changed:
            with terminal.link.drawing() as display:
                for y in changed:
                    display.draw(0, y, self._strips[y])

    def render_lines(self, crop: Region) -> list[Strip]:
        # The board has no border or background, so Textual's styling pass would only cost time.
        return [self.render_line(y).crop_extend(*crop.column_span, None) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        return self._strips.get(y) or Strip([])
