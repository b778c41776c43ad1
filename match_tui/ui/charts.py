"""Curves over an episode's steps."""

from collections.abc import Callable, Iterable

from match_tui.plot import Curve, curves, round_extent
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame, Sample
from match_tui.ui.palette import colour
from match_tui.ui.words import number

MOST_CURVES = 6


def draw_curves(
    canvas: Canvas, frame: Frame, lines: list[Curve], steps: int, shares: bool = False
) -> None:
    values = [y for line in lines for _, y in line.points]
    scale = round_extent(values) if any(values) and not shares else (0, 1)
    ticks = [f"{f'{end:.0%}' if shares else number(end):>5}" for end in reversed(scale)]
    curves(canvas, lines, (0, steps), scale, ticks, frame.ascii)


def seat_curves(
    frame: Frame, seats: Iterable[int], values: Callable[[Sample], tuple[float, ...]]
) -> list[Curve]:
    """For all if they are few, and else for the highest, the lowest and the chosen."""
    order = sorted(seats, key=values(frame.samples[-1]).__getitem__)
    if len(order) > MOST_CURVES:
        order = [*{order[0], *order[-3:], *{frame.seat}.intersection(order)}]
    return [
        Curve([(s.step, values(s)[seat]) for s in frame.samples], colour(seat), tip=str(seat + 1))
        for seat in sorted(order)
    ]
