"""Runs a Textual app well on any terminal, however poor the link to it."""

from match_tui.ui.terminal.app import TerminalApp, require_terminal, run

__all__ = ["TerminalApp", "require_terminal", "run"]
