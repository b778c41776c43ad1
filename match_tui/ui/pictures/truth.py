"""The true advantages, each beside what its listener has come to believe."""

from match_tui.scenes import Truth
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.palette import FAINT
from match_tui.ui.words import Phrase, Word, faint, signed, who

LABEL, CELL = 4, 12
SURE = 0.1  # how far from even a trust must be to count as a belief


def draw_truth(canvas: Canvas, scene: Truth, frame: Frame) -> Phrase:
    seats = len(scene.advantages)
    listeners = _around(frame.seat, seats, (canvas.width - LABEL) // CELL)
    speakers = _around(frame.seat, seats, canvas.height - 2)
    pitch = 2 if 2 * len(speakers) + 2 <= canvas.height else 1
    table = canvas.centre(LABEL + CELL * len(listeners), 2 + pitch * len(speakers))
    table.write(0, 1, [faint("from")])
    for n, listener in enumerate(listeners):
        column = table.part(LABEL + CELL * n, 0, CELL)
        for y in range(table.height):
            column.put(0, y, "│", FAINT)
        column.write_centred(0, [faint("to "), who(listener)])
        column.write(1, 1, [faint(" true trust")])
        for m, speaker in enumerate(speakers):
            y = 1 + pitch * (m + 1)
            table.write(1, y, [who(speaker)])
            if speaker != listener:
                truth = scene.advantages[speaker][listener]
                trust = frame.step.agents[listener].trust[speaker]
                verdict = _verdict(truth, trust, frame)
                column.write_right(y, [signed(truth), f"{trust:5.0%}", verdict])
    more = " · tab, z" if len(listeners) < seats or len(speakers) < seats else ""
    return [_verdict(1, 1, frame), faint(" right "), _verdict(1, 0, frame), faint(f" wrong{more}")]


def _verdict(truth: float, trust: float, frame: Frame) -> Word:
    if truth == 0 or abs(trust - 0.5) < SURE:
        return Word(" ")
    right, wrong = "+x" if frame.ascii else "✓✗"
    return Word(right, "good") if (truth > 0) == (trust > 0.5) else Word(wrong, "bad")


def _around(seat: int, seats: int, room: int) -> range:
    start = max(min(seat - room // 2, seats - room), 0)
    return range(start, min(start + room, seats))
