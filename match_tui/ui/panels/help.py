"""MATCH in one screen, beside the keys; and the line of keys at the bottom."""

from match_tui.ui.canvas import Canvas, wrap
from match_tui.ui.frame import Frame
from match_tui.ui.keys import KEYS
from match_tui.ui.words import Phrase, faint, strong

ABOUT = """\
*MATCH* lets ready-made agents work out whom to command and whom to obey.

In each step, each agent may tell a teammate what it would do in that place. The listener follows \
a command or its own policy. Each agent learns with two bandits:

*obey* rewards a voice if the step went better than the listener's critic expected. That \
surprise is the *advantage*. *tell* rewards a listener that obeyed.

A bar is the chance that an arm is chosen; an agent's own arm is "nobody". ─●─ is a belief and its \
uncertainty. The *hierarchy* puts the most trusted first.

The timeline marks a new hierarchy ◆, a large advantage ▲▼ and an exit ■."""

HELP = {
    "+ -": "faster, slower",
    "tab 1-9": "choose an agent",
    "d": "agent in detail",
    "l z": "whole log, zoom",
    "n N": "new episode, afresh",
    "m C": "method, compare",
    "arrows": "your move",
    "a": "any other move",
    "enter": "your policy's move",
    "1-9 o": "obey a command",
    "c 3 →": "tell 3 to go right",
    "h": "reveal the hidden",
    "g": "jump to a step",
    "[ ]": "previous, next mark",
    "b": "breakpoints",
    "r R": "run on, run back",
    "v x": "side by side, swap",
    "p": "play on a recording",
    "ctrl+p": "all commands",
    "ctrl+l": "repaint",
}
FOOTER = {
    "space": "play",
    ".": "step",
    ",": "back",
    "w": "why",
    "t": "take seat",
    "i": "what if",
    "?": "help",
    "q": "quit",
}
KEYS_WIDTH, WIDEST = 29, 100


def draw_help(canvas: Canvas, frame: Frame) -> None:
    inside = canvas.box([strong("Help")], [faint("esc closes")], style="")
    inside = inside.centre(WIDEST, inside.height)
    about: list[Phrase] = []
    for paragraph in ABOUT.split("\n"):
        words: Phrase = [strong(t) if n % 2 else t for n, t in enumerate(paragraph.split("*"))]
        about += wrap(words, inside.width - KEYS_WIDTH - 2)
    keys: list[Phrase] = [[strong(f"{key:>7} "), words] for key, words in HELP.items()]
    first = canvas.scroll(frame.ui.scroll, max(len(about), len(keys)) - inside.height)
    for x, lines in ((1, about), (inside.width - KEYS_WIDTH + 1, keys)):
        for y, line in enumerate(lines[first:]):
            inside.write(x, y, line)


def draw_footer(canvas: Canvas, frame: Frame) -> None:
    """The palette stands in for the keys that the human's seat has taken."""
    keys = {key: words for key, words in FOOTER.items() if key not in frame.bound}
    x = 0
    for key, words in (keys if keys == FOOTER else {"ctrl+p": "more", **keys}).items():
        start, x = x, canvas.write(x, 0, [strong(f" {key} "), f"{words} "])
        canvas.part(start, 0, x - start).on_click(*KEYS[key])
