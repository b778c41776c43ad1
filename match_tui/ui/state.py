"""The state that belongs to one viewer's screen, and not to the game."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct, field

from match_tui.play.breakpoints import Breakpoint

Page = Literal["game", "why", "agent", "trust", "log", "world", "help"]
Call = tuple[Any, ...]  # the name of a method of `KeyActions`, then its arguments


class Run(NamedTuple):
    """Steps that follow by themselves, until a breakpoint or an end."""

    direction: int = 1
    hurried: bool = False  # as fast as it can, rather than at the viewer's speed
    goal: int | None = None  # a step to stop at, past any breakpoint
    following: int | None = None  # the teammate whom the human obeys in each step


class MenuItem(NamedTuple):
    text: str
    call: Call


class Menu(Struct, frozen=True):
    """A dialog. Typing narrows its items, and Enter takes the highlighted one or else the text."""

    title: str
    items: Sequence[MenuItem] = ()
    hint: str = "type to narrow the list"
    on_text: Call = ()  # gets the text as its last argument
    literal: str = r"\S"  # matches text that is meant for `on_text`, though items hold it
    row: int | None = 0  # the highlighted one of those that are shown
    text: str = ""

    @property
    def shown(self) -> list[MenuItem]:
        """The items that hold every word, with the shortest that begins with them first."""
        words = self.text.lower().split()
        found = [item for item in self.items if all(word in item.text.lower() for word in words)]
        begun = [i for i in found if words and i.text.lower().startswith(" ".join(words))]
        best = min(begun, key=lambda item: len(item.text), default=None)
        return sorted(found, key=lambda item: item is not best)

    @property
    def takes_text(self) -> bool:
        return bool(self.on_text and re.search(self.literal, self.text))


class UiState(Struct):
    index: int = 0  # of the step in view, in its branch
    seat: int = 0  # the chosen agent
    run: Run | None = None
    speed: float = 4.0  # steps a second
    breakpoints: dict[str, Breakpoint] = field(default_factory=dict)  # by their text
    real_time: bool = False  # the game has a clock, which doesn't wait for the person's move
    keys: frozenset[str] | None = None  # if only these of `KEYS` may be used
    title: str = "MATCH"  # in the header
    briefed: bool = False  # the rules have made way for the game
    debriefed: bool = False  # the debrief has made way for the debugger
    commanding: bool = False  # the next move is a command
    page: Page = "game"
    scroll: int = 0
    side_by_side: bool = True
    menu: Menu | None = None
    notice: str = ""
    busy: bool = False  # the game is taking long over a request
    ended: bool = False
    size: tuple[int, int] = (80, 24)
    ascii: bool = False
    colour: bool = True
