"""The human's inbox and outbox."""

from match_tui.events import credits
from match_tui.play.moves import ARROWS, arrow_moves, spoken
from match_tui.play.seat import addressee
from match_tui.play.words import Phrase, Word, faint, joined, key, who
from match_tui.records import Action, Command, Prompt
from match_tui.ui.canvas import Canvas, length
from match_tui.ui.view import View

SEAT_HEIGHT = 2
MEMORY = 100  # steps, over which a speaker's advice is tallied


def draw_seat(canvas: Canvas, view: View) -> None:
    session = view.session
    seat, prompt = session.human, session.prompt
    assert seat is not None
    rows: list[tuple[Phrase, Phrase]]
    if not session.at_front:
        rows = [
            (["You are looking back."], _keys("End", "returns")),
            (["A move here starts a what-if."], []),
        ]
    elif prompt is None:
        rows = [([], []), ([], [])]
    else:
        rows = [_inbox(view, seat, prompt, canvas.width - 9), _outbox(view, seat, prompt)]
    for y, (name, (news, hint)) in enumerate(zip((" Inbox  ", " Outbox "), rows, strict=True)):
        x = canvas.write(0, y, [Word(name, "badge", seat), " ", *news])
        if x + length(hint) + 3 <= canvas.width:
            canvas.write_right(y, hint, 1)


def _inbox(view: View, seat: int, prompt: Prompt, room: int) -> tuple[Phrase, Phrase]:
    place, trust = view.stage.seats[seat], view.step.agents[seat].trust
    if not view.step.agents[seat].playing:
        news: Phrase = ["You advise." if place.adviser else "You have finished."]
        return news, _keys(".", "passes", "space", "lets the rest play out")
    hint = _arrows(view, seat, legal=prompt.legal)
    if place.bounds or len(place.moves) != len(arrow_moves(place)):
        hint = [*hint, "  ", *_keys("a", "more")]
    if not prompt.inbox:
        return [faint("no commands")], hint
    commands = sorted(prompt.inbox, key=lambda command: -trust[command.speaker])
    best = commands[0].speaker
    hint = [*_keys(str(best + 1) if best < 9 else "o", "obeys"), "  ", *hint]
    for detail in (2, 1, 0):
        news = joined((_offer(view, command, detail) for command in commands), "  ")
        if length(news) + length(hint) + 3 <= room:
            break
    return news, hint


def _offer(view: View, command: Command, detail: int) -> Phrase:
    """A command, and how its speaker's advice has gone."""
    speaker, listener = command.speaker, command.listener
    action = Word(spoken(view.stage.seats[listener], command.action), "strong")
    standing = f"{view.step.agents[listener].trust[speaker]:.0%}"
    if detail > 0:
        standing = f"trust {standing}"
    if detail > 1:
        recent = view.line.trace[view.index - min(view.step.step, MEMORY) + 1 : view.index + 1]
        if any(tally := credits(recent, listener, speaker)):
            standing += ": {} good, {} bad".format(*tally)
    note = Word(" (illegal)", "bad") if command.fate == "illegal" else faint(f" ({standing})")
    return [who(speaker), " says " if detail else " ", action, note]


def _outbox(view: View, seat: int, prompt: Prompt) -> tuple[Phrase, Phrase]:
    session, seats = view.session, view.stage.seats
    teammate = addressee(prompt, view.seat)
    playing = view.step.agents[seat].playing
    if teammate is not None and view.looking.commanding:
        asking: Phrase = [
            "tell ",
            who(teammate),
            Word(" what? ", "strong"),
            *_arrows(view, teammate, ""),
        ]
        return asking, _keys("1-9 tab", "whom", "a", "any move", "esc", "cancels")
    if session.outbox:
        orders: list[Phrase] = [
            [who(n), " ", Word(spoken(seats[n], action), "strong")]
            for n, action in session.outbox.items()
        ]
        when = ", with your move" if playing else ", when you press enter"
        return ["tell ", *joined(orders, ", "), faint(when)], _keys("c", "changes it")
    replies = [_reply(view, c) for c in view.step.commands if c.speaker == seat]
    news = joined(replies, faint(" · ")) or [faint("empty")]
    if teammate is None:
        return news, [faint("you can't command anyone in this step")]
    if playing:
        return news, _keys("c", "commands a teammate")
    return news, [
        *_arrows(view, teammate, "tells"),
        " ",
        who(teammate),
        "  ",
        *_keys("tab", "another"),
    ]


def _reply(view: View, command: Command) -> Phrase:
    action = spoken(view.stage.seats[command.listener], command.action)
    verdicts = {
        "followed": Word(" obeyed", "good"),
        "ignored": Word(" ignored", "bad"),
        "illegal": Word(" may not do", "bad"),
        "pending": faint(" has yet to get"),
    }
    return [who(command.listener), verdicts[command.fate], f" your {action}"]


def _arrows(view: View, seat: int, verb: str = "move", legal: tuple[Action, ...] = ()) -> Phrase:
    """The arrow keys, with what each does unless that is plain."""
    every = arrow_moves(view.stage.seats[seat]).items()
    moves = {name: move for name, move in every if not legal or move.action in legal}
    meanings = [f"{ARROWS[name]} {move.label}" for name, move in moves.items()]
    plain = all(ARROWS[name] in move.label for name, move in moves.items())
    if not moves:
        return []
    if plain or len("  ".join(meanings)) > 32:
        return _keys("".join(ARROWS[name] for name in moves), verb)
    named = joined((_keys(ARROWS[name], move.label) for name, move in moves.items()), " ")
    return named if verb == "move" else [*named, faint(f" {verb}")]


def _keys(*pairs: str) -> Phrase:
    hints = zip(pairs[::2], pairs[1::2], strict=True)
    return joined(([key(name), faint(f" {meaning}")] for name, meaning in hints), "  ")
