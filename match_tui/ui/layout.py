"""Shares the screen out among the panels."""

from collections.abc import Callable
from functools import partial

from match_tui.core.errors import UserError
from match_tui.ui.canvas import Canvas, wrap
from match_tui.ui.frame import Frame
from match_tui.ui.log import draw_log, draw_log_page
from match_tui.ui.menus import draw_menu
from match_tui.ui.panels.bandits import card_height, draw_agent, draw_team, draw_trust, team_height
from match_tui.ui.panels.debrief import draw_debrief
from match_tui.ui.panels.graph import draw_graph
from match_tui.ui.panels.grid import draw_regions, draw_trust_map
from match_tui.ui.panels.header import draw_company, draw_header, draw_timeline
from match_tui.ui.panels.help import draw_footer, draw_help, draw_rules, draw_why
from match_tui.ui.panels.scores import draw_outcomes, draw_results, draw_worlds, results_fit
from match_tui.ui.panels.seat import draw_seat, draw_teammates
from match_tui.ui.panels.world import draw_world
from match_tui.ui.state import Page
from match_tui.ui.words import Phrase, Word, hints, plain, strong

Panel = Callable[[Canvas, Frame], None]

SMALLEST = 60, 20
WHY_HEIGHT = 20
LARGE_MAP = 18  # rows, in which the paper's map has two for each cell
ROOMY = 30  # rows of panels, from which the log has a border and the curves beside it


def draw_start(canvas: Canvas) -> Canvas:
    """Until the game has begun."""
    canvas.write(0, 0, [Word(" MATCH ", "badge")])
    canvas.write_right(0, [Word(" working… ", "badge")], 1)
    note: Phrase = ["Loading the world and its agents. ", *hints("q", "quits")]
    canvas.write_centred(canvas.height // 2, note)
    return canvas


def draw_screen(canvas: Canvas, frame: Frame, same_page: Canvas | None = None) -> None:
    """`same_page` is an earlier screen that differs only in the person's next move."""
    if canvas.width < SMALLEST[0] or canvas.height < SMALLEST[1]:
        note = "The game needs a terminal of {}x{}, and 80x24 is better. It is at step {}."
        canvas.write_lines(0, 0, wrap([note.format(*SMALLEST, frame.step.step)], canvas.width))
        return
    ui, notice = frame.ui, frame.ui.notice
    company = frame.snapshot.company
    # On a small screen the line about the company takes the timeline's row, or the map would halve.
    crowded = company is not None and frame.seated and canvas.height < ROOMY
    timeline = not (frame.snapshot.blind or crowded or (frame.debriefing and ui.page == "game"))
    page = canvas.part(0, 1, height=canvas.height - 2 - timeline - (company is not None))
    try:
        if company is not None:
            draw_company(canvas.part(0, 1 + page.height, height=1), frame, company)
        draw_header(canvas.part(0, 0, height=1), frame)
        if timeline:
            draw_timeline(canvas.part(0, canvas.height - 2, height=1), frame)
        draw_footer(canvas.part(0, canvas.height - 1), frame)
        if frame.seated and not frame.step.done:
            page = page.part(0, 0, height=page.height - draw_seat(page, frame))
        elif ui.page == "help":
            page = canvas.part(0, 1, height=canvas.height - 2)
            page.fill()
        if same_page is None:
            PAGES[ui.page](page, frame)
        else:
            page.take_rows(same_page)
    except UserError as error:  # a step of the trace is damaged
        notice = str(error)
    lines = wrap([notice], page.width - 2) if notice else []
    for y, line in enumerate(lines, page.height - len(lines)):
        page.put(0, y, f" {plain(line):{page.width}}", "bold reverse")
    if ui.menu is not None:
        draw_menu(canvas, ui.menu)


def _draw_game(canvas: Canvas, frame: Frame) -> None:
    beside = frame.beside() if frame.ui.side_by_side else None
    cramped = frame.seated and not frame.step.done and canvas.height < ROOMY
    if frame.debriefing:
        draw_debrief(canvas, frame)
    elif beside and not frame.briefing:
        _draw_branches(canvas, (beside, frame))
    elif cramped or frame.snapshot.blind:
        _draw_players_page(canvas, frame)
    else:
        _draw_debugger(canvas, frame, _draw_top)


def _draw_players_page(canvas: Canvas, frame: Frame) -> None:
    """The world has the page's full height. The rules stand beside it until the first move."""
    split = canvas.width * 3 // 5
    draw_world(canvas.part(0, 0, split), frame)
    right = canvas.part(split, 0)
    if frame.briefing or (frame.snapshot.blind and frame.snapshot.no_commands):
        draw_rules(right, frame)
        return
    top = min(card_height(frame), right.height - 4)
    (draw_teammates if frame.snapshot.blind else draw_team)(right.part(0, 0, height=top), frame)
    draw_log(right.part(0, top).box([strong("Log")]), frame)


def _draw_debugger(canvas: Canvas, frame: Frame, draw_top: Panel) -> None:
    top, log = _heights(canvas, frame)
    middle = team_height(frame, canvas.width, canvas.height - top - log)
    spare, roomy = canvas.height - top - middle - log, canvas.height >= ROOMY
    top += spare // 3 if roomy else max(spare - 4, 0)
    draw_top(canvas.part(0, 0, height=top), frame)
    draw_team(canvas.part(0, top, height=middle), frame)
    bottom = canvas.part(0, top + middle)
    if roomy:
        split = canvas.width * 4 // 7
        draw_log(bottom.part(0, 0, split).box([strong("Log")]), frame)
        draw_trust(bottom.part(split, 0), frame)
    else:
        draw_log(bottom, frame)


def _draw_branches(canvas: Canvas, frames: tuple[Frame, Frame]) -> None:
    top, log = _heights(canvas, frames[1])
    top = max(top, canvas.height // 2)
    middle = canvas.height - top - max(log * 2 // 3, 2)
    middle = min(max(middle, len(frames[1].players) + 4), canvas.height - top - 1)
    draw_worlds(canvas.part(0, 0, height=top), frames)
    draw_outcomes(canvas.part(0, top, height=middle), frames)
    draw_log(canvas.part(0, top + middle), frames[1])


def _heights(canvas: Canvas, frame: Frame) -> tuple[int, int]:
    """The fewest rows that the world gets, and the log."""
    if canvas.height < ROOMY:  # the paper's map fits, with a line for agents who share cells
        return min(10 + (len(frame.seats) > 9), canvas.height // 2 + 2), 1
    top = max(canvas.height // 2, min(LARGE_MAP, canvas.height * 5 // 9))
    return top, min(canvas.height // 4, (canvas.height - top) // 2)


def _draw_why(canvas: Canvas, frame: Frame) -> None:
    """The world and the graph stay in sight if there is room."""
    top = min(canvas.height - WHY_HEIGHT, canvas.height // 2) if canvas.height >= ROOMY else 0
    if top:
        _draw_top(canvas.part(0, 0, height=top), frame)
    draw_why(canvas.part(0, top), frame)


def _draw_top(canvas: Canvas, frame: Frame) -> None:
    """The graph needs more room the larger the team, and gives way to the results."""
    seats = len(frame.seats)
    split = canvas.width * (55 if seats <= 3 else 43 if seats <= 8 else 35) // 100
    right = canvas.part(split, 0)
    if frame.step.done and not results_fit(frame, right.width, right.height):
        draw_results(canvas, frame)
        return
    draw_world(canvas.part(0, 0, split), frame)
    beside = draw_results if frame.step.done else draw_rules if frame.briefing else draw_graph
    beside(right, frame)


def _draw_trust_maps(canvas: Canvas, frame: Frame) -> None:
    """The specialists' regions are the right answer, so they stand beside what was learned."""
    left, right = canvas.columns(2)
    draw_trust_map(left, frame)
    (draw_regions if frame.stage.regions else draw_world)(right, frame)


PAGES: dict[Page, Panel] = {
    "game": _draw_game,
    "why": _draw_why,
    "agent": draw_agent,
    "trust": partial(_draw_debugger, draw_top=_draw_trust_maps),
    "log": draw_log_page,
    "world": draw_world,
    "help": draw_help,
}
