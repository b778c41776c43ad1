"""What happened, in words, the latest last."""

from itertools import islice

from match_tui.ui.canvas import Canvas, pack, wrap_all
from match_tui.ui.frame import Frame
from match_tui.ui.log import describe
from match_tui.ui.words import Phrase, faint, joined, strong

BETWEEN = faint(" · ")
SHORTEST = 12  # of an item and the gap after it


def draw_log(canvas: Canvas, frame: Frame, whole: bool = False) -> None:
    """Earlier steps get one line each, unless they are wanted `whole`."""
    margin = max(len(str(frame.step.step)), 3) + 3
    room, skipped = canvas.width - margin, max(frame.ui.scroll, 0) if whole else 0
    rows: list[tuple[str, Phrase]] = []
    for index in range(frame.index, -1, -1):
        if len(rows) >= canvas.height + skipped:
            break
        step, brief = frame.steps[index], not whole and index < frame.index
        news = [*describe(frame.stage, frame.steps.before(index), step, brief)]
        if index == 0 and frame.snapshot.practice:
            news.append([frame.snapshot.practice])
        if brief:
            lines = [joined(islice(news, room // SHORTEST + 1), BETWEEN)]
        else:
            lines = pack(wrap_all(news, room), room, BETWEEN)[: None if whole else canvas.height]
        rows[:0] = [("" if n else str(step.step), line) for n, line in enumerate(lines)]
    if whole:
        skipped = canvas.scroll(skipped, len(rows) - canvas.height)
    for y, (number, line) in enumerate(rows[: len(rows) - skipped][-canvas.height :]):
        now = number == str(frame.step.step)
        gutter: Phrase = [strong(number) if now else faint(number), faint(" │")]
        canvas.part(0, y, margin - 1).write_right(0, gutter)
        canvas.write(margin, y, line)


def draw_log_page(canvas: Canvas, frame: Frame) -> None:
    draw_log(canvas.box([strong("Log")], [faint("↑↓ scroll · esc back")]), frame, whole=True)
