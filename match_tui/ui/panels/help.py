"""The panels that explain: the rules, the help, the page “why”, and the footer's keys."""

from msgspec.structs import asdict

from match_tui.records import Rules, Stage
from match_tui.ui.canvas import Canvas, pack, wrap, wrap_all
from match_tui.ui.frame import Frame
from match_tui.ui.keys import GROUPS, SEAT
from match_tui.ui.why import explain
from match_tui.ui.words import Phrase, colour, faint, hints, strong

UNSTATED = Rules(
    "Earn as much reward as you can. The environment's own documentation has its rules.",
    "The picture is the environment's own. If it has none, the panel lists observations.",
    "Your score is the sum of your rewards.",
)
ABOUT = (
    "lets a team learn whom to command and whom to obey. In each step, an agent may tell a "
    "teammate what to do, and the teammate may ignore it. Each agent has one bandit that learns "
    "whose advice pays, and another that learns who listens."
)
ABOUT_BLIND = (
    "may tell you what to do in each step, and you may tell them. Nobody has to obey. Their "
    "numbers say nothing about them."
)
LEGEND = {
    "trust": "is the probability that a teammate's advice beats the agent's own actions: overall, "
    "or here in the present situation.",
    "command or tell": "is the chance that the agent commands that teammate.",
    "obey": "is the chance that it follows that teammate, or its own policy in the row “me”.",
    "belief": "is the bandit's estimate ●, on a line that shows its uncertainty.",
    "advantage": "is how much better a step went than the listener expected.",
    "The hierarchy": "ranks the agents by how far they are trusted. In 4 ▸ 2 3, agent 4 is on top.",
    "The timeline": "marks a new hierarchy ◆, a large advantage ▲▼ and an agent's finish ■.",
}
# Keys that Ctrl-P doesn't list: as they are shown, a key that stands for them, and what they do.
UNNAMED = {
    SEAT: (
        ("arrows", "up", "Make your move"),
        ("shift+↑", "shift+up", "Command that move (or WASD)"),
        ("1-9", "1", "Obey that teammate"),
        ("enter", "w", "Let your seat's policy move"),
    ),
    "Pages": (("ctrl+p", "ctrl+p", "Find any key by its words"), ("ctrl+l", "?", "Repaint")),
}
KEY_WIDTH, WIDEST = 38, 116


def draw_rules(canvas: Canvas, frame: Frame) -> None:
    inside = canvas.box([strong("Rules")], style="")
    paragraphs = [wrap(rule, inside.width - 2) for rule in _rules(frame.stage)]
    spaced = sum(map(len, paragraphs)) + len(paragraphs) - 1 <= inside.height
    lines = [line for paragraph in paragraphs for line in (*paragraph, *[[]] * spaced)]
    inside.write_lines(1, 0, lines)
    more = "shows the rest" if len(lines) - spaced > inside.height else "shows them again"
    canvas.caption([faint(f"? {more}")] if "?" in frame.keys else [])


def draw_help(canvas: Canvas, frame: Frame) -> None:
    inside = canvas.box([strong("Help")], [faint("esc closes")], style="")
    inside = inside.centre(min(inside.width - 2, WIDEST), inside.height)
    blind, seated = frame.snapshot.blind, frame.human is not None
    about = _paragraphs({"Teammates": ABOUT_BLIND} if blind else {"MATCH": ABOUT})
    # A key that the seat has bound makes a move instead.
    bound = {move.key for move in frame.own_seat.moves if seated}
    lines = wrap_all([*_rules(frame.stage), [], *about], inside.width)
    for heading, group in GROUPS.items():
        named = [(key, key, words) for key, (_, words) in group.items() if key not in bound]
        keys: list[Phrase] = [
            [strong(f"{shown:>7} "), f"{words:{KEY_WIDTH - 8}}"]
            for shown, key, words in (*UNNAMED.get(heading, ()), *named)
            if key in frame.keys and (seated or heading != SEAT)
        ]
        lines += [[], [faint(heading)], *pack(keys, inside.width, "")] if keys else []
    lines += [] if blind else wrap_all([[], *_paragraphs(LEGEND)], inside.width)
    canvas.write_scrolled(inside, lines, frame.ui.scroll)


def _rules(stage: Stage) -> list[Phrase]:
    return _paragraphs(
        {f"{n.title()}:": text for n, text in asdict(stage.rules or UNSTATED).items()}
    )


def _paragraphs(texts: dict[str, str]) -> list[Phrase]:
    return [[strong(subject), f" {text}"] for subject, text in texts.items()]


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
    hint = hints("tab", "agent", *("i", "what if") * ("i" in frame.keys), "esc", "back")
    inside = canvas.box(title, hint, colour(frame.seat))
    text = inside.part(1, 0, inside.width - 1)
    account = explain(frame.worded_before, frame.steps.before(frame.index), frame.step, frame.seat)
    lines = wrap_all(account, text.width)
    canvas.write_scrolled(text, lines, frame.ui.scroll)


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
