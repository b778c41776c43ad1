"""Scores: at the end of an episode, and for two branches side by side."""

from collections.abc import Sequence
from math import isclose

from match_tui.plot import Curve
from match_tui.ui.canvas import Canvas, length
from match_tui.ui.frame import Frame
from match_tui.ui.panels.bandits import draw_curves
from match_tui.ui.panels.world import draw_world
from match_tui.ui.words import Phrase, faint, hints, number, ranking, signed, strong

LETTERS = "AB"
COLUMN, NARROWEST, WIDEST = 7, 25, 46


def results_fit(frame: Frame, width: int, height: int) -> bool:
    rows = len(frame.players) + 4 + bool(frame.snapshot.alone_episodes)
    return rows <= height and width >= NARROWEST + 2


def draw_results(canvas: Canvas, frame: Frame) -> None:
    inside = canvas.box([strong("Episode over")], hints("n", "next episode"), style="")
    snapshot = frame.snapshot
    alone, episodes, settled = snapshot.alone, snapshot.alone_episodes, snapshot.alone_settled
    headings = ("score", "alone", "gain") if alone else ("score", "" if settled else "alone…", "")
    if episodes:
        mean = (
            f"alone is a mean of {episodes:,} episodes"
            if episodes > 1
            else "alone is from one episode"
        )
        inside.write_right(inside.height - 1, [faint(mean + ("" if settled else "…"))], 1)
        inside = inside.part(0, 0, height=inside.height - 1)
    # What the policy in a human's seat would score alone says nothing of the human.
    pairs = zip(frame.players, alone, strict=False)
    bots = [None if frame.is_human(seat) else score for seat, score in pairs]
    whole = _draw_scores(inside, frame, headings, frame.scores, bots)
    more = "" if whole else "tab shows more · "
    canvas.caption([faint(f"{more}hierarchy "), *ranking(frame.step.hierarchy)])


def draw_worlds(canvas: Canvas, frames: tuple[Frame, Frame]) -> None:
    for half, letter, frame in zip(canvas.columns(2), LETTERS, frames, strict=True):
        name = frame.branch.name
        method = "" if name.startswith(frame.step.method) else f" · {frame.step.method}"
        draw_world(half, frame, [strong(f"{letter} {name}"), faint(method)])


def draw_outcomes(canvas: Canvas, frames: tuple[Frame, Frame]) -> None:
    left, right = canvas.columns(2)
    _draw_both_scores(left, frames)
    inside = right.box([strong("Team score")], hints("x", "swap", "v", "B alone"))
    for y, (letter, frame) in enumerate(zip(LETTERS, frames, strict=True)):
        progress = faint(f" {'ended at' if frame.step.done else 'at'} {frame.step.step}: ")
        inside.write(1, y, [strong(letter), progress, *ranking(frame.step.hierarchy)])
    curves = [
        Curve([(sample.step, sample.team) for sample in frame.samples], colour, tip=letter)
        for frame, letter, colour in zip(frames, LETTERS, ("bright_blue", "yellow"), strict=True)
    ]
    draw_curves(inside.part(0, 2), frames[0], curves, max(frame.span for frame in frames))


def _draw_both_scores(canvas: Canvas, frames: tuple[Frame, Frame]) -> None:
    frame = frames[1]
    inside = canvas.box([strong("Outcomes" if frame.step.done else "Scores so far")])
    a, b = (side.scores for side in frames)
    if not _draw_scores(inside, frame, ("A", "B", "B − A"), a, b, gain=-1):
        canvas.caption([faint("tab shows more")])


def _draw_scores(
    canvas: Canvas,
    frame: Frame,
    headings: tuple[str, str, str],
    scores: Sequence[float],
    others: Sequence[float | None],
    gain: int = 1,
) -> bool:
    """False if only some of the players fit.

    `others` is empty, or holds None where they aren't known. With a `gain` of −1, the difference
    is theirs.
    """
    titles: list[Phrase] = [*map(frame.title, frame.players), [strong(" team")]]
    cells: list[list[Phrase]] = [[[number(score)]] for score in _with_mean(scores)]
    known = [other for other in others if other is not None]
    others = _with_mean(known) if len(known) == len(others) else others
    for row, score, other in zip(cells, _with_mean(scores), others, strict=False):
        if other is None:
            continue
        difference = 0 if isclose(score, other) else score - other  # not a rounding error
        row += [[number(other)], [signed(gain * difference)]]
    *rows, team = zip(titles, cells, strict=True)

    size = max(COLUMN, *(length(cell) + 1 for row in cells for cell in row))
    height = max(canvas.height - 1, 1)
    count = max(min(-(-len(titles) // height), canvas.width // (3 * size + 4)), 1)
    page = max(count * height - 1, 1)
    first = min(frame.seat, len(rows) - 1) // page * page
    shown = [*rows[first : first + page], team]
    height = -(-len(shown) // count)  # so that the columns are about as long
    for n, column in enumerate(canvas.columns(count)):
        width = min(column.width - 2 + (count > 1), WIDEST)
        table = column.centre(width, height + 1)
        _draw_row(table, 0, [], [[faint(heading)] for heading in headings], size)
        for y, (title, row) in enumerate(shown[n * height :][:height], 1):
            _draw_row(table, y, title, row, size)
    return len(rows) <= page


def _with_mean(scores: Sequence[float]) -> list[float]:
    return [*scores, sum(scores) / len(scores)] if scores else []


def _draw_row(table: Canvas, y: int, title: Phrase, cells: list[Phrase], size: int) -> None:
    room = table.width - 3 * size
    table.part(0, y, room + 1).write(0, 0, title if room >= 8 else title[:1])
    for n, cell in enumerate(cells):
        table.write_right(y, cell, (2 - n) * size)
