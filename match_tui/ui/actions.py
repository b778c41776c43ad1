"""Finds the action that a key or a click stands for, and runs the dialogs."""

from collections.abc import Generator

from msgspec.structs import replace

from match_tui.play import requests
from match_tui.ui import menus
from match_tui.ui.keys import MENU_KEYS
from match_tui.ui.navigation import Job
from match_tui.ui.playing import Playing
from match_tui.ui.state import Call, Menu

LONGEST_TEXT = 4096


class KeyActions(Playing):
    def meaning(self, key: str | Call) -> Call:
        """While a person plays, a key that their seat binds goes before the app's own."""
        if not isinstance(key, str):
            return key
        if self.ui.menu is not None:
            return MENU_KEYS.get(key, ("type", key if len(key) == 1 else ""))
        frame = self.frame
        if key in frame.bound:
            return "move_key", key
        if key in frame.command_keys:
            return "command_key", key
        if key in frame.order_keys:
            return "give_order", frame.order_keys[key]
        return frame.keys.get(key, ("type", ""))

    def do(self, name: str, *arguments: object) -> Job:
        if self.ui.page == "help" and name not in ("page", "scroll", "move_key", "click", "type"):
            self.escape()
        if isinstance(job := getattr(self, name)(*arguments), Generator):
            yield from job

    def click(self, x: int, y: int) -> Job:
        if call := self.draw().call_at(x, y):
            yield from self.do(*call)

    def wheel(self, lines: int) -> None:
        (self.highlight if self.ui.menu else self.scroll)(lines)

    def palette(self) -> None:
        self.ui.run, self.ui.menu = None, menus.palette(self.frame)

    def open(self, name: str) -> Job:
        self.ui.run = None
        if name == "moves":
            yield from self._take_turn()
            self._actor()
        elif name in ("method", "compare") or (name == "what_if" and not self.frame.step.done):
            self.ui.menu = Menu("", hint="")  # keys typed in the meantime are the dialog's
            try:
                yield requests.ListMethods()
            finally:
                self.ui.menu = None
        self.ui.menu = getattr(menus, name)(self.frame)

    def close_menu(self) -> None:
        self.ui.menu, self.ui.commanding = None, False

    def type(self, added: str, erased: int = 0) -> None:
        if (menu := self.ui.menu) and (added or erased):
            text = menu.text[: max(len(menu.text) - erased, 0)] + added
            menu = replace(menu, text=text[:LONGEST_TEXT])
            self.ui.menu = replace(menu, row=None if menu.takes_text else 0)

    def highlight(self, rows: int) -> None:
        if (menu := self.ui.menu) and (count := len(menu.shown)):
            row = rows + ((-1 if rows > 0 else count) if menu.row is None else menu.row)
            row = row % count if abs(rows) == 1 else min(max(row, 0), count - 1)
            self.ui.menu = replace(menu, row=row)

    def take(self, row: int | None = None) -> Job:
        """Carry out a dialog's item or text. A new branch comes into view beside the old."""
        menu, branch = self.ui.menu, self.snapshot.branch.number
        assert menu is not None
        row = menu.row if row is None else row
        if row is not None and menu.shown:
            call = menu.shown[row].call
        elif menu.on_text and menu.text.strip():
            call = (*menu.on_text, menu.text)
        else:
            return
        self.ui.menu = None
        try:
            yield from self.do(*call)
        finally:
            if self.snapshot.branch.number != branch:
                self.escape()
                self.ui.side_by_side = True
