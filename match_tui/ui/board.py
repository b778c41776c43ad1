"""The widget that shows a canvas, and repaints only the rows that changed."""

from collections.abc import Callable
from itertools import groupby

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from match_tui.ui.canvas import Canvas


class Board(Widget):
    DEFAULT_CSS = "Board { width: 1fr; height: 1fr; }"

    def __init__(self, draw: Callable[[Canvas], None]) -> None:
        super().__init__()
        self._draw = draw
        self._canvas = Canvas(0, 0)
        self._strips: dict[int, Strip] = {}

    def repaint(self) -> None:
        if changed := self._redraw():
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        # The board has no border or background, so Textual's styling pass would only cost time.
        if (self._canvas.width, self._canvas.height) != self.size:
            self._redraw()
        return [self.render_line(y).crop(*crop.column_span) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        if y >= self._canvas.height:
            return Strip.blank(self.size.width)
        if y not in self._strips:
            strip = _strip(self._canvas.chars[y], self._canvas.styles[y])
            for line_filter in self.get_line_filters():
                strip = strip.apply_filter(line_filter, self.styles.background)
            self._strips[y] = strip
        return self._strips[y]

    async def on_click(self, event: events.Click) -> None:
        if action := self._canvas.action_at(event.x, event.y):
            await self.app.run_action(action)

    def _redraw(self) -> list[int]:
        old, new = self._canvas, Canvas(*self.size)
        self._draw(new)
        self._canvas = new
        changed = [
            y
            for y in range(new.height)
            if y >= old.height or new.chars[y] != old.chars[y] or new.styles[y] != old.styles[y]
        ]
        for y in changed:
            self._strips.pop(y, None)
        return changed


def _strip(chars: list[str], styles: list[str]) -> Strip:
    segments, x = [], 0
    for style, run in groupby(styles):
        start, x = x, x + len(list(run))
        segments.append(Segment("".join(chars[start:x]), Style.parse(style)))
    if cell_len("".join(chars)) == len(chars):
        return Strip(segments, len(chars))
    # Half of a double-width character was drawn over.
    return Strip(segments).adjust_cell_length(len(chars), Style())
