"""One agent in detail: its raw estimates, their uncertainty, and their course."""

from operator import attrgetter

from match_tui.plot import intervals, sparkline
from match_tui.records import Bandit
from match_tui.ui.canvas import Canvas
from match_tui.ui.charts import draw_curves, seat_curves
from match_tui.ui.frame import Frame
from match_tui.ui.palette import colour
from match_tui.ui.words import Phrase, Word, faint, number, strong

FIGURES = 27  # the width of an arm's name and numbers


def draw_agent(canvas: Canvas, frame: Frame) -> None:
    agent = frame.step.agents[frame.seat]
    title = [*frame.title(frame.seat), faint(f"  score {number(agent.score)}")]
    inside = canvas.box(title, [faint("tab next agent · esc back")], colour(frame.seat))
    rows = min(len(frame.seats), max(inside.height - 9, 2))
    hidden = len(frame.seats) - rows
    first = canvas.scroll(frame.ui.scroll, hidden)
    if hidden:
        canvas.caption([faint(f"arms {first + 1} to {first + rows} · ↑↓ scroll")])
    arms = frame.seats[first : first + rows]
    left, right = (half.part(1, 0, half.width - 2) for half in inside.columns(2))
    _draw_bandit(left, frame, "incoming", "whom to obey", arms)
    _draw_bandit(right, frame, "outgoing", "whom to command", arms)


def _draw_bandit(canvas: Canvas, frame: Frame, name: str, meaning: str, arms: range) -> None:
    estimates = attrgetter(name)
    bandit: Bandit = getattr(frame.step.agents[frame.seat], name)
    canvas.write(0, 0, [strong(f"{name.title()}: {meaning}")])
    canvas.write(0, 1, [faint(" arm chance estimate      ±")])
    room = canvas.width - FIGURES - 1
    spark = room // 2 if room >= 24 else 0
    canvas.write(FIGURES + 1 + room - spark, 1, [faint("course" if spark else "")])
    whiskers = intervals(bandit.estimate, bandit.spread, max(room - spark - bool(spark), 1))
    course = [estimates(sample) for sample in frame.samples]
    low, high = min(map(min, course)), max(map(max, course))
    for y, arm in enumerate(arms, 2):
        figures: Phrase = [
            Word(f"{'self' if arm == frame.seat else arm + 1:>4}", seat=arm),
            f"{bandit.chance[arm]:7.0%}{number(bandit.estimate[arm]):>9}",
            faint(f"{number(bandit.spread[arm]):>7}"),
        ]
        canvas.write(0, y, figures)
        canvas.put(FIGURES + 1, y, whiskers[arm], colour(arm))
        shares = [(values[arm] - low) / (high - low or 1) for values in course]
        line = sparkline(shares, spark, frame.ascii)
        canvas.put(FIGURES + 1 + room - spark, y, line, colour(arm))

    below = canvas.part(0, len(arms) + 3)
    below.write(0, 0, [faint(f"estimates over steps 0 to {frame.span}")])
    draw_curves(below.part(0, 1), frame, seat_curves(frame, frame.seats, estimates), frame.span)
