"""The end of an episode: each agent's score beside what it would expect alone."""

from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.panels.scores import NARROWEST, draw_scores
from match_tui.ui.words import faint, hints, ranking, strong


def results_fit(frame: Frame, width: int, height: int) -> bool:
    rows = len(frame.players) + 4 + bool(frame.snapshot.alone_episodes)
    return rows <= height and width >= NARROWEST + 2


def draw_results(canvas: Canvas, frame: Frame) -> None:
    inside = canvas.box([strong("Episode over")], hints("n", "next episode"), style="")
    snapshot = frame.snapshot
    alone, episodes, settled = snapshot.alone, snapshot.alone_episodes, snapshot.alone_settled
    headings = ("score", "alone", "gain") if alone else ("score", "" if settled else "alone…", "")
    if episodes:
        mean = f"alone: mean of {episodes:,} episodes" if episodes > 1 else "alone: one episode"
        inside.write_right(inside.height - 1, [faint(mean + ("" if settled else "…"))], 1)
        inside = inside.part(0, 0, height=inside.height - 1)
    # What the policy in a human's seat would score alone says nothing of the human.
    pairs = zip(frame.players, alone, strict=False)
    bots = [None if frame.is_human(seat) else score for seat, score in pairs]
    whole = draw_scores(inside, frame, headings, frame.scores, bots)
    more = "" if whole else "tab shows more · "
    canvas.caption([faint(f"{more}hierarchy "), *ranking(frame.step.hierarchy)])
