"""How far each agent's teammates have trusted it, over the episode."""

from match_tui.ui.canvas import Canvas
from match_tui.ui.charts import draw_curves, seat_curves
from match_tui.ui.frame import Frame
from match_tui.ui.words import faint, strong


def draw_trust(canvas: Canvas, frame: Frame) -> None:
    posterior = any(agent.incoming.parts for agent in frame.step.agents)
    meaning = "it is the better voice" if posterior else "a teammate would obey it"
    inside = canvas.box([strong("Trust")], [faint(f"the chance that {meaning}")])
    speakers = [seat for seat in frame.seats if frame.players != [seat]]
    curves = seat_curves(frame, speakers, lambda sample: sample.trusted)
    draw_curves(inside, frame, curves, frame.span, shares=True)
    canvas.caption([faint(f"steps 0 to {frame.span}")])
