"""Two lines of play, side by side."""

from match_tui.session.words import Phrase, faint, key, number, ranking, signed, strong
from match_tui.ui.canvas import Canvas
from match_tui.ui.charts import plot
from match_tui.ui.panels.world import draw_world
from match_tui.ui.view import View, team_score

COLUMN = 8
LETTERS = "AB"


def draw_worlds(canvas: Canvas, views: tuple[View, View]) -> None:
    for half, letter, view in zip(canvas.columns(2), LETTERS, views, strict=True):
        name = view.line.name
        method = "" if name.startswith(view.step.method) else f" · {view.step.method}"
        draw_world(half, view, [strong(f"{letter} {name}"), faint(method)])


def draw_outcomes(canvas: Canvas, views: tuple[View, View]) -> None:
    left, right = canvas.columns(2)
    _draw_scores(left, views)
    inside = right.box(
        [strong("Team score")], [key("x"), faint(" swap  "), key("v"), faint(" B alone")]
    )
    for y, (letter, view) in enumerate(zip(LETTERS, views, strict=True)):
        inside.write(
            1, y, [strong(letter), faint(f" {_progress(view)} "), *ranking(view.step.hierarchy)]
        )
    curves = [
        ([(sample.step, sample.team) for sample in view.course], colour, letter)
        for view, letter, colour in zip(views, LETTERS, (4, 2), strict=True)
    ]
    plot(inside.part(0, 2), curves, max(view.span for view in views), views[0].ascii)


def _progress(view: View) -> str:
    return f"{'ended at' if view.step.done else 'at'} {view.step.step}:"


def _draw_scores(canvas: Canvas, views: tuple[View, View]) -> None:
    other, view = views
    inside = canvas.box([strong("Outcomes" if view.step.done else "Scores so far")])
    players = view.players
    room = max(inside.height - 2, 1)
    first = min(view.seat, len(players) - 1) // room * room
    if len(players) > room:
        canvas.caption([faint("tab shows more")])
    rows = [
        (view.title(seat), other.step.agents[seat].score, view.step.agents[seat].score)
        for seat in players[first : first + room]
    ]
    rows.append(
        ([strong(" team")], team_score(view.stage, other.step), team_score(view.stage, view.step))
    )
    table = inside.centre(min(inside.width - 2, 44), len(rows) + 1)
    _draw_row(table, 0, [], [[faint(heading)] for heading in ("A", "B", "B − A")])
    for y, (title, a, b) in enumerate(rows, 1):
        _draw_row(table, y, title, [[number(a)], [number(b)], [signed(b - a)]])


def _draw_row(table: Canvas, y: int, title: Phrase, cells: list[Phrase]) -> None:
    table.part(0, y, table.width - COLUMN * len(cells)).write(0, 0, title)
    for n, cell in enumerate(reversed(cells)):
        table.write_right(y, cell, n * COLUMN)
