"""Asks before a folder's settings may run code."""

from collections.abc import Iterator
from typing import ClassVar

from msgspec import json, structs
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, Static

from match_tui.experiments.report.tables import shown
from match_tui.scenarios.base import Settings

WARNING = (
    "To play this episode again, match-tui must import and load what the folder names below. "
    "That can run any code, so say yes only if you trust the folder. "
    "With --sweep FILE.toml, the cells of your own sweep file open unasked.\n"
)


class Consent(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "yes, run it"),
        Binding("n,escape,q", "dismiss(False)", "no", key_display="n"),
    ]

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings

    def compose(self) -> ComposeResult:
        with VerticalScroll() as box:
            box.border_title = "Run this code?"
            yield Static(Text(WARNING))
            yield Static(Text("\n".join(_given(self.settings)), "bold"))
        yield Footer()


def _given(settings: Settings) -> Iterator[str]:
    for field in structs.fields(settings):
        value = getattr(settings, field.name)
        if value != field.default and value != {}:
            yield shown(f"{field.name} = {json.encode(value).decode()}")
