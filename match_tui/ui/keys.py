"""What each key does. A key is its character, or else its name."""

from match_tui.moves import ARROWS
from match_tui.ui.state import Call

PAGE = 8  # lines

# Each of these has its words in the command palette.
NAMED: dict[str, tuple[Call, str]] = {
    "space": (("play",), "Play or pause"),
    ".": (("step",), "Step on"),
    ",": (("back",), "Step back"),
    "w": (("page", "why"), "Why: explain the chosen agent's step"),
    "t": (("toggle_seat",), "Take the chosen agent's seat, or hand yours back"),
    "i": (("open", "what_if"), "What if: change something, and keep the original"),
    "?": (("page", "help"), "Help: MATCH in one screen"),
    "q": (("quit",), "Quit"),
    "+": (("speed", 1), "Faster"),
    "-": (("speed", -1), "Slower"),
    "tab": (("next_agent", 1), "Next agent"),
    "d": (("page", "agent"), "The chosen agent in detail"),
    "T": (("page", "trust"), "Show the trust map of a grid"),
    "l": (("page", "log"), "The whole log"),
    "z": (("page", "world"), "Zoom: the world alone"),
    "n": (("new_episode", True), "New episode, bandits kept"),
    "N": (("new_episode", False), "New episode, bandits cleared"),
    "m": (("open", "method"), "Change the method"),
    "C": (("open", "compare"), "Compare: this seed under another method"),
    "a": (("open", "moves"), "Choose any move, or type one"),
    "o": (("obey",), "Obey the first command in your inbox"),
    "f": (("follow",), "Follow a teammate until you next move"),
    "c": (("begin_command",), "Command a teammate"),
    "h": (("reveal",), "Reveal what your seat may not see"),
    "g": (("open", "jump"), "Jump to a step or a mark"),
    "[": (("mark", -1), "Previous mark"),
    "]": (("mark", 1), "Next mark"),
    "home": (("edge", 0), "Go to the episode's start"),
    "end": (("edge", -1), "Go to the episode's latest step"),
    "b": (("open", "breakpoints"), "Set or remove a breakpoint"),
    "r": (("hurry", 1), "Run to a breakpoint or the end"),
    "R": (("hurry", -1), "Run backwards to a breakpoint or the start"),
    "v": (("side_by_side",), "Show both branches, or one"),
    "x": (("switch",), "Go to the other branch"),
    "p": (("play_on",), "Pause; in a recording, play on from this step"),
    "H": (("open", "hand_over"), "Hand another person's seat to its policy"),
    "D": (("debrief",), "The debrief of the episode that you played"),
}

KEYS: dict[str, Call] = {
    **{key: call for key, (call, _) in NAMED.items()},
    **{arrow: ("move_key", arrow) for arrow in ARROWS},
    **{f"shift+{arrow}": ("command_key", f"shift+{arrow}") for arrow in ARROWS},
    **{str(seat + 1): ("digit", seat) for seat in range(9)},
    "=": ("speed", 1),
    "f1": ("page", "help"),
    "ctrl+q": ("quit",),
    "ctrl+p": ("palette",),
    "shift+tab": ("next_agent", -1),
    "enter": ("enter",),
    "escape": ("escape",),
    "pageup": ("scroll", -PAGE),
    "pagedown": ("scroll", PAGE),
}

# All that it takes to play a seat, with no pause, dialog or way out.
SEAT_KEYS = frozenset(
    {*ARROWS, *(f"shift+{arrow}" for arrow in ARROWS), *"123456789.of?"}
    | {"tab", "shift+tab", "enter", "escape", "f1", "pageup", "pagedown"}
)
BLIND_KEYS = SEAT_KEYS | {*"aclzpr+=-qH", "space", "ctrl+q", "ctrl+p"}
# At a debrief, the last keys of the game may still be on their way.
DEBRIEF_KEYS: dict[str, Call] = {
    **{key: KEYS[key] for key in "nN"},
    "d": KEYS["D"],
    "up": ("scroll", -1),
    "down": ("scroll", 1),
    **dict.fromkeys(["left", "right", "space", "enter", ".", "D"], ("type", "")),
}

MENU_KEYS: dict[str, Call] = {
    "ctrl+q": ("quit",),
    "escape": ("close_menu",),
    "enter": ("take",),
    "backspace": ("type", "", 1),
    "ctrl+u": ("type", "", 1_000_000),
    "space": ("type", " "),
    "up": ("highlight", -1),
    "down": ("highlight", 1),
    "tab": ("highlight", 1),
    "pageup": ("highlight", -PAGE),
    "pagedown": ("highlight", PAGE),
}
