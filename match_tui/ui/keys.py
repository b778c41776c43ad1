"""The keys. Those with a tooltip are also in the command palette."""

from textual.binding import Binding


def _key(keys: str, action: str, name: str, about: str = "", shown: str | None = None) -> Binding:
    return Binding(keys, action, name, show=False, key_display=shown, tooltip=about)


def _footer(keys: str, action: str, name: str, about: str, shown: str | None = None) -> Binding:
    return Binding(keys, action, name, key_display=shown, tooltip=about)


KEYS = [
    _footer("space", "play", "play", "Play or pause"),
    _footer("full_stop", "step", "step", "Go one step on"),
    _footer("comma", "step_back", "back", "Go one step back"),
    _footer("w", "page('why')", "why", "Explain the chosen agent's step"),
    _footer("t", "take_seat", "take seat", "Take the chosen agent's seat, or hand yours back"),
    _footer("i", "what_if", "what if", "Change something here, and keep the original"),
    _footer("question_mark,f1", "help", "help", "MATCH in one screen, and the keys", "?"),
    _footer("q", "quit", "quit", "Leave; the recording is kept"),
    _key("d", "page('agent')", "agent in detail", "Raw estimates and their course"),
    _key("l", "page('log')", "whole log", "Every command, in words"),
    _key("plus,equals_sign", "speed(1)", "faster", "Play more steps a second", "+"),
    _key("minus", "speed(-1)", "slower", "Play fewer steps a second"),
    _key("n", "new_episode(True)", "new episode", "With the bandits kept"),
    _key("N", "new_episode(False)", "new episode, afresh", "With the bandits cleared"),
    _key("m", "method", "change method", "From this step on, with new bandits"),
    _key("C", "compare", "compare methods", "The same seed under another method, side by side"),
    _key("g", "jump", "jump", "Go to a step or a mark"),
    _key("left_square_bracket", "mark(-1)", "previous mark", "Go to the mark before this step"),
    _key("right_square_bracket", "mark(1)", "next mark", "Go to the mark after this step"),
    _key("home", "edge(0)", "start", "Go to the start of the episode"),
    _key("end", "edge(-1)", "end", "Go to the latest step of the episode"),
    _key("b", "breakpoints", "breakpoints", "Set or remove a breakpoint"),
    _key("r", "hurry(1)", "run", "At full speed, until a breakpoint or the end"),
    _key("R", "hurry(-1)", "run backwards", "Until a breakpoint or the start"),
    _key("p", "play_on", "play on", "Go on from this step of a recording"),
    _key("v", "flip('side_by_side')", "side by side", "Show both lines of play, or one"),
    _key("x", "swap", "swap lines", "Go to the other line of play"),
    _key("h", "flip('revealed')", "reveal", "Show what your seat may not see"),
    _key("c", "command", "command", "Tell a teammate what to do"),
    _key("o", "obey", "obey", "Follow the most trusted command"),
    _key("a", "moves", "any move", "Choose from all moves, or type one"),
    _key("enter", "enter", "your policy's move"),
    _key("escape", "escape", "back"),
    _key("tab", "next_agent(1)", "next agent"),
    _key("shift+tab", "next_agent(-1)", "previous agent"),
    _key("pageup", "turn_page(-1)", "scroll up"),
    _key("pagedown", "turn_page(1)", "scroll down"),
    *(_key(arrow, f"arrow('{arrow}')", "move") for arrow in ("up", "down", "left", "right")),
    *(_key(str(seat + 1), f"digit({seat})", "choose or obey") for seat in range(9)),
]
