"""Where the browser still imports `Cell` from."""

from match_tui.experiments.sweep.plan import Cell as Cell
