"""The command graph.

The agents stand in a row, in the order of the hierarchy. Commands that go down it arch above the
row, and those that go up it hang below, so opposite edges never meet.
"""

from typing import NamedTuple

from match_tui.events import advantage
from match_tui.moves import spoken
from match_tui.records import Command
from match_tui.ui.canvas import Canvas, length, wrap_all
from match_tui.ui.frame import Frame
from match_tui.ui.words import FAINT, Phrase, Word, colour, faint, ranking, signed, strong

# Across, down, and the corners: top left, top right, bottom left, bottom right.
_PENS = {"followed": "━┃┏┓┗┛", "ignored": "┄┆╭╮╰╯", "illegal": "┄┆╭╮╰╯", "pending": "─│╭╮╰╯"}
_ASCII_PENS = {"followed": "=H####", "ignored": ".:..''", "illegal": ".:..''", "pending": "-|++++"}
_RANK = ("followed", "illegal", "pending", "ignored")  # who gets a lane first, and is drawn on top
CROWD = 8  # agents; among more, the chosen one's commands get their lanes first


class Node(NamedTuple):
    """Edges meet it in the columns `left` and `right`, `rim` rows from its middle."""

    left: int
    right: int
    rim: int = 0


Nodes = dict[int, Node]  # by seat


def draw_graph(canvas: Canvas, frame: Frame) -> None:
    step = frame.step
    inside = canvas.box([strong("Command graph")], _legend(frame, canvas.width))
    seats = _seats_in_sight(frame, inside.width // 3)
    width = min(inside.width // len(seats), 26)
    row = inside.centre(width * len(seats), inside.height)
    nodes = _draw_nodes(row, seats, frame)
    middle, rim = row.height // 2, nodes[seats[0]].rim

    # In a world with a delay, the commands in transit would double the edges.
    answered = [command for command in step.commands if command.fate != "pending"]
    commands = sorted(answered or step.commands, key=lambda c: _RANK.index(c.fate))
    if len(seats) > CROWD:
        commands.sort(key=lambda c: frame.seat not in (c.speaker, c.listener))
    shown = [c for c in commands if c.speaker in nodes and c.listener in nodes]
    down = [c for c in shown if nodes[c.speaker].left < nodes[c.listener].left]
    up = [c for c in shown if c not in down]
    drawn = _draw_side(row, middle - rim, -1, down, nodes, frame)
    drawn += _draw_side(row, middle + rim, 1, up, nodes, frame)

    if not commands:
        above = inside.part(1, 0, inside.width - 2, middle - rim)
        above.write_lines(0, 0, wrap_all(([faint(n)] for n in frame.stage.notes), above.width))

    more: Phrase = [faint(f"+{len(commands) - drawn} more  ")] if drawn < len(commands) else []
    canvas.caption([*more, faint("hierarchy "), *ranking(step.hierarchy)])


def _legend(frame: Frame, width: int) -> Phrase:
    pens = _pens(frame)
    legend: Phrase = [pens["followed"][0] * 2, faint(f" followed {pens['ignored'][0] * 2} ignored")]
    return legend if length(legend) + 21 <= width else []


def _seats_in_sight(frame: Frame, room: int) -> list[int]:
    """All, if they fit; else the chosen agent, those it talks with, and others who talk."""
    order = [seat for tier in frame.step.hierarchy for seat in tier]
    pairs = [{c.speaker, c.listener} for c in frame.step.commands]
    talking = set().union(*pairs)
    near = {seat for pair in pairs if frame.seat in pair for seat in pair}
    kept = sorted(
        order, key=lambda seat: (seat != frame.seat, seat not in near, seat not in talking)
    )
    return [seat for seat in order if seat in kept[:room]]


def _draw_nodes(row: Canvas, seats: list[int], frame: Frame) -> Nodes:
    """Each agent is a number. Its name and a border are added if there is room for them all."""
    tiers = {seat: n for n, tier in enumerate(frame.step.hierarchy) for seat in tier}
    width, y = row.width // len(seats), row.height // 2
    widest = max(length(frame.title(seat)) for seat in seats)
    nodes = {}
    for n, seat in enumerate(seats):
        left, size = n * width, 3 if width > 4 else 2
        if n and tiers[seat] != tiers[seats[n - 1]]:
            row.put(left - 1, y, "▸", "bold")
        if width >= widest + 4 and row.height >= 13:
            inside = row.part(left + 1, y - 1, width - 2, 3).box([], style=colour(seat))
            inside.write_centred(0, frame.title(seat))
            nodes[seat] = Node(left + width // 2 - 2, left + width // 2 + 1, 1)
        else:
            number: Phrase = [Word(f"{seat + 1:^{size}}", "badge", seat)]
            title = frame.title(seat) if width > widest + 2 else number
            x = left + (width - 1 - length(title)) // 2
            row.write(x, y, title)
            nodes[seat] = Node(x, x + size - 1)
    return nodes


def _draw_side(
    row: Canvas, middle: int, way: int, commands: list[Command], nodes: Nodes, frame: Frame
) -> int:
    """Draw arches above (−1) or below (+1) the row, and return how many there was room for."""
    room = middle if way < 0 else row.height - middle - 1
    reach = range(2 if room > 1 else 1, room + 1, 2 if room >= 2 * len(nodes) - 2 else 1)

    def ends(command: Command) -> tuple[int, int]:
        speaker, listener = nodes[command.speaker], nodes[command.listener]
        return (speaker.right, listener.left) if way < 0 else (speaker.left, listener.right)

    def arrange(chosen: list[Command]) -> dict[Command, int] | None:
        """Short arches go inside long ones. One speaker's commands may share a lane."""
        lanes: dict[Command, int] = {}
        spans = {command: sorted(ends(command)) for command in chosen}
        for command, (left, right) in sorted(spans.items(), key=lambda s: s[1][1] - s[1][0]):
            blocked = {
                lane
                for other, lane in lanes.items()
                if other.speaker != command.speaker
                and spans[other][0] <= right
                and left <= spans[other][1]
            }
            if (lane := next((free for free in reach if free not in blocked), None)) is None:
                return None
            lanes[command] = lane
        return lanes

    lanes = arrange(commands) if len(commands) <= 2 * len(nodes) else None
    if lanes is None:
        lanes = {}
        for command in commands[: 2 * len(nodes)]:
            lanes = arrange([*lanes, command]) or lanes
    for command in sorted(lanes, key=lambda command: -_RANK.index(command.fate)):
        _draw_arch(row, middle, way, lanes[command], ends(command), command, frame)
    for command, lane in lanes.items():
        left, right = sorted(ends(command))
        arch = row.part(left + 1, middle + way * lane, right - left - 1)
        if not _label_arch(arch, way, command, frame) and len(lanes) == 1 and lane < room:
            name = spoken(frame.worded_before, command.listener, command.action)
            x = max((left + right + 1 - length([name])) // 2, 0)
            row.put(x, middle + way * (lane + 1), name, _label_style(command))
    return len(lanes)


def _draw_arch(
    row: Canvas,
    middle: int,
    way: int,
    lane: int,
    ends: tuple[int, int],
    command: Command,
    frame: Frame,
) -> None:
    across, down, *corners = list(_pens(frame)[command.fate])
    first, last = corners[:2] if way < 0 else corners[2:]
    followed = command.fate == "followed"
    style = f"{'bold' if followed else FAINT} {colour(command.speaker)}"
    (left, right), y = sorted(ends), middle + way * lane
    row.put(left, y, first + across * (right - left - 1) + last, style)
    for distance in range(1, lane):
        row.put(left, middle + way * distance, down, style)
        row.put(right, middle + way * distance, down, style)
    head = "x" if command.fate == "illegal" else ("▼▲" if followed else "▽△")[way > 0]
    row.put(ends[1], middle + way, head, style)


def _label_arch(lane: Canvas, way: int, command: Command, frame: Frame) -> bool:
    """Name the command as near its listener as there is a clear stretch of line, if any."""
    followed = command.fate == "followed"
    action = spoken(frame.worded_before, command.listener, command.action)
    value = advantage(frame.step.agents[command.listener]) if followed else None
    line, across = lane.row(0), _pens(frame)[command.fate][0]
    for text in (f" {action} {signed(value).text} " if value else "", f" {action} "):
        clear = across * (length([text]) + 1)
        if text and (x := line.rfind(clear) if way < 0 else line.find(clear)) >= 0:
            lane.put(x + (way > 0), 0, text, _label_style(command))
            return True
    return False


def _label_style(command: Command) -> str:
    return "bold" if command.fate == "followed" else FAINT


def _pens(frame: Frame) -> dict[str, str]:
    return _ASCII_PENS if frame.ascii else _PENS
