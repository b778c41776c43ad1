"""Runs a Textual app well on any terminal, however poor the link to it."""

from match_tui.ui.terminal.app import TerminalApp
from match_tui.ui.terminal.driver import terminal_size

__all__ = ["TerminalApp", "terminal_size"]
