"""The keys, for the footer, the help and the command palette."""

from typing import NamedTuple

from textual.binding import Binding

PAGE = 8  # lines


class Key(NamedTuple):
    keys: str
    action: str  # `do` names a method of `Desk`, and `pick` a function of `menus`
    command: str = ""  # its name in the palette
    footer: str = ""
    help: tuple[str, str] | None = None  # a row of the help, for this key and its like

    @property
    def binding(self) -> Binding:
        shown, words = self.help or (None, self.footer)
        return Binding(
            self.keys,
            f"app.{self.action}",
            words,
            show=bool(self.footer),
            key_display=shown,
            priority=True,  # so that keys typed after one that opens a dialog reach the dialog
            system=self.help is None,  # the help lists no system key
        )


KEYS = [
    Key("space", "do('play')", "Play or pause", "play"),
    Key("full_stop", "do('step')", "Step on", "step"),
    Key("comma", "do('back')", "Step back", "back"),
    Key("w", "do('page', 'why')", "Why: explain the chosen agent's step", "why"),
    Key("t", "do('take_seat')", "Take the chosen agent's seat, or hand yours back", "take seat"),
    Key("i", "pick('what_if')", "What if: change something, and keep the original", "what if"),
    Key("question_mark,f1", "help", "Help: MATCH in one screen", "help"),
    Key("q", "quit", "Quit", "quit"),
    Key("plus,equals_sign", "do('speed', 1)", "Faster", help=("+ -", "faster, slower")),
    Key("minus", "do('speed', -1)", "Slower"),
    Key("tab", "do('next_agent', 1)", "Next agent", help=("tab 1-9", "choose an agent")),
    Key("shift+tab", "do('next_agent', -1)"),
    Key("d", "do('page', 'agent')", "The chosen agent in detail", help=("d", "agent in detail")),
    Key("l", "do('page', 'log')", "The whole log", help=("l z", "whole log, zoom")),
    Key("z", "do('page', 'world')", "Zoom: the world alone"),
    Key(
        "n",
        "do('new_episode', True)",
        "New episode, bandits kept",
        help=("n N", "new episode, afresh"),
    ),
    Key("N", "do('new_episode', False)", "New episode, bandits cleared"),
    Key("m", "pick('method')", "Change the method", help=("m C", "method, compare")),
    Key("C", "pick('compare')", "Compare: this seed under another method"),
    Key("up", "do('arrow', 'up')", help=("arrows", "your move")),
    *(Key(arrow, f"do('arrow', '{arrow}')") for arrow in ("down", "left", "right")),
    Key("a", "pick('moves')", "Choose any move, or type one", help=("a", "any other move")),
    Key("enter", "do('enter')", help=("enter", "your policy's move")),
    Key("o", "do('obey')", "Obey the most trusted command", help=("1-9 o", "obey a command")),
    *(Key(str(seat + 1), f"do('digit', {seat})") for seat in range(9)),
    Key("c", "do('command')", "Command a teammate", help=("c 3 →", "tell 3 to go right")),
    Key("h", "do('reveal')", "Reveal what your seat may not see", help=("h", "reveal the hidden")),
    Key("g", "pick('jump')", "Jump to a step or a mark", help=("g", "jump to a step")),
    Key(
        "left_square_bracket",
        "do('mark', -1)",
        "Previous mark",
        help=("[ ]", "previous, next mark"),
    ),
    Key("right_square_bracket", "do('mark', 1)", "Next mark"),
    Key("home", "do('edge', 0)", "Go to the episode's start"),
    Key("end", "do('edge', -1)", "Go to the episode's latest step"),
    Key("b", "pick('breakpoints')", "Set or remove a breakpoint", help=("b", "breakpoints")),
    Key("r", "do('hurry', 1)", "Run to a breakpoint or the end", help=("r R", "run on, run back")),
    Key("R", "do('hurry', -1)", "Run backwards to a breakpoint or the start"),
    Key(
        "v",
        "do('side_by_side')",
        "Show both lines of play, or one",
        help=("v x", "side by side, swap"),
    ),
    Key("x", "do('swap')", "Go to the other line of play"),
    Key(
        "p",
        "do('play_on')",
        "Play on from this step of a recording",
        help=("p", "play on a recording"),
    ),
    Key("ctrl+p", "command_palette", help=("ctrl+p", "all commands")),
    Key("escape", "escape"),
    Key("pageup", f"do('scroll', {-PAGE})"),
    Key("pagedown", f"do('scroll', {PAGE})"),
]
