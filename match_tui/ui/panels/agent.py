"""One agent in detail: its raw estimates, their uncertainty, and their course."""

from collections.abc import Callable

from match_tui.play.words import Phrase, Word, faint, number, strong
from match_tui.records import Bandit, Numbers
from match_tui.ui.canvas import Canvas
from match_tui.ui.charts import intervals, plot, sparkline
from match_tui.ui.palette import colour
from match_tui.ui.panels.trust import telling
from match_tui.ui.view import Sample, View

FIGURES = 27  # the width of an arm's name and numbers


def draw_agent(canvas: Canvas, view: View) -> None:
    agent = view.step.agents[view.seat]
    title = [*view.title(view.seat), faint(f"  score {number(agent.score)}")]
    inside = canvas.box(title, [faint("tab next agent · esc back")], colour(view.seat))
    rows = min(len(view.seats), max(inside.height - 9, 2))
    hidden = len(view.seats) - rows
    first = view.looking.scroll = min(view.looking.scroll, hidden)
    if hidden:
        canvas.caption([faint(f"arms {first + 1} to {first + rows} · ↑↓ scroll")])
    arms = view.seats[first : first + rows]
    left, right = (half.part(1, 0, half.width - 2) for half in inside.columns(2))
    _draw_bandit(left, view, "Incoming: whom to obey", agent.incoming, lambda s: s.incoming, arms)
    _draw_bandit(
        right, view, "Outgoing: whom to command", agent.outgoing, lambda s: s.outgoing, arms
    )


def _draw_bandit(
    canvas: Canvas,
    view: View,
    title: str,
    bandit: Bandit,
    estimates: Callable[[Sample], Numbers],
    arms: range,
) -> None:
    canvas.write(0, 0, [strong(title)])
    canvas.write(0, 1, [faint(" arm chance estimate      ±")])
    room = canvas.width - FIGURES - 1
    spark = room // 2 if room >= 24 else 0
    canvas.write(FIGURES + 1 + room - spark, 1, [faint("course" if spark else "")])
    whiskers = intervals(bandit.estimate, bandit.spread, max(room - spark - bool(spark), 1))
    course = [estimates(sample) for sample in view.course]
    low, high = min(map(min, course)), max(map(max, course))
    for y, arm in enumerate(arms, 2):
        figures: Phrase = [
            Word(f"{'self' if arm == view.seat else arm + 1:>4}", seat=arm),
            f"{bandit.chance[arm]:7.0%}{number(bandit.estimate[arm]):>9}",
            faint(f"{number(bandit.spread[arm]):>7}"),
        ]
        canvas.write(0, y, figures)
        canvas.put(FIGURES + 1, y, whiskers[arm], colour(arm))
        shares = [(values[arm] - low) / (high - low or 1) for values in course]
        canvas.put(FIGURES + 1 + room - spark, y, sparkline(shares, spark, view.ascii), colour(arm))

    below = canvas.part(0, len(arms) + 3)
    below.write(0, 0, [faint(f"estimates over steps 0 to {view.span}")])
    curves = [
        ([(sample.step, estimates(sample)[arm]) for sample in view.course], arm, str(arm + 1))
        for arm in telling([*view.seats], bandit.estimate, view.seat)
    ]
    plot(below.part(0, 1), curves, view.span, view.ascii)
