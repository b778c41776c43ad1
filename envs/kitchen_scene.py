"""A kitchen as a scene, and what an action means in one."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from match_tui.envs.kitchen import ACTIONS, FULL, INTERACT, NOTHING, READY, STAY, Shift, interact
from match_tui.envs.kitchen_layout import COUNTER, FLOOR, HATCH, POT, Layout, beside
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
    scene = Cooking(
        tuple(Cook(layout.floor[at], DIRECTIONS[way], _ITEMS[held]) for at, way, held in cooks),
        tuple(pots),
        tuple(laid),
        int(shift.served),
    )
    labels = (tuple(describe(layout.rows, scene, seat, a) for a in ACTIONS) for seat in (0, 1))
    return replace(scene, labels=tuple(labels))


def describe(tiles: Sequence[str], scene: Cooking, seat: int, action: int) -> str:
    """What an action would do in a scene, as "go left" or "take the onion"."""
    if action == STAY:
        return "stay"
    cook = scene.cooks[seat]
    heading = DIRECTIONS.index(cook.facing) if action == INTERACT else action
    row, column = place = beside(cook.place)[heading]
    tile = tiles[row][column]
    if action != INTERACT:
        return f"{'go' if tile == FLOOR else 'face'} {DIRECTIONS[action]}"

    contents = {each.place: _ITEMS.index(each.item) for each in scene.laid}
    for pot in scene.pots:
        contents[pot.place] = pot.onions if pot.steps_left is None else READY - pot.steps_left
    _, held = interact(tile, contents.get(place, NOTHING), _ITEMS.index(cook.holds))
    if _ITEMS[held] == cook.holds:
        return "interact"
    return _GIVING[tile].format(cook.holds) if held == NOTHING else f"take the {_ITEMS[held]}"
