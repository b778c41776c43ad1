"""How far each agent's teammates have trusted it, over the episode."""

from match_tui.play.words import faint, strong
from match_tui.ui.canvas import Canvas
from match_tui.ui.charts import plot
from match_tui.ui.view import View

MOST_CURVES = 6


def draw_trust(canvas: Canvas, view: View) -> None:
    inside = canvas.box([strong("Trust")], [faint("the chance that a teammate would obey it")])
    speakers = [seat for seat in view.seats if view.players != [seat]]
    curves = [
        ([(sample.step, sample.trusted[seat]) for sample in view.course], seat, str(seat + 1))
        for seat in telling(speakers, view.course[-1].trusted, view.seat)
    ]
    plot(inside, curves, view.span, view.ascii, shares=True)
    canvas.caption([faint(f"steps 0 to {view.span}")])


def telling(seats: list[int], values: tuple[float, ...], chosen: int) -> list[int]:
    """Those worth a curve: all if they are few, else the highest, the lowest and the chosen."""
    if len(seats) <= MOST_CURVES:
        return seats
    order = sorted(seats, key=values.__getitem__)
    return sorted({order[0], *order[-3:], *{chosen}.intersection(seats)})
