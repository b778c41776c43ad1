"""Where the browser still imports `Estimate` from."""

from match_tui.experiments.estimate import Estimate as Estimate
