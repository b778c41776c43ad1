"""A seat's own observation as a scene, for a blind seat whose world's picture shows too much."""

from dataclasses import asdict, is_dataclass
from typing import Any

import numpy as np

from match_tui.core.arrays import map_arrays, take
from match_tui.core.world import World
from match_tui.outside.pictures import as_observations, as_pixels, observation_lines
from match_tui.outside.world import OutsideState
from match_tui.scenes import Scene


def own_sight(world: World[Any], state: Any, seat: int) -> Scene:
    """Draw what `seat` observes. `state` is one episode's, with no episode axis."""
    if isinstance(state, OutsideState):
        seen = state.observation(seat if seat < world.players else 0)
    else:
        views = world.observe(map_arrays(lambda array: array[..., None], state))
        seen = take(world.own_view(views[seat], seat), 0)
    if isinstance(seen, np.ndarray) and seen.dtype == np.uint8 and seen.shape[2:] == (3,):
        return as_pixels(seen)
    if is_dataclass(seen) and not isinstance(seen, type):
        seen = asdict(seen)
    return as_observations(["Your seat observes:", *observation_lines(seen)])
