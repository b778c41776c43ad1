"""Scores: at the end of an episode, and for two branches side by side."""

from collections.abc import Sequence
from itertools import zip_longest
from math import isclose
from statistics import fmean

from msgspec.structs import astuple

from match_tui.plot import Curve
from match_tui.ui.canvas import Canvas, length, table
from match_tui.ui.frame import Frame
from match_tui.ui.panels.bandits import draw_curves
from match_tui.ui.panels.world import draw_world
from match_tui.ui.words import Phrase, faint, hints, number, ranking, signed, strong

LETTERS = "AB"
NARROWEST = 27  # columns of a table of scores without names


def results_fit(frame: Frame, width: int, height: int) -> bool:
    rows = len(frame.players) + 4 + bool(frame.snapshot.alone.episodes)
    return rows <= height and width >= NARROWEST + 2


def draw_results(canvas: Canvas, frame: Frame) -> None:
    inside = canvas.box([strong("Episode over")], hints("n", "next episode"), style="")
    alone, episodes, settled = astuple(frame.snapshot.alone)
    headings = ("score", "alone", "gain") if alone else ("score", "" if settled else "alone…", "")
    if episodes:
        mean = f"alone: mean of {episodes:,} episodes" if episodes > 1 else "alone: one episode"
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
    scores = left.box([strong("Outcomes" if frames[1].step.done else "Scores so far")])
    a, b = (frame.scores for frame in frames)
    if not _draw_scores(scores, frames[1], ("A", "B", "B − A"), a, b, gain=-1):
        left.caption([faint("tab shows more")])
    inside = right.box([strong("Team score")], hints("x", "swap", "v", "B alone"))
    for y, (letter, frame) in enumerate(zip(LETTERS, frames, strict=True)):
        progress = faint(f" {'ended at' if frame.step.done else 'at'} {frame.step.step}: ")
        inside.write(1, y, [strong(letter), progress, *ranking(frame.step.hierarchy)])
    curves = [
        Curve([(sample.step, sample.team) for sample in frame.samples], colour, tip=letter)
        for frame, letter, colour in zip(frames, LETTERS, ("bright_blue", "yellow"), strict=True)
    ]
    draw_curves(inside.part(0, 2), frames[0], curves, max(frame.span for frame in frames))


def _draw_scores(
    canvas: Canvas,
    frame: Frame,
    headings: tuple[str, str, str],
    scores: Sequence[float],
    others: Sequence[float | None],
    gain: int = 1,
) -> bool:
    """Draw two scores for each player and their difference. Return whether every player fitted.

    `others` is empty, or holds None for an unknown score. The difference is multiplied by `gain`.
    """
    known = [other for other in others if other is not None]
    others = [*known, fmean(known)] if known and len(known) == len(others) else others
    titles: list[Phrase] = [*map(frame.title, frame.players), [strong(" team")]]
    rows: list[list[Phrase]] = []
    for title, score, other in zip_longest(titles, [*scores, fmean(scores)], others):
        rows.append([title, [number(score)], [], []])
        if other is not None:
            difference = 0 if isclose(score, other) else score - other  # not a rounding error
            rows[-1][2:] = [number(other)], [signed(gain * difference)]

    height = max(canvas.height - 1, 1)
    columns = canvas.columns(max(min(-(-len(rows) // height), canvas.width // NARROWEST), 1))
    if length(table(["", *headings], rows, 1)[0]) >= columns[0].width:  # the names must go
        rows = [[title[:1], *cells] for title, *cells in rows]
    page = max(len(columns) * height - 1, 1)
    first = min(frame.seat, len(scores) - 1) // page * page
    heading, *lines, team = table(["", *headings], rows, 1)
    shown = [*lines[first : first + page], team]
    height = -(-len(shown) // len(columns))  # so that the columns are about as long
    for n, column in enumerate(columns):
        area = column.centre(length(heading), height + 1)
        area.write_lines(0, 0, [heading, *shown[n * height :][:height]])
    return len(lines) <= page
