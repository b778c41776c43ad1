"""The dialogs: what each one offers, and how it is drawn."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from match_tui.core.override import Override
from match_tui.moves import action_form, key_moves, spoken
from match_tui.play.controls import Controls
from match_tui.play.marks import next_mark
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame
from match_tui.ui.keys import NAMED
from match_tui.ui.log import describe
from match_tui.ui.state import Call, Menu, MenuItem
from match_tui.ui.words import Word, faint, joined, plain, strong

MOST_MARKS = 100  # on either side of the cursor
STEP = r"^\s*(?:(\d{1,9}) ?: ?)?(\d{1,9})\s*$"
WIDTH, ROWS = 66, 14


def palette(frame: Frame) -> Menu:
    named = {key: entry for key, entry in NAMED.items() if frame.keys.get(key) == entry[0]}
    items = [MenuItem(f"{words:40}key: {key}", call) for key, (call, words) in named.items()]
    return Menu("Find a key", items)


def jump(frame: Frame) -> Menu:
    earlier, later = (list(islice(_marks(frame, way), MOST_MARKS)) for way in (-1, 1))
    items = []
    for index in [*reversed(earlier), *later]:
        step = frame.steps[index]
        position = f"{step.episode + 1}:" * (step.episode != frame.step.episode) + str(step.step)
        news = plain(joined(describe(frame.stage, frame.steps.before(index), step), " · "))
        items.append(MenuItem(f"{position:>5}  {news}", ("look", index)))
    hint = "type a step (40, or 2:40 for episode 2), or words to find"
    return Menu("Jump", items, hint, ("go_to",), STEP, min(len(earlier), len(items) - 1))


def _marks(frame: Frame, direction: int) -> Iterator[int]:
    index = next_mark(frame.branch.marks, frame.index - (direction > 0), direction)
    while index is not None:
        yield index
        index = next_mark(frame.branch.marks, index, direction)


def breakpoints(frame: Frame) -> Menu:
    me, current = frame.seat + 1, frame.ui.breakpoints
    others = [seat + 1 for seat in frame.seats if seat != frame.seat]
    ideas = ["hierarchy changes", "any finishes", f"{me} finishes"]
    ideas += [f"{me} {verb} {other}" for verb in ("follows", "ignores") for other in others]
    toggle = "toggle_breakpoint"
    items = [MenuItem(f"remove: {text}", (toggle, text)) for text in current]
    items += [MenuItem(text, (toggle, text)) for text in ideas if text not in current]
    hint = "or type one: any ignores 4, advantage < -1, 3 finishes"
    return Menu("Breakpoints", items, hint, (toggle,), r"\d")


def hand_over(frame: Frame) -> Menu:
    company = frame.snapshot.company
    assert company is not None
    which = "true seat" if frame.snapshot.blind else "seat"
    items = [MenuItem(f"{which} {n + 1}", ("hand_over", n)) for n in company.seats]
    items += [MenuItem("every empty seat", ("hand_over", None))] * bool(company.missing)
    return Menu("Hand a seat to its policy", items)


def method(frame: Frame) -> Menu:
    return _methods(frame, "Change the method to", ("change_method", False))


def compare(frame: Frame) -> Menu:
    return _methods(frame, "Compare with", ("compare",))


def _methods(frame: Frame, title: str, call: Call) -> Menu:
    names = sorted(frame.snapshot.methods, key=lambda name: name == frame.step.method)
    items = [MenuItem(name, (*call, name)) for name in names]
    return Menu(title, items, "or type one for each seat: thompson/none/ucb", call, "/")


def moves(frame: Frame) -> Menu:
    """Everything that the human can do, or can tell the chosen teammate to do."""
    seat, prompt = frame.actor, frame.prompt
    assert seat is not None and prompt is not None
    actor, own = frame.worded.seats[seat], seat == frame.human
    name = partial(spoken, frame.worded, seat)
    title = "Your move" if own else f"Tell {seat + 1} to"
    items = [
        MenuItem(f"obey {c.speaker + 1}: {name(c.action)}", ("obey", c.speaker))
        for c in (frame.inbox if own else ())
    ]
    items += [
        MenuItem(name(move.action), ("act", seat, move.action))
        for move in actor.moves or key_moves(actor).values()
        if not (own and actor.moves) or move.action in prompt.legal
    ]
    if not own:
        items += [MenuItem(order, ("give_order", order)) for order in frame.stage.orders]
    elif not frame.snapshot.blind:
        text = f"as your policy would: {name(prompt.suggestion)}"
        items.append(MenuItem(text, ("follow_policy",)))
    if actor.bounds:
        return Menu(title, items, f"type {action_form(actor)}", ("act_by_text", seat), r"^[-+(.\d]")
    if seat in prompt.text_seats:
        return Menu(title, items, "type the text", ("act_by_text", seat))
    return Menu(title, items)


def what_if(frame: Frame) -> Menu:
    seat, step = frame.seat, frame.step
    me, agent, said = seat + 1, step.agents[seat], partial(spoken, frame.worded_before, seat)

    def overrule(name: str, override: Override, detail: str = "") -> MenuItem:
        call = "overrule", f"{me} {name}", seat, override
        return MenuItem(f"{me} {name}{detail} instead, in this step", call)

    items = [
        overrule(f"follows {c.speaker + 1}", Override(follow=c.speaker), f" ({said(c.action)})")
        for c in step.commands
        if c.listener == seat and c.fate == "ignored"
    ]
    if agent.followed not in (None, seat):
        own = agent.own if seat in step.turn.humans else None
        items.append(overrule("follows nobody", Override(own, seat)))
    if not step.done:
        ahead = frame.steps[min(frame.index + 1, frame.extent[-1])].turn
        muted = seat in (frame.branch.controls if frame.at_front else Controls.behind(ahead)).muted
        items += [
            MenuItem(f"{'un' * muted}mute {me} from here", ("mute", seat, not muted)),
            MenuItem(f"take seat {me} from here", ("take_seat", seat, True)),
            *(
                MenuItem(f"method {name} from here", ("change_method", True, name))
                for name in frame.snapshot.methods
                if name != step.method
            ),
            MenuItem("no change: repeat the original", ("fork", "no change")),
        ]
    items += [
        overrule(f"does {said(move.action)}", Override(move.action, seat))
        for move in frame.stage.seats[seat].moves
        if agent.followed is not None and move.action != agent.action
    ]
    items += [
        MenuItem(f"back to: {name}", ("switch", number))
        for number, name in enumerate(frame.snapshot.names)
        if number != frame.branch.number
    ]
    return Menu(f"What if, for agent {me} at step {step.step}", items)


def draw_menu(canvas: Canvas, menu: Menu) -> None:
    canvas.on_click("close_menu")
    shown, rows = menu.shown, min(len(menu.items), ROWS, canvas.height - 6)
    area = canvas.centre(WIDTH, rows + 4)
    area.fill()
    area.on_click("type", "")
    count = f"{(menu.row or 0) + 1} of {len(shown)}" if len(shown) > rows else ""
    inside = area.box([strong(menu.title)], [faint(count)] if count else None, style="")
    area.caption([faint("↑↓ enter · esc cancels")])
    end = inside.put(1, 0, menu.text[3 - inside.width :])
    inside.write(end, 0, [Word(" ", "badge"), faint("" if menu.text else menu.hint)])
    first = max(min((menu.row or 0) - rows // 2, len(shown) - rows), 0)
    for row, item in enumerate(shown[first : first + rows], first):
        line = inside.part(1, row - first + 2, inside.width - 2, 1)
        line.write(0, 0, [Word(f"▸ {item.text}", seat=0) if row == menu.row else f"  {item.text}"])
        line.on_click("take", row)
