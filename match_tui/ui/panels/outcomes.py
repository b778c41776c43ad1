"""Two lines of play, side by side."""

from match_tui.play.words import faint, key, ranking, strong
from match_tui.ui.canvas import Canvas
from match_tui.ui.charts import plot
from match_tui.ui.panels.scores import draw_scores
from match_tui.ui.panels.world import draw_world
from match_tui.ui.view import View, player_scores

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
    view = views[1]
    inside = canvas.box([strong("Outcomes" if view.step.done else "Scores so far")])
    a, b = (player_scores(view.stage, side.step) for side in views)
    if not draw_scores(inside, view, ("A", "B", "B − A"), a, b, gain=-1):
        canvas.caption([faint("tab shows more")])
