"""The private names of Textual that we use: where they are, and that they still exist."""

import ast
import inspect
from pathlib import Path

from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual.app import App
from textual.driver import Driver
from textual.screen import Screen
from textual.scroll_view import ScrollView

import match_tui.ui
from match_tui.ui.terminal.app import TerminalApp, split_keys

UI = Path(match_tui.ui.__file__).parent
OVERRIDDEN = ("_display", "_handle_exception")


def private_names(path):
    """Textual's private modules that a file imports, and private methods that it names."""
    theirs = {*dir(App), *dir(Driver), *dir(Screen), *dir(ScrollView)}
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("textual._"):
            yield node.module
        members = node.body if isinstance(node, ast.ClassDef) else ()
        for name in getattr(node, "attr", ""), *(getattr(each, "name", "") for each in members):
            if name in theirs and name.startswith("_") and not name.endswith("__"):
                yield name


def test_they_are_all_in_one_file():
    used = {
        (str(path.relative_to(UI)), n) for path in UI.rglob("*.py") for n in private_names(path)
    }
    modules = ("textual._ansi_sequences", "textual._compositor", "textual._xterm_parser")
    expected = (*modules, *OVERRIDDEN)
    assert used == {("terminal/app.py", name) for name in expected}


def test_the_overridden_methods_still_take_the_same_arguments():
    for name in OVERRIDDEN:
        ours, theirs = (inspect.signature(getattr(app, name)) for app in (TerminalApp, App))
        assert [*ours.parameters] == [*theirs.parameters]


def test_every_sequence_that_textual_knows_is_one_key():
    for sequence in ANSI_SEQUENCES_KEYS.keys() - {"\x1b\x1b"}:
        assert split_keys(sequence) == [sequence]
        if len(sequence) > 2:
            burst = [sequence, "y", sequence, "\x1b", "b"]
            assert split_keys("".join(burst)) == burst
