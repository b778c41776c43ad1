"""The human's inbox and outbox, and what their keys do."""

from match_tui.events import credits
from match_tui.play.moves import key_moves
from match_tui.records import Command
from match_tui.ui.canvas import Canvas, length, pack
from match_tui.ui.frame import Frame
from match_tui.ui.labels import KEY_SIGNS, spoken
from match_tui.ui.words import Phrase, Word, faint, hints, joined, key, strong, who

MARGIN = 9
MEMORY = 100  # steps, over which a speaker's advice is tallied
KEY_ROWS = 3

Row = tuple[Phrase, Phrase]  # news on the left, and a hint on the right if there is room


def draw_seat(canvas: Canvas, frame: Frame) -> int:
    """Draws at the bottom of the canvas, and returns the height that it took."""
    room, signs = canvas.width - MARGIN, [KEY_SIGNS.get(name, name) for name in frame.bound]
    labels = [f"action {m.label}" if m.label.isdigit() else m.label for m in frame.bound.values()]
    # Arrows that do what they show need no words.
    plain = signs == labels and set(signs) <= {*KEY_SIGNS.values()}
    arrows = "".join(signs) if plain else ""
    rows: list[Row] = [([], []), ([], [])]
    if not frame.at_front:
        rows = [
            (["You are looking back."], hints("End", "returns")),
            (["A move here starts a what-if."], []),
        ]
    elif frame.prompt is not None:
        rows = [_inbox(frame, arrows, room), _outbox(frame, arrows)]
    if not plain:
        rows += [(line, []) for line in pack(map(hints, signs, labels), room, "  ")[:KEY_ROWS]]
    area = canvas.part(0, canvas.height - len(rows))
    for y, name in enumerate((" Inbox  ", " Outbox ", " Keys   ")):
        area.write(0, y, [Word(name, "badge", frame.human)])
    for y, (news, hint) in enumerate(rows):
        area.write(MARGIN, y, news)
        if length(hint) + 3 <= room - length(news):
            area.write_right(y, hint, 1)
    return len(rows)


def _hints(frame: Frame, *pairs: str) -> Phrase:
    """The palette stands in for a key that the seat has taken."""
    return hints(
        *("^p" if n % 2 == 0 and text in frame.bound else text for n, text in enumerate(pairs))
    )


def _inbox(frame: Frame, arrows: str, room: int) -> Row:
    place, inbox = frame.stage.seats[frame.human or 0], frame.inbox
    if not frame.has_move:
        news: Phrase = ["You advise." if place.adviser else "You have finished."]
        return news, _hints(frame, ".", "passes", "space", "lets the rest play out")
    parts = [hints(arrows, "move")] if arrows and not frame.ui.commanding else []
    if place.bounds or not place.moves or len(place.moves) != len(key_moves(place)):
        parts.append(_hints(frame, "a", "more"))
    if inbox and inbox[0].fate != "illegal":
        digit = str(inbox[0].speaker + 1)
        parts.insert(0, _hints(frame, "o" if digit in frame.bound or digit[1:] else digit, "obeys"))
    hint = joined(parts, "  ")
    for detail in (2, 1, 0):
        news = joined((_offer(frame, command, detail) for command in inbox), "  ")
        if length(news) + length(hint) + 3 <= room:
            break
    return news or [faint("no commands")], hint


def _offer(frame: Frame, command: Command, detail: int) -> Phrase:
    """A command, and how its speaker's advice has gone."""
    speaker, listener = command.speaker, command.listener
    action = strong(spoken(frame.stage.seats[listener], command.action))
    standing = f"{frame.step.agents[listener].trust[speaker]:.0%}"
    if detail > 0:
        standing = f"trust {standing}"
    if detail > 1:
        recent = frame.steps[frame.index - min(frame.step.step, MEMORY) + 1 : frame.index + 1]
        if any(tally := credits(recent, listener, speaker)):
            standing += ": {} good, {} bad".format(*tally)
    note = Word(" (illegal)", "bad") if command.fate == "illegal" else faint(f" ({standing})")
    return [who(speaker), " says " if detail else " ", action, note]


def _outbox(frame: Frame, arrows: str) -> Row:
    teammate, seats = frame.addressee, frame.stage.seats
    if teammate is not None and frame.ui.commanding:
        hint = _hints(frame, "1-9 tab", "whom", "a", "any move", "esc", "cancels")
        return ["tell ", who(teammate), strong(" what? "), key(arrows)], hint
    if frame.ui.outbox:
        orders: list[Phrase] = [
            [who(n), " ", strong(spoken(seats[n], action))] for n, action in frame.ui.outbox.items()
        ]
        when = ", with your move" if frame.has_move else ", when you press enter"
        return ["tell ", *joined(orders, ", "), faint(when)], _hints(frame, "c", "changes it")
    replies = [_reply(frame, c) for c in frame.step.commands if c.speaker == frame.human]
    news = joined(replies, faint(" · ")) or [faint("empty")]
    if teammate is None:
        return news, [faint("you can't command anyone in this step")]
    if frame.has_move:
        return news, _hints(frame, "c", "commands a teammate")
    return news, [
        *hints(arrows or "a key", "tells "),
        who(teammate),
        "  ",
        *hints("tab", "another"),
    ]


def _reply(frame: Frame, command: Command) -> Phrase:
    action = spoken(frame.stage.seats[command.listener], command.action)
    verdicts = {
        "followed": Word(" obeyed", "good"),
        "ignored": Word(" ignored", "bad"),
        "illegal": Word(" may not do", "bad"),
        "pending": faint(" has yet to get"),
    }
    return [who(command.listener), verdicts[command.fate], f" your {action}"]
