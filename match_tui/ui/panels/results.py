"""The end of an episode: each agent's score beside what it would expect alone."""

from match_tui.session.words import Phrase, faint, key, number, ranking, signed, strong
from match_tui.ui.canvas import Canvas
from match_tui.ui.view import View, team_score

COLUMN, NARROWEST = 7, 25


def results_fit(view: View, width: int, height: int) -> bool:
    return len(view.players) + 4 <= height and width >= NARROWEST + 2


def draw_results(canvas: Canvas, view: View) -> None:
    hint: Phrase = [key("n"), faint(" next episode")]
    inside = canvas.box([strong("Episode over")], hint, style="")
    canvas.caption([faint("hierarchy "), *ranking(view.step.hierarchy)])
    players, alone = view.players, view.session.alone
    rows = [
        (view.title(seat), view.step.agents[seat].score, alone[n] if alone else None)
        for n, seat in enumerate(players)
    ]
    team = sum(alone) / len(alone) if alone else None
    height = max(inside.height - 1, 1)
    count = max(min(-(-(len(rows) + 1) // height), inside.width // NARROWEST), 1)
    page = count * height - 1
    first = min(view.seat, len(rows) - 1) // max(page, 1) * page
    rows = [
        *rows[first : first + page],
        ([strong(" team")], team_score(view.stage, view.step), team),
    ]
    for n, column in enumerate(inside.columns(count)):
        part = rows[n * height :][:height]
        table = column.centre(min(column.width - 2 + (count > 1), 46), min(len(rows), height) + 1)
        _draw_row(table, 0, [], [[faint(word)] for word in ("score", "alone", "gain")])
        for y, (title, score, expected) in enumerate(part, 1):
            cells: list[Phrase] = [[faint("…" if alone is None else "-")], []]
            if expected is not None:
                cells = [[number(expected)], [signed(score - expected)]]
            _draw_row(table, y, title, [[strong(number(score))], *cells])


def _draw_row(table: Canvas, y: int, title: Phrase, cells: list[Phrase]) -> None:
    room = table.width - COLUMN * len(cells)
    table.part(0, y, room + 1).write(0, 0, title if room >= 8 else title[:1])
    for n, cell in enumerate(reversed(cells)):
        table.write_right(y, cell, n * COLUMN)
