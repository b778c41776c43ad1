"""The end of an episode: each agent's score beside what it would expect alone."""

from match_tui.play.words import faint, key, ranking, strong
from match_tui.ui.canvas import Canvas
from match_tui.ui.panels.scores import NARROWEST, draw_scores
from match_tui.ui.view import View, player_scores


def results_fit(view: View, width: int, height: int) -> bool:
    return (
        len(view.players) + 4 + bool(view.session.alone.episodes) <= height
        and width >= NARROWEST + 2
    )


def draw_results(canvas: Canvas, view: View) -> None:
    inside = canvas.box([strong("Episode over")], [key("n"), faint(" next episode")], style="")
    (alone, episodes), settled = view.session.alone, view.session.alone_settled
    headings = ("score", "alone", "gain") if alone else ("score", "" if settled else "alone…", "")
    if episodes:
        mean = f"alone: mean of {episodes:,} episodes" if episodes > 1 else "alone: one episode"
        inside.write_right(inside.height - 1, [faint(mean + ("" if settled else "…"))], 1)
        inside = inside.part(0, 0, height=inside.height - 1)
    whole = draw_scores(inside, view, headings, player_scores(view.stage, view.step), alone)
    more = "" if whole else "tab shows more · "
    canvas.caption([faint(f"{more}hierarchy "), *ranking(view.step.hierarchy)])
