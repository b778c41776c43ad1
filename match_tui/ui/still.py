"""One step's panels apart from any screen, for a notebook or for `render`."""

from io import StringIO

from msgspec.structs import replace
from rich.console import Console
from rich.segment import Segment, SegmentLines
from rich.style import Style
from rich.terminal_theme import MONOKAI

from match_tui.play.controls import Controls
from match_tui.play.snapshot import BranchSnapshot, History, Snapshot
from match_tui.records import Stage, Step
from match_tui.scenes import Text
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.panels.bandits import draw_team, team_height
from match_tui.ui.panels.graph import draw_graph
from match_tui.ui.panels.world import draw_world
from match_tui.ui.state import UiState
from match_tui.ui.words import strong

WIDTH, WORLD_HEIGHT, TEAM_HEIGHT = 100, 18, 40
NO_PICTURE = Text(("Give pictures=True to see the world.",))
HTML = (
    '<pre style="font:12px/1.15 Menlo,DejaVu Sans Mono,Consolas,monospace;'
    'white-space:pre;width:fit-content;color:{foreground};background:{background}">{code}</pre>'
)


def draw_still(step: Step, stage: Stage) -> Canvas:
    """The world, the command graph and each agent's trust."""
    step = replace(step, scene=NO_PICTURE) if step.scene == Text(()) else step
    branch = BranchSnapshot(History(lambda index: step, step.step + 1), Controls(), None, None)
    frame = Frame(Snapshot(stage, False, branch), UiState(), branch, step.step)
    canvas = Canvas(WIDTH, WORLD_HEIGHT + team_height(frame, WIDTH, TEAM_HEIGHT))
    world, graph = canvas.part(0, 0, height=WORLD_HEIGHT).columns(2)
    draw_world(world, frame, [strong(f"Episode {step.episode + 1}, step {step.step}")])
    draw_graph(graph, frame)
    draw_team(canvas.part(0, WORLD_HEIGHT), frame)
    return canvas


def to_html(canvas: Canvas) -> str:
    """Rich escapes the text."""
    console = Console(file=StringIO(), record=True, width=canvas.width, force_jupyter=False)
    ground = Style(bgcolor=MONOKAI.background_color.hex)  # or reversed text would stay light
    rows = ([*Segment.apply_style(row, ground)] for row in canvas.rows())
    console.print(SegmentLines(rows, new_lines=True))
    return console.export_html(theme=MONOKAI, code_format=HTML, inline_styles=True)
