"""A dialog that offers choices, and may also take what the person types."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList

from match_tui.text import printable
from match_tui.ui.menus import Choice, Menu


class Picker(ModalScreen[Callable[[], object] | None]):
    """Typing narrows the choices. Enter takes the highlighted one, or else the text itself."""

    DEFAULT_CSS = """
    Picker { align: center middle; background: transparent; }
    Picker > Vertical {
        width: 66; max-width: 100%; height: auto; padding: 0 1;
        border: round ansi_default; border-title-style: bold; background: ansi_default;
    }
    Picker Input { margin-bottom: 1; }
    Picker OptionList {
        height: auto; max-height: 14; background: ansi_default; scrollbar-size-vertical: 1;
    }
    Picker OptionList > .option-list--option-highlighted {
        color: ansi_cyan; background: ansi_default; text-style: bold;
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Cancel"),
        Binding("up", "move('cursor_up')"),
        Binding("down,tab", "move('cursor_down')"),
        Binding("pageup", "move('page_up')"),
        Binding("pagedown", "move('page_down')"),
    ]

    def __init__(self, menu: Menu) -> None:
        super().__init__()
        self.menu = menu
        self.shown: Sequence[Choice] = ()
        self.options = OptionList(compact=True)
        self.options.can_focus = False

    def compose(self) -> ComposeResult:
        field = Input(placeholder=printable(self.menu.hint), compact=True)
        field.cursor_blink = False  # a blink would cost bytes while nothing happens
        with Vertical(field, self.options) as frame:
            frame.border_title = Content(printable(self.menu.title))
            frame.border_subtitle = "↑↓ enter · esc cancels"
        yield frame

    def on_mount(self) -> None:
        self._narrow("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self.options.highlighted is not None:
            self.dismiss(self.shown[self.options.highlighted].take)
        elif (typed := self.menu.typed) and (text := event.value.strip()):
            self.dismiss(lambda: typed(text))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self.shown[event.option_index].take)

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        # A pointer, since a terminal may have no colour.
        for index, choice in enumerate(self.shown):
            row = _row(choice, index == self.options.highlighted)
            if self.options.get_option_at_index(index).prompt != row:
                self.options.replace_option_prompt_at_index(index, row)

    async def action_move(self, action: str) -> None:
        await self.options.run_action(action)

    def _narrow(self, text: str) -> None:
        self.shown = self.menu.matching(text)
        self.options.set_options(_row(choice, False) for choice in self.shown)
        meant = self.shown and not (self.menu.typed and self.menu.literal(text))
        self.options.highlighted = 0 if meant else None


def _row(choice: Choice, pointed: bool) -> Content:
    return Content(f"{'▸' if pointed else ' '} {printable(choice.text)}")
