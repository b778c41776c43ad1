"""What a person in a seat sees: their inbox, outbox and keys, and their record with teammates."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from statistics import fmean

from match_tui.events import credits
from match_tui.moves import ARROWS, KEY_SIGNS, in_a_sentence, key_moves, quoted, spoken, stay_move
from match_tui.records import Command, Move
from match_tui.ui.canvas import Canvas, length, pack
from match_tui.ui.frame import RECENT, Frame
from match_tui.ui.words import Phrase, Word, faint, hints, joined, key, signed, strong, who

MARGIN = 9
KEY_ROWS = 3
CLOCK = 26  # columns that the keys leave for what the next tick does

Row = tuple[str, Phrase, Phrase]  # a name, news, and a hint on the right if there is room
COLUMN = 9


def draw_seat(canvas: Canvas, frame: Frame) -> int:
    """Draws at the bottom of the canvas, and returns the height that it took.

    Arrows that do what they show are only hinted at. Any other key gets a row.
    """
    room, seats = canvas.width - MARGIN, frame.stage.seats
    own = {} if frame.actor is None else key_moves(seats[frame.actor])
    arrows, keys = _explained(own, frame.bound)
    has_keys = bool(keys) or frame.ui.real_time
    if frame.prompt and frame.actor == frame.human:
        _, keys = _explained(own, {k: m for k, m in frame.bound.items() if frame.allows(m.action)})
    rows: list[Row] = [("Inbox", [], []), ("Outbox", [], [])]
    if not frame.at_front:
        rows = [
            ("Inbox", ["You are looking back."], hints("End", "returns")),
            ("Outbox", ["A move here starts a what-if."], []),
        ]
    elif frame.prompt is not None:
        rows = [
            _inbox(frame, [] if has_keys else _moving(frame, arrows), room),
            _outbox(frame, arrows),
        ]
    if has_keys:
        lines = pack(_moving(frame, arrows, keys), room - CLOCK * frame.ui.real_time, "  ")
        lines = lines[:KEY_ROWS] or [[]]
        rows += [("" if n else "Keys", line, []) for n, line in enumerate(lines)]
        rows[-1] = (*rows[-1][:2], _next_move(frame))
    rows += _order_rows(frame, room)
    area = canvas.part(0, canvas.height - len(rows))
    for y, (name, news, hint) in enumerate(rows):
        area.write(0, y, [Word(f" {name:{MARGIN - 2}}" if name else "", "badge", frame.human)])
        area.write(MARGIN, y, news)
        if length(hint) + 3 <= room - length(news):
            area.write_right(y, hint, 1)
    return len(rows)


def _explained(moves: Mapping[str, Move], worded: Mapping[str, Move]) -> tuple[str, list[Phrase]]:
    """The arrows, if they do what they show; and the other keys, with their words."""
    arrows = [name for name in moves if name in ARROWS]
    if not all(moves[name].label.split()[-1] in (name, KEY_SIGNS[name]) for name in arrows):
        arrows = []
    others = ((name, move.label) for name, move in worded.items() if name not in arrows)
    keys = [hints(KEY_SIGNS.get(name, name), in_a_sentence(label)) for name, label in others]
    return "".join(KEY_SIGNS[name] for name in arrows), keys


def _hints(frame: Frame, *pairs: str) -> list[Phrase]:
    """Of the keys that are allowed. The palette stands in for one that the seat has taken."""
    return [
        hints("^p" if name in frame.bound else name, meaning)
        for name, meaning in zip(pairs[::2], pairs[1::2], strict=True)
        if name in frame.keys
    ]


def _moving(frame: Frame, arrows: str, keys: list[Phrase] | None = None) -> list[Phrase]:
    """The keys of a move; while a command is being chosen, of that."""
    moving = frame.has_move and not frame.ui.commanding
    parts = [hints(arrows, "move")] * bool(arrows and moving) + (keys or [])
    if moving:
        own = frame.own_seat
        stay, keyed = stay_move(own), key_moves(own).values()
        parts += _hints(frame, ".", stay.label) if stay and stay not in keyed else []
        if own.bounds or not own.moves or any(m not in (*keyed, stay) for m in own.moves):
            parts += _hints(frame, "a", "more")
    return parts


def _next_move(frame: Frame) -> Phrase:
    """In real time, what the next tick will do."""
    ui, move = frame.ui, frame.ui.move
    if not (ui.real_time and frame.prompt):
        return []
    if ui.run is None:
        return [strong("a move starts the clock")]
    if move is None or not frame.has_move:
        return []
    if move.follow != frame.human:
        return [faint("next: "), strong("obey "), who(move.follow or 0)]
    action = (
        "as your policy" if move.action is None else spoken(frame.worded, frame.me, move.action)
    )
    return [faint("next: "), strong(action)]


def _inbox(frame: Frame, moving: list[Phrase], room: int) -> Row:
    inbox, run = frame.inbox, frame.ui.run
    if not frame.has_move:
        news: Phrase = ["You advise." if frame.own_seat.adviser else "You have finished."]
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
    hint = joined([*parts, *moving], "  ")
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
    standing = "trust " * (detail > 0) + f"{frame.step.agents[listener].trust[speaker]:.0%}"
    if detail > 1 and any(tally := credits(frame.recent, listener, speaker)):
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
    if ui.outbox:
        commands: list[Phrase] = [
            [who(n), " ", strong(spoken(stage, n, action))] for n, action in ui.outbox.items()
        ]
        when = ", with your move" if frame.has_move else ", when you press enter"
        news = ["tell ", *joined(commands, ", "), faint("" if ui.real_time else when)]
    elif order := frame.branch.controls.order:
        standing: Phrase = [who(order.seat), " is to ", strong(order.name)]
        return "Outbox", joined(filter(None, [standing, news]), faint(" · ")), []
    return "Outbox", news or [faint("empty")], _commanding(frame, arrows)


def _commanding(frame: Frame, arrows: str) -> Phrase:
    if (teammate := frame.addressee) is None:
        return [faint("you can't command anyone in this step")]
    if frame.order_keys:
        return []
    if not frame.has_move:
        parts = [hints(arrows or "a key", f"tells {teammate + 1}")]
    elif frame.command_keys:
        parts = [hints(f"shift+{arrows or 'key'}", f"tells {teammate + 1}")]
    else:
        parts = _hints(frame, "c", "commands a teammate")
    several = frame.prompt is not None and len(frame.prompt.reachable) > 1
    return joined([*parts, *_hints(frame, "tab", "another") * several], "  ")


def _order_rows(frame: Frame, room: int) -> list[Row]:
    """In a world with standing orders, every key that commands."""
    if (teammate := frame.addressee) is None or not frame.order_keys:
        return []
    arrows, _ = _explained(key_moves(frame.stage.seats[teammate]), {})
    stepping = [hints(f"shift+{arrows or 'arrow'}", "move")]
    shifted = [move for name, move in frame.command_keys.items() if name.startswith("shift+")]
    keys = [hints(name, m.label) for name, m in frame.command_keys.items() if m not in shifted]
    orders = [hints(name, order) for name, order in frame.order_keys.items()]
    lines = pack([*stepping * bool(shifted), *keys, *orders], room, "  ")[:KEY_ROWS]
    return [("" if n else f"Tell {teammate + 1}", line, []) for n, line in enumerate(lines)]


def _reply(frame: Frame, command: Command) -> Phrase:
    action = spoken(frame.worded_before, command.listener, command.action)
    verdicts = {
        "followed": Word(" obeyed", "good"),
        "ignored": Word(" ignored", "bad"),
        "illegal": Word(" may not do", "bad"),
        "pending": faint(" has yet to get"),
    }
    return [who(command.listener), verdicts[command.fate], f" your {quoted(action)}"]


def draw_teammates(canvas: Canvas, frame: Frame) -> None:
    human, recent = frame.me, frame.recent
    lately: Phrase = [faint(f"last {RECENT} steps")] if frame.step.step > RECENT else []
    inside = canvas.box([strong("Teammates")], lately)
    answered = [c for step in recent for c in step.commands if c.fate != "pending"]
    sent = Counter((c.speaker, c.listener) for c in answered)
    followed = Counter((c.speaker, c.listener) for c in answered if c.fate == "followed")
    rewards = defaultdict(list)
    for step in recent:
        rewards[step.agents[human].followed].append(step.agents[human].reward)

    def obeyed(speaker: int, listener: int) -> Phrase:
        pair = speaker, listener
        return [str(followed[pair]), faint(f"/{sent[pair]}")] if sent[pair] else []

    others, room = [seat for seat in frame.seats if seat != human], max(inside.height - 2, 1)
    first = max(sum(seat <= frame.seat for seat in others) - 1, 0) // room * room
    if len(others) > room:
        canvas.caption([faint("tab shows more")])
    table = inside.centre(3 * COLUMN + 5, inside.height)
    rows: list[list[Phrase]] = [
        [[faint(word)] for word in line]
        for line in (("you", "which", "obeyed"), ("obeyed", "paid", "you"))
    ]
    for y, seat in enumerate(others[first : first + room], len(rows)):
        table.write(0, y, frame.title(seat)[:1])
        earned: Phrase = [signed(fmean(rewards[seat]))] if rewards[seat] else []
        rows.append([obeyed(seat, human), earned, obeyed(human, seat)])
    for y, row in enumerate(rows):
        for n, cell in enumerate(reversed(row)):
            table.write_right(y, cell, n * (COLUMN + 1))
