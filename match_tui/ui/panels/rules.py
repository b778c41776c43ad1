"""A world's goal, symbols and scoring."""

from collections.abc import Sequence

from msgspec.structs import asdict

from match_tui.records import Rules, Stage
from match_tui.ui.canvas import Canvas, wrap
from match_tui.ui.frame import Frame
from match_tui.ui.words import Phrase, faint, strong

UNSTATED = Rules(
    "Earn as much reward as you can. The world's own documentation has its rules.",
    "The picture is the world's own, or else what is observed.",
    "The sum of the rewards.",
)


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
