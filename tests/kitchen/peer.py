"""The package `overcooked` 0.2.1, a fork of the original benchmark, in our terms."""

import sys
from types import ModuleType

# The package imports OpenCV only to draw, and OpenCV needs a libGL that servers often lack.
stand_in = sys.modules.setdefault("cv2", ModuleType("cv2"))
try:
    from overcooked.mdp.actions import Action, Direction
    from overcooked.mdp.overcooked_mdp import OvercookedGridworld
finally:
    if stand_in.__spec__ is None:
        del sys.modules["cv2"]

PEER_NAMES = {
    "cramped": "cramped_room",
    "asymmetric": "asymmetric_advantages",
    "ring": "coordination_ring",
    "forced": "forced_coordination",
    "circuit": "counter_circuit_o_1order",
}
ITEMS = None, "onion", "dish", "soup"


class Peer:
    def __init__(self, layout):
        self.mdp = OvercookedGridworld.from_layout_name(PEER_NAMES[layout], old_dynamics=True)
        self.reset()

    def reset(self):
        self.state = self.mdp.get_standard_start_state()

    def step(self, actions):
        """Returns the reward."""
        joint = [Action.ALL_ACTIONS[action] for action in actions]
        self.state, infos = self.mdp.get_state_transition(self.state, joint)
        return sum(infos["sparse_reward_by_agent"])

    def observations(self):
        return self.mdp.lossless_state_encoding(self.state)

    def cooks(self):
        """Each one's place, heading and item."""
        return [
            (
                cook.position[::-1],
                Direction.ALL_DIRECTIONS.index(cook.orientation),
                ITEMS.index(cook.held_object and cook.held_object.name),
            )
            for cook in self.state.players
        ]

    def contents(self):
        """By place: a counter's item, or a pot's onions and the steps that it has cooked."""
        return {
            at[::-1]: len(thing.ingredients) + max(thing._cooking_tick, 0)
            if at in self.mdp.get_pot_locations()
            else ITEMS.index(thing.name)
            for at, thing in self.state.objects.items()
        }
