"""What a person in a seat sees: their inbox, outbox and keys, and their record with teammates."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from msgspec.structs import replace

from match_tui.events import credits
from match_tui.moves import (
    ARROWS,
    KEY_SIGNS,
    STAY_KEY,
    command_keys,
    in_a_sentence,
    key_moves,
    order_keys,
    quoted,
    spoken,
    stay_move,
)
from match_tui.records import Command, Move, Seat
from match_tui.ui.canvas import Canvas, length, pack, table
from match_tui.ui.frame import RECENT, Frame
from match_tui.ui.words import Phrase, Word, cached, faint, hints, joined, key, signed, strong, who

MARGIN = 9
KEY_ROWS = 3
_COMPASS = "left", "up", "down", "right"  # some fonts join ← and → into one arrow
CLOCK = 26  # columns that the keys leave for what the next tick does

Row = tuple[str, Phrase, Phrase]  # a name, news, and a hint on the right if there is room


def draw_seat(canvas: Canvas, frame: Frame) -> int:
    """Draw at the bottom of the canvas, and return the height that was taken.

    The height depends on the stage alone, so that the world above it never changes size.
    """
    room, stage = canvas.width - MARGIN, frame.stage
    key_room = room - CLOCK * frame.move_waits
    kinds = {replace(seat, name="") for seat in stage.seats}
    needed = (len(pack(_moving(frame, seat, key_moves(seat)), key_room, "  ")) for seat in kinds)
    key_rows = min(max(1, *needed), KEY_ROWS)
    actor = frame.own_seat if frame.actor is None else stage.seats[frame.actor]
    own = frame.actor == frame.human
    moves = {key: m for key, m in frame.bound.items() if not own or frame.allows(m.action)}
    keys = _moving(frame, actor, moves, own)
    rows: list[Row] = [("Inbox", [], []), ("Outbox", [], [])]
    if not frame.at_front:
        rows = [
            ("Inbox", ["You are looking at an earlier step."], hints("End", "returns")),
            ("Outbox", ["A move here starts a what-if."] * frame.snapshot.branching, []),
        ]
    elif frame.prompt is not None:
        rows = [_inbox(frame, room), _outbox(frame, _arrows(actor))]
    if frame.snapshot.no_commands:
        rows = []
    rows += _rows("Keys", (pack(keys, key_room, "  ") + [[]] * key_rows)[:key_rows])
    rows[-1] = (*rows[-1][:2], _next_move(frame))
    if stage.orders and not frame.snapshot.no_commands:
        lines = pack(_ordering(frame), room, "  ")[:KEY_ROWS]
        name = "Tell" if frame.addressee is None else f"Tell {frame.addressee + 1}"
        rows += _rows(name, lines if frame.order_keys else [[]] * len(lines))
    area = canvas.part(0, canvas.height - len(rows))
    for y, (name, news, hint) in enumerate(rows):
        area.write(0, y, [Word(f" {name:{MARGIN - 2}}" if name else "", "badge", frame.human)])
        area.write(MARGIN, y, news)
        if length(hint) + 3 <= room - length(news):
            area.write_right(y, hint, 1)
    return len(rows)


def _rows(name: str, lines: list[Phrase]) -> list[Row]:
    return [("" if n else name, line, []) for n, line in enumerate(lines)]


@cached
def _arrows(seat: Seat) -> str:
    """The seat's arrow keys, if each does what it shows. Such keys need no explanation."""
    arrows = {key: move.label.split()[-1] for key, move in key_moves(seat).items() if key in ARROWS}
    plain = all(word in (key, KEY_SIGNS[key]) for key, word in arrows.items())
    return "".join(KEY_SIGNS[key] for key in _COMPASS if key in arrows) if plain else ""


def _hints(frame: Frame, *pairs: str) -> list[Phrase]:
    """Hints for those keys that are allowed. Ctrl-P stands in for a key that the seat has bound."""
    return [
        hints("^p" if name in frame.bound else name, meaning)
        for name, meaning in zip(pairs[::2], pairs[1::2], strict=True)
        if name in frame.keys
    ]


def _moving(frame: Frame, seat: Seat, moves: Mapping[str, Move], own: bool = True) -> list[Phrase]:
    """The keys that make `moves`: the person's `own`, or those of a teammate that they command."""
    arrows, stay = _arrows(seat), stay_move(seat)
    parts = [hints(arrows, "move")] * bool(arrows and own) + [
        hints(KEY_SIGNS.get(key, key), in_a_sentence(move.label))
        for key, move in moves.items()
        if not (arrows and key in ARROWS)
    ]
    if own:
        parts += _hints(frame, STAY_KEY, stay.label) if stay else []
        if seat.bounds or len(key_moves(seat)) + bool(stay) < max(len(seat.moves), 1):
            parts += _hints(frame, "a", "other moves")
    return parts


def _next_move(frame: Frame) -> Phrase:
    """What the person will do in a step that waits for its tick, or for other people."""
    move = frame.snapshot.move
    if frame.ui.real_time and frame.prompt and not (frame.snapshot.ticking or frame.moved):
        start = "move when you are ready" if frame.snapshot.company else "a move starts the clock"
        return [strong(start)]
    if not frame.has_move:
        return []
    if not frame.moved:
        by_policy = frame.snapshot.ticking and not stay_move(frame.own_seat)
        return [faint("no key: your policy moves")] if by_policy else []
    if move.follow != frame.human:
        return [faint("next: "), strong("obey "), who(move.follow or 0)]
    if move.action is None:
        return [faint("next: "), strong("your policy's move")]
    return [faint("next: "), strong(spoken(frame.worded, frame.me, move.action))]


def _inbox(frame: Frame, room: int) -> Row:
    inbox, run = frame.inbox, frame.ui.run
    if not frame.has_move:
        news: Phrase = ["You only give advice." if frame.own_seat.adviser else "You have finished."]
        waits = _hints(frame, ".", "passes", "space", "lets the rest play out")
        return "Inbox", news, [] if frame.ui.real_time else joined(waits, "  ")
    parts = []
    if inbox and inbox[0].fate != "illegal":
        digit = str(inbox[0].speaker + 1)
        parts += _hints(frame, digit if "o" in frame.bound else "o", f"obeys {digit}")
    if run and run.following is not None:
        parts = [[strong("following "), who(run.following), faint(" until you move")]]
    elif frame.leader is not None:
        parts += _hints(frame, "f", f"follows {frame.leader + 1}")
    hint = joined(parts, "  ")
    for detail in (2, 1, 0):
        news = joined((_offer(frame, command, detail) for command in inbox), "  ")
        if length(news) + length(hint) + 3 <= room:
            break
    return "Inbox", news or [faint("no commands")], hint


def _offer(frame: Frame, command: Command, detail: int) -> Phrase:
    """A command, and how its speaker's advice has gone."""
    speaker, listener = command.speaker, command.listener
    action = strong(spoken(frame.worded, listener, command.action))
    offer: Phrase = [who(speaker), " says " if detail else " ", action]
    if command.fate == "illegal":
        return [*offer, Word(" (illegal)", "bad")]
    if frame.snapshot.blind:
        return offer
    agent = frame.step.agents[listener]
    standing = "trust " * (detail > 0) + f"{(agent.trust_here or agent.trust)[speaker]:.0%}"
    if agent.trust_here:
        standing += " here" * (detail > 0) + f", {agent.trust[speaker]:.0%} overall" * (detail > 1)
    elif detail > 1 and any(tally := credits(frame.recent, listener, speaker)):
        standing += ": {} good, {} bad".format(*tally)
    return [*offer, faint(f" ({standing})")]


def _outbox(frame: Frame, arrows: str) -> Row:
    teammate, stage, ui = frame.addressee, frame.worded, frame.ui
    if teammate is not None and ui.commanding:
        hint = [hints("1-9 tab", "whom"), *_hints(frame, "a", "any move"), hints("esc", "cancels")]
        asking: Phrase = ["tell ", who(teammate), strong(" what? "), key(arrows)]
        return "Outbox", asking, joined(hint, "  ")
    replies = [_reply(frame, c) for c in frame.step.commands if c.speaker == frame.human]
    news = joined(replies, faint(" · "))
    if outbox := frame.snapshot.move.commands:
        commands: list[Phrase] = [
            [who(n), " ", strong(spoken(stage, n, action))] for n, action in outbox.items()
        ]
        when = ", with your move" if frame.has_move else ", when you press enter"
        news = ["tell ", *joined(commands, ", "), faint("" if ui.real_time else when)]
    elif order := frame.snapshot.order:
        standing: Phrase = ["order to ", who(order.seat), ": ", strong(order.name)]
        return "Outbox", joined(filter(None, [standing, news]), faint(" · ")), []
    return "Outbox", news or [faint("empty")], _commanding(frame, arrows)


def _commanding(frame: Frame, arrows: str) -> Phrase:
    if (teammate := frame.addressee) is None:
        return [faint("you can't command anyone in this step")]
    if frame.order_keys:
        return []
    if not frame.has_move:
        parts = [hints(arrows or "each key", f"tells {teammate + 1}")]
    elif frame.command_keys:
        signs = (KEY_SIGNS[key] for key in _COMPASS if f"shift+{key}" in frame.command_keys)
        parts = [hints(f"shift+{arrows or ''.join(signs) or 'key'}", f"tells {teammate + 1}")]
    else:
        parts = _hints(frame, "c", "commands a teammate")
    several = frame.prompt is not None and len(frame.prompt.reachable) > 1
    return joined([*parts, *_hints(frame, "tab", "picks another") * several], "  ")


def _ordering(frame: Frame) -> list[Phrase]:
    """In a world with standing orders, every key that commands."""
    keys = command_keys(frame.own_seat)
    shifted = [move for name, move in keys.items() if name.startswith("shift+")]
    return [
        *[hints(f"shift+{_arrows(frame.own_seat) or 'arrow'}", "move")] * bool(shifted),
        *(hints(name, move.label) for name, move in keys.items() if move not in shifted),
        *(hints(*pair) for pair in order_keys(frame.stage).items()),
    ]


def _reply(frame: Frame, command: Command) -> Phrase:
    action = spoken(frame.worded_before, command.listener, command.action)
    verdicts = {
        "followed": Word(" obeyed", "good"),
        "ignored": Word(" ignored", "bad"),
        "illegal": Word(" may not do", "bad"),
        "pending": faint(" has yet to receive"),
    }
    return [who(command.listener), verdicts[command.fate], f" your {quoted(action)}"]


def draw_teammates(canvas: Canvas, frame: Frame) -> None:
    human, recent = frame.me, frame.recent
    lately: Phrase = [faint(f"last {RECENT} steps")] if frame.step.step > RECENT else []
    inside = canvas.box([strong("Teammates")], lately)
    fates = defaultdict(list)
    rewards = defaultdict(list)
    for step in recent:
        rewards[step.agents[human].followed].append(step.agents[human].reward)
        for command in step.commands:
            fates[command.speaker, command.listener].append(command.fate)

    def obeyed(speaker: int, listener: int) -> Phrase:
        sent = fates[speaker, listener]
        answered = len(sent) - sent.count("pending")
        return [str(sent.count("followed")), faint(f"/{answered}")] if answered else []

    others, room = [seat for seat in frame.seats if seat != human], max(inside.height - 2, 1)
    first = max(sum(seat <= frame.seat for seat in others) - 1, 0) // room * room
    if len(others) > room:
        canvas.caption([faint("tab shows more")])
    rows: list[list[Phrase]] = [[[], [faint("obeyed")], [faint("reward")], [faint("you")]]]
    for seat in others[first : first + room]:
        earned: Phrase = [signed(fmean(rewards[seat]))] if rewards[seat] else []
        rows.append([frame.title(seat)[:1], obeyed(seat, human), earned, obeyed(human, seat)])
    inside.write_lines(1, 0, table(["", "you", "mean", "obeyed"], rows))
