"""Games on disk, as JSON Lines. A trace is data: opening one never imports or runs anything."""

from match_tui.traces.format import Header
from match_tui.traces.index import TraceError
from match_tui.traces.trace import Trace

__all__ = ["Header", "Trace", "TraceError"]
