"""The end of a human's episode: their score, who was who, and what came of the commands."""

from collections.abc import Callable, Iterator, Sequence

from match_tui.play.snapshot import Advice, Debrief, Teammate
from match_tui.ui.canvas import Canvas, table, wrap_all
from match_tui.ui.frame import Frame
from match_tui.ui.words import Phrase, Word, faint, hints, number, strong

WIDEST, NAME = 100, 20
ALONE = "“Alone” is its mean score with no commands."


def draw_debrief(canvas: Canvas, frame: Frame) -> None:
    debrief = frame.snapshot.debrief
    assert debrief is not None
    title: Phrase = [strong("Debrief"), faint(f" {debrief.method}, seed {debrief.seed}")]
    inside = canvas.box(title, hints("d", "debugger", "n", "next episode"), style="")
    inside = inside.centre(min(inside.width - 2, WIDEST), inside.height)
    parts = (part(frame, debrief) for part in (_scores, _advice, _commands))
    lines = wrap_all((phrase for part in parts for phrase in ([], *part)), inside.width)[1:]
    canvas.write_scrolled(inside, lines, frame.ui.scroll)


def _scores(frame: Frame, debrief: Debrief) -> Iterator[Phrase]:
    players = {
        "you": debrief.played,
        f"your seat's policy ({_short(debrief.name)}) in your place": debrief.by_bandit,
        "the oracle, in every seat": debrief.by_oracle,
    }
    columns = {"your seat": "seat", "team": "team"}
    if frame.human not in frame.players:
        del columns["your seat"]
    rows: list[Sequence[Phrase]] = []
    for who, scores in players.items():
        if scores or not debrief.settled:
            figures = (_figure(getattr(scores, name, None), debrief) for name in columns.values())
            rows.append([[strong(who) if who == "you" else who], *figures])
    yield from table(["Scores on this seed", *columns], rows)
    if moves := debrief.moves_by_policy:
        yield [faint(f"Your seat's policy made {moves} of your {debrief.moves} moves.")]


def _advice(frame: Frame, debrief: Debrief) -> Iterator[Phrase]:
    columns: dict[str, Callable[[Teammate], Phrase]] = {}
    notes, alone = [], frame.snapshot.alone.scores
    if any(each.to_human.sent for each in debrief.teammates):
        columns["you obeyed"] = lambda each: _share(each.to_human.followed, each.to_human)
        if any(each.to_human.best is not None for each in debrief.teammates):
            columns["optimal"] = lambda each: _share(each.to_human.best, each.to_human)
        columns["if always obeyed"] = lambda each: (
            _figure(each.always_obeyed, debrief) if each.to_human.sent else []
        )
        games = f" in {debrief.episodes:,} simulated episodes" if debrief.episodes > 1 else ""
        notes.append(
            f"“If always obeyed” is your seat's mean score{games} when only that teammate "
            "commands it, and it always obeys."
        )
        if alone:
            notes.append(f"With no advice, your seat's policy averages {number(alone[frame.me])}.")
    else:
        notes.append("Nobody advised you.")
    rows = [
        [_who(debrief, each), *(cell(each) for cell in columns.values())]
        for each in debrief.teammates
    ]
    yield from table(["Who was who", *columns], rows)
    yield [faint(" ".join(notes))]


def _commands(frame: Frame, debrief: Debrief) -> Iterator[Phrase]:
    told = [each for each in debrief.teammates if each.from_human.sent]
    alone = frame.snapshot.alone.scores
    if not told:
        yield [faint("You commanded nobody.")]
        return
    exact = told[0].from_human.best is not None
    effect = ("better", "worse") if exact else ("changed",)
    rows: list[Sequence[Phrase]] = [
        [
            _who(debrief, each),
            _share(each.from_human.followed, each.from_human),
            *(_count(getattr(each.from_human, name)) for name in effect),
            _figure(each.score, debrief),
            [number(alone[each.seat]) if alone else "…"],
        ]
        for each in told
    ]
    yield from table(["Your commands", "obeyed", *effect, "its score", "alone"], rows)
    meaning = "“Better” and “worse” compare" if exact else "“Changed” compares"
    yield [faint(f"{meaning} the commands that it obeyed with its own moves. {ALONE}")]


def _who(debrief: Debrief, teammate: Teammate) -> Phrase:
    badge = Word(f" {teammate.number + 1} ", "badge", teammate.number)
    shuffled = any(each.seat != each.number for each in debrief.teammates)
    true_seat = f", in seat {teammate.seat + 1}" if shuffled else ""
    return [badge, Word(f" {_short(teammate.name)}", seat=teammate.number), faint(true_seat)]


def _short(name: str) -> str:
    return name if len(name) <= NAME else f"…{name[1 - NAME :]}"


def _count(count: int) -> Phrase:
    return [str(count)]


def _share(count: int | None, advice: Advice) -> Phrase:
    return [str(count), faint(f" of {advice.sent}")] if advice.sent else [faint("none")]


def _figure(value: float | None, debrief: Debrief) -> Phrase:
    return [faint("" if debrief.settled else "…") if value is None else number(value)]
