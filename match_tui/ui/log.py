"""The log: what happened in each step, in plain words."""

from collections.abc import Iterator
from itertools import groupby, islice

from match_tui.events import advantage, finishers, hierarchy_changed
from match_tui.moves import spoken, worded
from match_tui.records import Command, Stage, Step
from match_tui.scenes import Cooking
from match_tui.ui.canvas import Canvas, pack, wrap_all
from match_tui.ui.frame import Frame
from match_tui.ui.words import Phrase, Word, faint, joined, ranking, signed, strong, who

BETWEEN = faint(" · ")
SHORTEST = 12  # of an item and the gap after it
_ORDER = ("illegal", "followed", "ignored", "pending")


def draw_log(canvas: Canvas, frame: Frame, whole: bool = False) -> None:
    """Earlier steps get one line each, unless they are wanted `whole`."""
    margin = max(len(str(frame.step.step)), 3) + 3
    room, skipped = canvas.width - margin, max(frame.ui.scroll, 0) if whole else 0
    rows: list[tuple[str, Phrase]] = []
    for index in range(frame.index, -1, -1):
        if len(rows) >= canvas.height + skipped:
            break
        step, brief = frame.steps[index], not whole and index < frame.index
        news = [*describe(frame.stage, frame.steps.before(index), step, brief)]
        if index == 0 and frame.snapshot.practice:
            news.append([frame.snapshot.practice])
        if brief:
            lines = [joined(islice(news, room // SHORTEST + 1), BETWEEN)]
        else:
            lines = pack(wrap_all(news, room), room, BETWEEN)[: None if whole else canvas.height]
        rows[:0] = [("" if n else str(step.step), line) for n, line in enumerate(lines)]
    if whole:
        skipped = canvas.scroll(skipped, len(rows) - canvas.height)
    for y, (number, line) in enumerate(rows[: len(rows) - skipped][-canvas.height :]):
        now = number == str(frame.step.step)
        gutter: Phrase = [strong(number) if now else faint(number), faint(" │")]
        canvas.part(0, y, margin - 1).write_right(0, gutter)
        canvas.write(margin, y, line)


def draw_log_page(canvas: Canvas, frame: Frame) -> None:
    draw_log(canvas.box([strong("Log")], [faint("↑↓ scroll · esc back")]), frame, whole=True)


def describe(stage: Stage, before: Step, step: Step, brief: bool = False) -> Iterator[Phrase]:
    """What happened, the most notable first."""
    if step.opening is not None:
        kept = step.opening.beliefs is not None or (step.opening.rerun_shots and step.episode > 0)
        bandits = ", with the bandits kept" if kept else ", with new bandits"
        yield [f"Episode {step.episode + 1} begins{bandits if step.method else ''}"]
        for note in stage.notes:
            yield [note]
        return
    if step.turn.method is not None:
        yield [strong(f"method changed to {step.method}")]
    for seat in finishers(before, step):
        yield [who(seat), strong(" finished")]
    if hierarchy_changed(before, step):
        yield [strong("hierarchy now "), *ranking(step.hierarchy)]
    stage = worded(stage, before.scene)
    if _collided(stage, before, step):
        yield [who(0), " and ", who(1), Word(" collide", "bad")]
    commands = sorted(step.commands, key=lambda c: (_ORDER.index(c.fate), c.listener))
    for (fate, _), alike in groupby(commands, lambda c: (c.fate, c.listener)):
        if fate == "ignored":
            yield _ignoring(stage, [*alike], brief)
        else:
            yield from (reply(stage, step, command, brief) for command in alike)
    if not step.commands:
        yield [faint("no commands")]


def reply(stage: Stage, step: Step, command: Command, brief: bool = False) -> Phrase:
    """What came of one command."""
    speaker, listener = who(command.speaker), who(command.listener)
    action = spoken(stage, command.listener, command.action)
    match command.fate:
        case "followed":
            value = advantage(step.agents[command.listener])
            result: Phrase = []
            if value is not None and (value or not brief):
                result = [faint(" " if brief else " advantage "), signed(value)]
            return [listener, " followed ", speaker, f" {_bracketed(action)}", *result]
        case "ignored":
            return _ignoring(stage, [command], brief)
        case "illegal":
            reason = Word(f"its action mask forbids {action} here", "bad")
            return [listener, " couldn't follow ", speaker, ": ", reason]
    return [speaker, faint(f" sent {action} to "), listener]


def _collided(stage: Stage, before: Step, step: Step) -> bool:
    """Whether a cook who went for a cell of the floor is where it was."""
    if not (isinstance(before.scene, Cooking) and isinstance(step.scene, Cooking)):
        return False
    cooks = enumerate(zip(before.scene.cooks, step.scene.cooks, step.agents, strict=False))
    return any(
        then.place == now.place and spoken(stage, seat, agent.action).startswith("go ")
        for seat, (then, now, agent) in cooks
    )


def _ignoring(stage: Stage, commands: list[Command], brief: bool) -> Phrase:
    """One listener, and all whom it ignored."""
    listener = commands[0].listener
    speakers: list[Phrase] = []
    for command in commands:
        action = _bracketed(spoken(stage, listener, command.action))
        speakers.append([who(command.speaker), faint("" if brief else f" {action}")])
    return [who(listener), faint(" ignored "), *joined(speakers, faint(", "))]


def _bracketed(action: str) -> str:
    return action if action.startswith("(") else f"({action})"
