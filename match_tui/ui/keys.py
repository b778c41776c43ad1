"""What each of the screen's own keys does. The keys of a seat's moves are in `match_tui.moves`."""

from match_tui.moves import ARROWS
from match_tui.ui.state import Call

PAGE = 8  # lines

SEAT = "In a seat"
# The help and Ctrl-P list these keys, with these words.
GROUPS: dict[str, dict[str, tuple[Call, str]]] = {
    SEAT: {
        "o": (("obey",), "Obey the inbox's first command"),
        "f": (("follow",), "Keep obeying one teammate"),
        "a": (("open", "moves"), "Choose any move, or type one"),
        "c": (("begin_command",), "Command a teammate"),
        "h": (("reveal",), "Reveal what is hidden from you"),
        "D": (("debrief",), "Show your debrief"),
    },
    "The game": {
        "space": (("play",), "Play or pause"),
        "q": (("quit",), "Quit"),
        "+": (("speed", 1), "Play faster"),
        "-": (("speed", -1), "Play slower"),
        "tab": (("next_agent", 1), "Choose the next agent"),
        "t": (("toggle_seat",), "Take or leave the agent's seat"),
        "n": (("new_episode", True), "New episode, agents remember"),
        "N": (("new_episode", False), "New episode, agents forget"),
        "p": (("play_on",), "Pause, or play on a recording"),
        "H": (("open", "hand_over"), "Hand a seat to its policy"),
    },
    "Pages": {
        "w": (("page", "why"), "Why: explain the agent's step"),
        "d": (("page", "agent"), "Show the agent in detail"),
        "T": (("page", "trust"), "Show the trust map of a grid"),
        "l": (("page", "log"), "Show the whole log"),
        "z": (("page", "world"), "Zoom in on the world"),
        "?": (("page", "help"), "Show the help"),
    },
    "Time": {
        ",": (("back",), "Step back"),
        ".": (("step",), "Step forward"),
        "[": (("mark", -1), "Go to the previous mark"),
        "]": (("mark", 1), "Go to the next mark"),
        "home": (("edge", 0), "Go to the episode's start"),
        "end": (("edge", -1), "Go to the latest step"),
        "R": (("hurry", -1), "Run back to a breakpoint"),
        "r": (("hurry", 1), "Run to a breakpoint or the end"),
        "b": (("open", "breakpoints"), "Set or remove a breakpoint"),
        "g": (("open", "jump"), "Jump to a step or a mark"),
    },
    "What-ifs": {
        "i": (("open", "what_if"), "What if: try a change"),
        "m": (("open", "method"), "Change the method"),
        "C": (("open", "compare"), "Compare with another method"),
        "v": (("side_by_side",), "Show both branches, or one"),
        "x": (("switch",), "Go to the other branch"),
    },
}
NAMED = {key: entry for group in GROUPS.values() for key, entry in group.items()}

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

# The keys that a study allows: enough to play a seat, but not to pause, open a dialog or quit.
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
