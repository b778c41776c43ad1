"""What happened, in words, the latest last."""

from match_tui.session.log import describe
from match_tui.session.words import Phrase, faint, joined, strong
from match_tui.ui.canvas import Canvas, length, wrap
from match_tui.ui.view import View


def draw_log(canvas: Canvas, view: View, whole: bool = False) -> None:
    """Earlier steps get one line each, unless they are wanted `whole`."""
    margin = max(len(str(view.step.step)), 3) + 2
    room, skipped = canvas.width - margin, view.looking.scroll if whole else 0
    rows: list[tuple[str, Phrase]] = []
    for index in range(view.index, -1, -1):
        if len(rows) >= canvas.height + skipped:
            break
        step = view.line.trace[index]
        news = describe(view.stage, view.line.before(index), step)
        if step.step == 0:
            news += [[note] for note in view.stage.notes]
        if whole:
            lines = _packed(news, room)
        elif index == view.index:
            lines = _packed(news, room)[: canvas.height]
        else:
            lines = [joined(news, faint(" · "))]
        rows[:0] = [("" if n else str(step.step), line) for n, line in enumerate(lines)]
    if whole:
        skipped = view.looking.scroll = max(min(skipped, len(rows) - canvas.height), 0)
    for y, (number, line) in enumerate(rows[: len(rows) - skipped][-canvas.height :]):
        now = number == str(view.step.step)
        canvas.part(0, y, margin - 1).write_right(0, [strong(number) if now else faint(number)])
        canvas.write(margin, y, line)


def draw_log_page(canvas: Canvas, view: View) -> None:
    draw_log(canvas.box([strong("Log")], [faint("↑↓ scroll · esc back")]), view, whole=True)


def _packed(news: list[Phrase], width: int) -> list[Phrase]:
    """Lines that break between items where they can."""
    lines: list[Phrase] = []
    used = width
    for item in news:
        if (used := used + 3 + length(item)) <= width:
            lines[-1] = [*lines[-1], faint(" · "), *item]
        else:
            lines += wrap(item, width)
            used = length(lines[-1])
    return lines
