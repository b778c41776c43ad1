"""A dialog that offers choices, and may also take what the person types; and the palette.

Neither uses the paging of Textual's list, which raises if the list has yet to be laid out.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.command import CommandPalette
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import clamp
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList

from match_tui.text import printable
from match_tui.ui.menus import Choice, Menu

T = TypeVar("T")


class Dialog(ModalScreen[T]):
    def dismiss(self, result: T | None = None) -> AwaitComplete:
        """The second half of a double click would close the screen under it."""
        return super().dismiss(result) if self.is_active else AwaitComplete()


class Picker(Dialog[Callable[[], object] | None]):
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
        text-wrap: nowrap; text-overflow: ellipsis;
    }
    Picker OptionList > .option-list--option-highlighted {
        color: ansi_cyan; background: ansi_default; text-style: bold;
    }
    """
    # With priority, a key is dealt with before the next is read, so none of a burst goes astray.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys, action, priority=True)
        for keys, action in {
            "escape": "dismiss",
            "enter": "take",
            "backspace": "erase",
            "up": "move(-1)",
            "down,tab": "move(1)",
            "pageup": "move(-10)",
            "pagedown": "move(10)",
        }.items()
    ]

    def __init__(self, menu: Menu) -> None:
        super().__init__()
        self.menu = menu
        self.field = Input(placeholder=printable(menu.hint), compact=True)
        self.field.cursor_blink = False  # a blink would cost bytes while nothing happens
        self.options = OptionList(compact=True)
        self.options.can_focus = False
        self._text: str | None = None
        self._shown: Sequence[Choice] = ()

    def compose(self) -> ComposeResult:
        frame = Vertical(self.field, self.options)
        frame.border_title = Content(printable(self.menu.title))
        frame.border_subtitle = "↑↓ enter · esc cancels"
        yield frame

    def on_mount(self) -> None:
        self.set_focus(self.field)
        self._narrow()

    def on_input_changed(self) -> None:
        self._narrow()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option in self.options.options:  # a key may have narrowed the list since
            self.dismiss(self._shown[event.option_index].take)

    def on_option_list_option_highlighted(self) -> None:
        # A pointer, since a terminal may have no colour.
        for index, choice in enumerate(self._shown):
            row = _row(choice, index == self.options.highlighted)
            if self.options.get_option_at_index(index).prompt != row:
                self.options.replace_option_prompt_at_index(index, row)

    async def action_take(self) -> None:
        await self._catch_up()
        if self.options.highlighted is not None:
            self.dismiss(self._shown[self.options.highlighted].take)
        elif (typed := self.menu.typed) and (text := self.field.value.strip()):
            self.dismiss(lambda: typed(text))

    async def action_erase(self) -> None:
        await self._catch_up()
        self.field.action_delete_left()

    async def action_move(self, rows: int) -> None:
        await self._catch_up()
        if count := len(self._shown):
            now = self.options.highlighted
            row = (-1 if rows > 0 else count) + rows if now is None else now + rows
            self.options.highlighted = row % count if abs(rows) == 1 else clamp(row, 0, count - 1)

    async def _catch_up(self) -> None:
        """Let the field take in what was typed before this key."""
        done = asyncio.Event()
        if self.field.call_later(done.set):
            await done.wait()
        self._narrow()

    def _narrow(self) -> None:
        if self._text == self.field.value:
            return
        self._text = text = self.field.value
        self._shown = self.menu.matching(text)
        self.options.set_options(_row(choice, False) for choice in self._shown)
        meant = self._shown and not (self.menu.typed and self.menu.literal(text))
        self.options.highlighted = (0 if text else self.menu.start) if meant else None
        self.call_after_refresh(self.options.scroll_to_highlight)


class Palette(CommandPalette, Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("pageup", "command_list('first')", show=False),
        Binding("pagedown", "command_list('last')", show=False),
    ]

    def on_mount(self) -> None:
        self.query_one(Input).cursor_blink = False


def _row(choice: Choice, pointed: bool) -> Content:
    return Content(f"{'▸' if pointed else ' '} {printable(choice.text)}")
