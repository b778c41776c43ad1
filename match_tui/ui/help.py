"""MATCH in one screen, beside the keys."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, Markdown, Static

ABOUT = """\
**MATCH** lets ready-made agents work out whom to command and whom to obey (Flavin and Sen, 2024).

In each step, each agent may tell one teammate what it would do in that place. The listener \
follows a command, or its own policy. Two bandits learn these choices:

- **obey** rewards a voice when the step went better than the listener's critic expected. \
That surprise is the **advantage**.
- **command** rewards a listener that obeyed.

A bar is the chance that an arm is chosen. An agent's own arm means "follow nobody" or \
"say nothing". `─●─` is a belief and its uncertainty. The most trusted come first in the \
**hierarchy**.

Timeline: ◆ hierarchy, ▲▼ large advantage, ■ exit.
"""

KEYS = """\
[b]Watch[/]
[b]space . ,[/]  play, step, back
[b]+ -[/]        speed
[b]tab 1-9[/]    choose an agent
[b]w d l[/]      why, detail, log
[b]n N[/]        new episode, afresh
[b]m C[/]        method, compare
[b]Play[/]
[b]t[/]          take or leave seat
[b]arrows a[/]   move, any move
[b]1-9 o[/]      obey
[b]enter[/]      your policy's move
[b]c 3 →[/]      tell 3 to go right
[b]h[/]          reveal the hidden
[b]Debug[/]
[b]g \\[ ][/]      jump, to marks
[b]b r R[/]      break, run, back
[b]i v x[/]      what if, view, swap
[b]p[/]          play on a recording
[b]ctrl+p[/]     all commands
"""


class Help(ModalScreen[None]):
    DEFAULT_CSS = """
    Help { background: ansi_default; align: center middle; }
    Help > Horizontal {
        max-width: 110; height: auto; max-height: 1fr;
        border: round ansi_default; border-title-style: bold;
    }
    Help VerticalScroll { width: 1fr; height: auto; max-height: 100%; }
    Help Markdown { padding: 0 2 0 1; }
    Help MarkdownBlock > .code_inline { color: ansi_default; background: ansi_default; }
    Help #keys { width: 31; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,question_mark,f1,enter,space", "dismiss", "back", key_display="esc"),
        Binding("q", "app.quit", "quit"),
    ]

    def __init__(self, step: int) -> None:
        super().__init__()
        self.step = step

    def compose(self) -> ComposeResult:
        page = Horizontal(VerticalScroll(Markdown(ABOUT)), Static(KEYS.strip(), id="keys"))
        page.border_title = f"Help · step {self.step}"
        yield page
        yield Footer(show_command_palette=False)
