"""A kitchen as a scene, and what an action means in one."""

from typing import get_args

from match_tui.envs.kitchen import ACTIONS, FULL, INTERACT, NOTHING, READY, STAY, Shift, interact
from match_tui.envs.kitchen_layout import COUNTER, HATCH, POT, Layout
from match_tui.scenes import DIRECTIONS, Cook, Cooking, Item, Laid, Pot

_ITEMS: tuple[Item | None, ...] = (None, *get_args(Item))
_GIVING = {COUNTER: "put the {} down", POT: "add the {}", HATCH: "serve the {}"}


def picture(layout: Layout, shift: Shift) -> Cooking:
    """One episode's state, which has no episode axis."""
    cooks = zip(shift.cells.tolist(), shift.facing.tolist(), shift.held.tolist(), strict=True)
    pots, laid = [], []
    for place, content in zip(layout.stations[1:], shift.contents[1:].tolist(), strict=True):
        if layout.tile(place) == POT:
            pots.append(
                Pot(place, min(content, FULL), READY - content if content >= FULL else None)
            )
        elif item := _ITEMS[content]:
            laid.append(Laid(place, item))
    return Cooking(
        tuple(Cook(layout.floor[at], DIRECTIONS[way], _ITEMS[held]) for at, way, held in cooks),
        tuple(pots),
        tuple(laid),
        int(shift.served),
        labels=tuple(tuple(_label(layout, shift, seat, a) for a in ACTIONS) for seat in (0, 1)),
    )


def _label(layout: Layout, shift: Shift, seat: int, action: int) -> str:
    """What an action would do now, as "go left" or "take the onion"."""
    cell, held = shift.cells[seat], shift.held[seat]
    if action == STAY:
        return "stay"
    if action != INTERACT:
        return f"{'face' if layout.lands[cell, action] == cell else 'go'} {DIRECTIONS[action]}"
    station = layout.faces[cell, shift.facing[seat]]
    tile = layout.tiles[station]
    if (taken := interact(tile, shift.contents[station], held)[1]) == held:
        return "interact"
    return _GIVING[tile].format(_ITEMS[held]) if taken == NOTHING else f"take the {_ITEMS[taken]}"
