"""The panels that explain: the rules, the help, the page “why”, and the footer's keys."""

from collections.abc import Sequence

from msgspec.structs import asdict

from match_tui.records import Rules, Stage
from match_tui.ui.canvas import Canvas, wrap, wrap_all
from match_tui.ui.frame import Frame
from match_tui.ui.why import explain
from match_tui.ui.words import Phrase, colour, faint, hints, strong

UNSTATED = Rules(
    "Earn as much reward as you can. The world's own documentation has its rules.",
    "The picture is the world's own, or else what is observed.",
    "The sum of the rewards.",
)
ABOUT = """\
*MATCH* lets agents work out whom to command and whom to obey. Each may tell a teammate what to \
do. One bandit rewards a voice whose step beat expectations, by its *advantage*; another, a \
listener that obeyed.
*trust* is the chance that a voice is better than the agent's own. Other bars are chances of being \
chosen; its own row is nobody. ─●─ is a belief. The timeline marks a new hierarchy ◆, a large \
advantage ▲▼ and an exit ■."""
ABOUT_BLIND = """\
In each step, teammates may tell you what to do, and you may tell them. Nobody has to obey. Their \
numbers say nothing about them."""

# The keys as they are shown, what they do, and the one that must be allowed for that.
HELP = (
    ("arrows", "your move", "up"),
    ("shift+↑", "command (or WASD)", "shift+up"),
    ("1-9 o", "obey a command", "o"),
    ("f", "follow a teammate", "f"),
    ("tab", "choose an agent", "tab"),
    ("a c", "any move, command", "a"),
    ("enter", "your policy's move", "t"),
    ("h", "reveal the hidden", "h"),
    ("+ -", "faster, slower", "+"),
    ("d D", "detail, debrief", "w"),
    ("l z", "whole log, zoom", "l"),
    ("n N", "new episode, afresh", "n"),
    ("m C", "method, compare", "m"),
    ("g [ ]", "jump to step, mark", "g"),
    ("b", "breakpoints", "b"),
    ("r R", "run on, run back", "R"),
    ("v x", "side by side, swap", "v"),
    ("p", "pause, play on", "p"),
    ("ctrl+p", "all commands", "ctrl+p"),
    ("ctrl+l", "repaint", "?"),
)
KEYS_WIDTH, WIDEST = 29, 100


def rule_lines(stage: Stage, width: int, between: Sequence[Phrase] = ()) -> list[Phrase]:
    parts = asdict(stage.rules or UNSTATED).items()
    wrapped = (wrap([strong(name.title()), f" {text}"], width) for name, text in parts)
    return [line for lines in wrapped for line in (*between, *lines)][len(between) :]


def draw_rules(canvas: Canvas, frame: Frame) -> None:
    inside = canvas.box([strong("Rules")], style="")
    lines = rule_lines(frame.stage, inside.width - 2, [[]])
    if len(lines) > inside.height:
        lines = rule_lines(frame.stage, inside.width - 2)
    inside.write_lines(1, 0, lines)
    more = "has the rest" if len(lines) > inside.height else "shows them again"
    canvas.caption([faint(f"? {more}")] if "?" in frame.keys else [])


def draw_help(canvas: Canvas, frame: Frame) -> None:
    inside = canvas.box([strong("Help")], [faint("esc closes")], style="")
    inside = inside.centre(WIDEST, inside.height)
    width = inside.width - KEYS_WIDTH - 2
    about: list[Phrase] = [*rule_lines(frame.stage, width), []]
    for paragraph in (ABOUT_BLIND if frame.snapshot.blind else ABOUT).split("\n"):
        words: Phrase = [strong(t) if n % 2 else t for n, t in enumerate(paragraph.split("*"))]
        about += wrap(words, width)
    keys: list[Phrase] = [
        [strong(f"{shown:>7} "), words] for shown, words, key in HELP if key in frame.keys
    ]
    first = canvas.scroll_with_caption(frame.ui.scroll, max(len(about), len(keys)) - inside.height)
    inside.write_lines(1, 0, about[first:])
    inside.write_lines(inside.width - KEYS_WIDTH + 1, 0, keys[first:])


def draw_footer(canvas: Canvas, frame: Frame) -> None:
    """The palette stands in for the keys that the human's seat has taken."""
    keys = _working_keys(frame) | {"?": "help", "q": "quit"}
    keys = {"ctrl+p": "more", **keys} if keys.keys() & frame.bound else keys
    x = 0
    for key, words in keys.items():
        if key in frame.keys and key not in frame.bound:
            start, x = x, canvas.write(x, 0, [strong(f" {key} "), f"{words} "])
            canvas.part(start, 0, x - start).on_click(*frame.keys[key])


def draw_why(canvas: Canvas, frame: Frame) -> None:
    title = [strong("Why"), " ", *frame.title(frame.seat)]
    hint = hints("tab", "agent", "i", "what if", "esc", "back")
    inside = canvas.box(title, hint, colour(frame.seat))
    text = inside.part(1, 0, inside.width - 1)
    account = explain(frame.worded_before, frame.steps.before(frame.index), frame.step, frame.seat)
    lines = wrap_all(account, text.width)
    first = canvas.scroll_with_caption(frame.ui.scroll, len(lines) - text.height)
    text.write_lines(0, 0, lines[first:])


def _working_keys(frame: Frame) -> dict[str, str]:
    """The most useful keys, of those that would do something now."""
    if frame.debriefing:
        return {"d": "debugger", "n": "next episode"}
    ui, snapshot, last = frame.ui, frame.snapshot, frame.index == len(frame.steps) - 1
    clocked = ui.real_time and frame.prompt is not None
    steps_on = not last or (frame.at_front and not (frame.step.done or frame.must_move or clocked))
    offers = (
        ("p", "pause", clocked and snapshot.ticking),
        ("p", "play on", last and not (frame.branch.live or frame.step.done)),
        ("n", "next episode", frame.at_front and frame.step.done),
        ("space", "pause" if ui.run else "play", steps_on or (ui.run and not clocked)),
        (".", "step", steps_on and not (frame.watching and last)),
        (",", "back", frame.index > 0),
        ("end", "live", (snapshot.company and not last) or (frame.watching and not ui.run)),
        ("l", "log", snapshot.blind),
        ("z", "zoom", snapshot.blind),
        ("w", "why", True),
        ("t", "take seat" if frame.human is None else "leave seat", True),
        ("i", "what if", True),
    )
    return {key: words for key, words, works in offers if works}
