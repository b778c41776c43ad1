"""MATCH in one screen, beside the keys."""

from textual.widget import Widget
from textual.widgets import HelpPanel, Markdown

ABOUT = """\
**MATCH** lets ready-made agents work out whom to command and whom to obey.

In each step, each agent may tell a teammate what it would do in that place. The listener follows \
a command or its own policy. Each agent learns with two bandits:

- **obey** rewards a voice if the step went better than the listener's critic expected. That \
surprise is the **advantage**.
- **tell** rewards a listener that obeyed.

A bar is the chance that an arm is chosen; an agent's own arm is "nobody". ─●─ is a belief and its \
uncertainty. The **hierarchy** puts the most trusted first.

The timeline marks a new hierarchy ◆, a large advantage ▲▼ and an exit ■.
"""


class Help(HelpPanel):
    """Textual's help panel, spread over the board so that it all fits in 80 by 24."""

    DEFAULT_CSS = """
    Help, Help:ansi {
        split: initial; layer: help; margin: 1 0; padding: 0; layout: horizontal;
        width: 100%; max-width: 100%; height: 1fr; align-horizontal: center;
        border: round ansi_default; border-title-style: bold;
    }
    Help #widget-help {
        display: block; max-width: 70; height: 100%; max-height: 100%; margin: 0; padding: 0 1;
    }
    Help #widget-help MarkdownBlock { padding-left: 0; padding-right: 0; }
    Help KeyPanel#keys-help { width: 30; overflow: hidden; }
    Help KeyPanel > BindingsTable { margin-top: -1; }
    Help KeyPanel > BindingsTable > .bindings-table--key { color: ansi_default; }
    """

    def update_help(self, focused_widget: Widget | None) -> None:
        self.border_title, self.border_subtitle = "Help", "esc closes"
        self.query_one(Markdown).update(ABOUT)
