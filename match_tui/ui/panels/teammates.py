"""What a blind seat has seen of its teammates."""

from collections import Counter, defaultdict
from statistics import fmean

from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import RECENT, Frame
from match_tui.ui.words import Phrase, faint, signed, strong

COLUMN = 9


def draw_teammates(canvas: Canvas, frame: Frame) -> None:
    human, recent = frame.me, frame.recent
    lately: Phrase = [faint(f"last {RECENT} steps")] if frame.step.step > RECENT else []
    inside = canvas.box([strong("Teammates")], lately)
    answered = [c for step in recent for c in step.commands if c.fate != "pending"]
    sent = Counter((c.speaker, c.listener) for c in answered)
    followed = Counter((c.speaker, c.listener) for c in answered if c.fate == "followed")
    rewards = defaultdict(list)
    for step in recent:
        rewards[step.agents[human].followed].append(step.agents[human].reward)

    def obeyed(speaker: int, listener: int) -> Phrase:
        pair = speaker, listener
        return [str(followed[pair]), faint(f"/{sent[pair]}")] if sent[pair] else []

    others, room = [seat for seat in frame.seats if seat != human], max(inside.height - 2, 1)
    first = max(sum(seat <= frame.seat for seat in others) - 1, 0) // room * room
    if len(others) > room:
        canvas.caption([faint("tab shows more")])
    table = inside.centre(3 * COLUMN + 5, inside.height)
    rows: list[list[Phrase]] = [
        [[faint(word)] for word in line]
        for line in (("you", "which", "obeyed"), ("obeyed", "paid", "you"))
    ]
    for y, seat in enumerate(others[first : first + room], len(rows)):
        table.write(0, y, frame.title(seat)[:1])
        earned: Phrase = [signed(fmean(rewards[seat]))] if rewards[seat] else []
        rows.append([obeyed(seat, human), earned, obeyed(human, seat)])
    for y, row in enumerate(rows):
        for n, cell in enumerate(reversed(row)):
            table.write_right(y, cell, n * (COLUMN + 1))
