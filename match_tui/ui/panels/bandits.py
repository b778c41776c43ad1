"""What each agent has learned: the team at a glance, one agent in detail, and curves over time."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from match_tui.plot import Curve, bar, curves, intervals, round_extent, thin_bar
from match_tui.records import AgentStep, Bandit, Numbers
from match_tui.ui.canvas import Canvas
from match_tui.ui.frame import Frame, Sample
from match_tui.ui.words import FAINT, Phrase, Word, chip, colour, faint, number, strong, who

CARD_WIDTH, ROW_WIDTH = 20, 40
ENTRY = 6  # a teammate's number and bar, in a row
FIGURES = 27  # the width of an arm's name and numbers
MOST_CURVES = 6
FIGURE = 5  # the width of a percentage and the gap before it
_SHORT = {"trust overall": "trust", "trust here": "here", "command": "tell"}  # headings


def team_height(frame: Frame, width: int, room: int) -> int:
    seats = len(frame.seats)
    if seats * CARD_WIDTH <= width and card_height(frame) <= room:
        return card_height(frame)
    return min(-(-seats // _columns(seats, width, room)) + 1, room)


def card_height(frame: Frame) -> int:
    return len(frame.seats) + 3


def draw_team(canvas: Canvas, frame: Frame) -> None:
    """Each agent gets a card if there is the height, and otherwise a row. Tab turns the page."""
    seats = len(frame.seats)
    if card_height(frame) <= canvas.height:
        count = max(min(canvas.width // CARD_WIDTH, seats), 1)
        first = min(frame.seat // count * count, seats - count)
        for seat, card in enumerate(canvas.columns(count), first):
            _draw_card(card, seat, frame)
        return
    columns, rows = canvas.columns(_columns(seats, canvas.width, canvas.height)), canvas.height - 1
    page = rows * len(columns)
    first = frame.seat // page * page
    for n, column in enumerate(columns):
        _draw_rows(column, frame.seats[first + n * rows :][:rows], frame)
    if seats > page:
        canvas.write(1, 0, [faint(f" {first + 1}-{min(first + page, seats)} of {seats} ")])


def _columns(seats: int, width: int, height: int) -> int:
    return max(min(-(-seats // max(height - 1, 1)), width // ROW_WIDTH), 1)


def _listening(agent: AgentStep) -> dict[str, Numbers]:
    """Under a heading each: an agent's trust, or else the chance that it obeys each teammate."""
    if agent.trust_here:
        return {"trust overall": agent.trust, "trust here": agent.trust_here}
    return {"trust": agent.trust} if agent.incoming.parts else {"obey": agent.incoming.chance}


def _draw_card(canvas: Canvas, seat: int, frame: Frame) -> None:
    """A row for each teammate. A belief is compared with the agent's own, which then has a row."""
    agent, adviser = frame.step.agents[seat], frame.stage.seats[seat].adviser
    inside = canvas.box(frame.title(seat), style=colour(seat) if seat == frame.seat else FAINT)
    canvas.on_click("choose", seat)
    state = faint("adviser" if adviser else "score" if agent.playing else "finished")
    state = Word("muted", "bad") if seat in frame.branch.controls.muted else state
    canvas.caption([state] if adviser else [state, f" {number(agent.score)}"])

    listening = {} if adviser else _listening(agent)
    situational = len(listening) > 1
    arms = [arm for arm in frame.seats if arm != seat or not situational]
    table = inside.part(0, situational)
    table.write_lines(0, 1, ([faint("me") if arm == seat else who(arm)] for arm in arms))
    *columns, last = table.part(2, 0).columns(3)
    for column, (name, chances) in zip(columns, listening.items(), strict=False):
        heading = name.split()[-1]
        x = column.left - table.left + min(column.width - len(heading), situational)
        table.put(x, 0, heading, FAINT)  # a long one begins above the teammates' numbers
        _draw_chances(column, chances, arms, seat, frame)
    if situational:
        inside.put(1, 0, f"{' trust ':─^{last.left - inside.left - 1}}", FAINT)
    else:
        main = agent.outgoing if adviser else agent.incoming
        x, beliefs = 3 + columns[0].width, intervals(main.estimate, main.spread, columns[1].width)
        table.put(x - 1, 0, "belief", FAINT)
        for arm in arms:
            table.put(x, 1 + arm, beliefs[arm], FAINT if arm == seat else colour(arm))
    last = last.part(1, 0)
    last.put(1, 0, "command" if last.width > len("command") else "tell", FAINT)
    others = [None if arm == seat else arm for arm in arms]
    _draw_chances(last, agent.outgoing.chance, others, seat, frame, figures=last.width > FIGURE)


def _draw_chances(
    column: Canvas,
    chances: Numbers,
    arms: Sequence[int | None],
    seat: int,
    frame: Frame,
    figures: bool = True,
) -> None:
    for y, arm in enumerate(arms, 1):
        if arm is not None:
            figure = f"{chances[arm]:{FIGURE}.0%}" if figures else " "
            x = column.put(0, y, figure, FAINT if chances[arm] < 0.5 else "")
            if chances[arm] and column.width - x > 1:
                style = FAINT if arm == seat else colour(arm)
                column.put(x, y, bar(chances[arm], column.width - x, frame.ascii), style)


def _draw_rows(canvas: Canvas, seats: range, frame: Frame) -> None:
    """Each agent's favourite arms, since there is no room for all of them."""
    names = min(max(len(frame.name(seat)) for seat in frame.seats), canvas.width // 4)
    headings = [*_listening(frame.step.agents[frame.players[0]]), "command"]
    canvas.put(0, 0, "─" * canvas.width, FAINT)
    columns = canvas.part(names + 11, 0).columns(len(headings))
    for column, heading in zip(columns, headings, strict=True):
        fitting = heading if len(heading) < column.width else _SHORT.get(heading, heading)
        column.put(0, 0, fitting, FAINT)
    for y, seat in enumerate(seats, 1):
        agent, row = frame.step.agents[seat], canvas.part(0, y, height=1)
        row.on_click("choose", seat)
        row.put(0, 0, "▸" * (seat == frame.seat), "bold")
        row.put(1, 0, f"{seat + 1:2}", chip(seat))
        name = "muted" if seat in frame.branch.controls.muted else frame.name(seat)
        row.part(4, 0, names).write(0, 0, [Word(name, seat=seat) if agent.playing else faint(name)])
        if not frame.stage.seats[seat].adviser:
            row.part(0, 0, names + 10).write_right(0, [number(agent.score)])
            for column, chances in zip(columns, _listening(agent).values(), strict=False):
                _draw_favourites(column.part(0, y), chances, seat, frame)
        told = tuple(chance * (arm != seat) for arm, chance in enumerate(agent.outgoing.chance))
        _draw_favourites(columns[-1].part(0, y), told, seat, frame)


def _draw_favourites(canvas: Canvas, chances: Numbers, seat: int, frame: Frame) -> None:
    count = min(max(canvas.width // ENTRY, 1), max(canvas.width // 10, 2), len(frame.seats))
    width = canvas.width // count
    longest = width - 2 - (width > ENTRY + 2)  # with a gap before the next, if one can be spared
    best = sorted(frame.seats, key=lambda arm: -chances[arm])[:count]
    for n, arm in enumerate(arm for arm in best if chances[arm] > 0.15):
        canvas.part(n * width, 0, 2).write_right(0, [faint("me") if arm == seat else who(arm)])
        style = FAINT if arm == seat else colour(arm)
        canvas.put(n * width + 2, 0, thin_bar(chances[arm], longest, frame.ascii), style)


def draw_agent(canvas: Canvas, frame: Frame) -> None:
    agent = frame.step.agents[frame.seat]
    title = [*frame.title(frame.seat), faint(f"  score {number(agent.score)}")]
    inside = canvas.box(title, [faint("tab next agent · esc back")], colour(frame.seat))
    rows = min(len(frame.seats), max(inside.height - 9, 2))
    hidden = len(frame.seats) - rows
    first = canvas.scroll(frame.ui.scroll, hidden)
    if hidden:
        canvas.caption([faint(f"arms {first + 1} to {first + rows} · ↑↓ scroll")])
    arms = frame.seats[first : first + rows]
    left, right = (half.part(1, 0, half.width - 2) for half in inside.columns(2))
    _draw_bandit(left, frame, "incoming", "whom to obey", arms)
    _draw_bandit(right, frame, "outgoing", "whom to command", arms)


def _draw_bandit(canvas: Canvas, frame: Frame, name: str, meaning: str, arms: range) -> None:
    bandit: Bandit = getattr(frame.step.agents[frame.seat], name)
    canvas.write(0, 0, [strong(f"{name.title()}: {meaning}")])
    canvas.write(0, 1, [faint(" arm chance estimate      ±")])
    whiskers = intervals(bandit.estimate, bandit.spread, max(canvas.width - FIGURES - 1, 1))
    for y, arm in enumerate(arms, 2):
        figures: Phrase = [
            Word(f"{'self' if arm == frame.seat else arm + 1:>4}", seat=arm),
            f"{bandit.chance[arm]:7.0%}{number(bandit.estimate[arm]):>9}",
            faint(f"{number(bandit.spread[arm]):>7}"),
        ]
        canvas.write(0, y, figures)
        canvas.put(FIGURES + 1, y, whiskers[arm], colour(arm))

    below = canvas.part(0, len(arms) + 3)
    below.write(0, 0, [faint(f"estimates over steps 0 to {frame.span}")])
    estimates = seat_curves(frame, frame.seats, attrgetter(name))
    draw_curves(below.part(0, 1), frame, estimates, frame.span)


def draw_trust(canvas: Canvas, frame: Frame) -> None:
    posterior = any(agent.incoming.parts or agent.trust_here for agent in frame.step.agents)
    meaning = "its advice is better" if posterior else "a teammate would obey it"
    inside = canvas.box([strong("Trust")], [faint(f"the chance that {meaning}")])
    speakers = [seat for seat in frame.seats if frame.players != [seat]]
    curves = seat_curves(frame, speakers, lambda sample: sample.trusted)
    draw_curves(inside, frame, curves, frame.span, shares=True)
    canvas.caption([faint(f"steps 0 to {frame.span}")])


def draw_curves(
    canvas: Canvas, frame: Frame, lines: list[Curve], steps: int, shares: bool = False
) -> None:
    values = [y for line in lines for _, y in line.points]
    scale = round_extent(values) if any(values) and not shares else (0, 1)
    ticks = [f"{f'{end:.0%}' if shares else number(end):>5}" for end in reversed(scale)]
    curves(canvas, lines, (0, steps), scale, ticks, frame.ascii)


def seat_curves(
    frame: Frame, seats: Iterable[int], values: Callable[[Sample], tuple[float, ...]]
) -> list[Curve]:
    """For all if they are few, and else for the highest, the lowest and the chosen."""
    # The highest comes first, so that its label isn't pushed below a lower curve's.
    order = sorted(seats, key=values(frame.samples[-1]).__getitem__, reverse=True)
    if len(order) > MOST_CURVES:
        order = [seat for seat in order if seat in (*order[:3], order[-1], frame.seat)]
    return [
        Curve([(s.step, values(s)[seat]) for s in frame.samples], colour(seat), tip=str(seat + 1))
        for seat in order
    ]
