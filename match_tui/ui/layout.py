"""Shares the screen out among the panels."""

from collections.abc import Callable

from match_tui.play.words import Word, strong
from match_tui.traces import TraceError
from match_tui.ui.canvas import Canvas, wrap
from match_tui.ui.panels.agent import draw_agent
from match_tui.ui.panels.graph import draw_graph
from match_tui.ui.panels.header import draw_header
from match_tui.ui.panels.log import draw_log, draw_log_page
from match_tui.ui.panels.outcomes import draw_outcomes, draw_worlds
from match_tui.ui.panels.results import draw_results, results_fit
from match_tui.ui.panels.seat import SEAT_HEIGHT, draw_seat
from match_tui.ui.panels.team import draw_team, team_height
from match_tui.ui.panels.timeline import draw_timeline
from match_tui.ui.panels.trust import draw_trust
from match_tui.ui.panels.why import draw_why
from match_tui.ui.panels.world import draw_world
from match_tui.ui.view import Page, View

SMALLEST = 60, 20  # the terminal, with its footer
WHY_HEIGHT = 20
LARGE_MAP = 18  # rows, in which the paper's map has two for each cell
ROOMY = 30  # rows of panels, from which the log has a frame and the curves beside it


def draw_screen(canvas: Canvas, view: View) -> None:
    if canvas.width < SMALLEST[0] or canvas.height + 1 < SMALLEST[1]:
        note = "Too small: needs {}x{}, and 80x24 is better. At step {}."
        for y, line in enumerate(wrap([note.format(*SMALLEST, view.step.step)], canvas.width)):
            canvas.write(0, y, line)
        return
    body, notice = canvas.part(0, 1, height=canvas.height - 2), view.session.notice
    if view.looking.size_is_assumed and not notice:
        notice = "No terminal size: needs {}x{}. Resize it, or run: stty cols 80 rows 24"
        notice = notice.format(*SMALLEST)
    seated = view.session.human is not None and not view.step.done and view.looking.at_game
    page = body.part(0, 0, height=body.height - SEAT_HEIGHT * seated)
    try:
        draw_header(canvas.part(0, 0, height=1), view)
        draw_timeline(canvas.part(0, canvas.height - 1), view)
        if seated:
            draw_seat(body.part(0, page.height), view)
        PAGES[view.looking.page](page, view)
    except TraceError as error:
        notice = str(error)
    if notice:
        lines = wrap([notice], page.width - 2)
        for y, line in enumerate(lines, page.height - len(lines)):
            page.put(0, y, " " * page.width, "reverse")
            page.write(1, y, [Word(w if isinstance(w, str) else w.text, "badge") for w in line])


def _draw_game(canvas: Canvas, view: View) -> None:
    roomy = canvas.height >= ROOMY
    top = max(canvas.height // 2, min(LARGE_MAP, canvas.height * 5 // 9))
    log = min(canvas.height // 4, (canvas.height - top) // 2)
    if not roomy:  # the paper's map fits, with a line for those of a crowd who share cells
        top, log = min(10 + (len(view.seats) > 9), canvas.height // 2 + 2), 1
    beside = view.session.beside if view.looking.side_by_side else None
    if beside:
        views = view.at(*beside), view
        top = max(top, canvas.height // 2)
        middle = canvas.height - top - (log * 2 // 3 if roomy else 2)
        middle = min(max(middle, len(view.players) + 4), canvas.height - top - 1)
        draw_worlds(canvas.part(0, 0, height=top), views)
        draw_outcomes(canvas.part(0, top, height=middle), views)
        draw_log(canvas.part(0, top + middle), view)
        return
    middle = team_height(view, canvas.width, canvas.height - top - log)
    spare = canvas.height - top - middle - log
    top += spare // 3 if roomy else max(spare - 4, 0)
    _draw_top(canvas.part(0, 0, height=top), view)
    draw_team(canvas.part(0, top, height=middle), view)
    bottom = canvas.part(0, top + middle)
    if roomy:
        split = canvas.width * 4 // 7
        draw_log(bottom.part(0, 0, split).box([strong("Log")]), view)
        draw_trust(bottom.part(split, 0), view)
    else:
        draw_log(bottom, view)


def _draw_why(canvas: Canvas, view: View) -> None:
    """The world and the graph stay in sight if there is room."""
    top = min(canvas.height - WHY_HEIGHT, canvas.height // 2) if canvas.height >= ROOMY else 0
    if top:
        _draw_top(canvas.part(0, 0, height=top), view)
    draw_why(canvas.part(0, top), view)


def _draw_top(canvas: Canvas, view: View) -> None:
    """The graph needs more room the larger the team, and gives way to the results."""
    seats = len(view.seats)
    split = canvas.width * (55 if seats <= 3 else 43 if seats <= 8 else 35) // 100
    right = canvas.part(split, 0)
    if view.step.done and not results_fit(view, right.width, right.height):
        draw_results(canvas, view)
        return
    draw_world(canvas.part(0, 0, split), view)
    (draw_results if view.step.done else draw_graph)(right, view)


PAGES: dict[Page, Callable[[Canvas, View], None]] = {
    "game": _draw_game,
    "why": _draw_why,
    "agent": draw_agent,
    "log": draw_log_page,
    "world": draw_world,
}
