"""The log: what happened in each step, in plain words."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby

from msgspec.structs import replace

from match_tui.events import advantage, finishers
from match_tui.moves import spoken, worded
from match_tui.records import Command, Stage, Step
from match_tui.ui.canvas import Canvas, pack, wrap_all
from match_tui.ui.frame import RECENT, Frame
from match_tui.ui.panels.world import EVENTS
from match_tui.ui.words import Phrase, Word, faint, joined, ranking, signed, strong, who

BETWEEN = faint(" · ")
NARROW = 40  # columns, under which even a summary needs more than one line
_FATES = ("illegal", "followed", "ignored", "pending")  # the most notable first


def draw_log(canvas: Canvas, frame: Frame, whole: bool = False) -> None:
    """The latest step is at the bottom, in detail. Earlier ones are summarised, unless `whole`."""
    if not canvas.height:
        return
    margin = 2 * max(len(str(frame.step.step)), 2) + 4
    room, skipped = canvas.width - margin, max(frame.ui.scroll, 0) if whole else 0
    rows: list[tuple[Word, Phrase]] = []
    for steps, news, detailed in _entries(frame, whole):
        lines = [joined(news, BETWEEN)]
        if detailed or room < NARROW:
            lines = pack(wrap_all(news, room), room, BETWEEN)
        if not whole and len(lines) > (left := canvas.height - len(rows)):
            lines = [*lines[: left - 1], [*lines[left - 1], faint("…")]]
        rows[:0] = zip([steps, *[Word("")] * (len(lines) - 1)], lines, strict=True)
        if len(rows) >= canvas.height + skipped:
            break
    if whole:
        skipped = canvas.scroll(skipped, len(rows) - canvas.height)
    for y, (steps, line) in enumerate(rows[: len(rows) - skipped][-canvas.height :]):
        canvas.write(0, y, [" " * (margin - 3 - len(steps.text)), steps, faint(" │"), " ", *line])


def draw_log_page(canvas: Canvas, frame: Frame) -> None:
    draw_log(canvas.box([strong("Log")], [faint("↑↓ scroll · esc back")]), frame, whole=True)


def _entries(frame: Frame, whole: bool) -> Iterator[tuple[Word, list[Phrase], bool]]:
    """From the latest step back. Steps in a row that would read the same share one entry."""

    steps, stage = frame.steps, replace(frame.stage, seats=())  # seats are slow to hash

    def news(index: int) -> tuple[list[Phrase], bool]:
        if detailed := whole or index == frame.index:
            phrases = [*describe(frame.stage, steps.before(index), steps[index])]
        else:
            phrases = _summary(stage, steps.read, index)
        if index == 0 and frame.snapshot.practice and (detailed or not frame.seated):
            return [*phrases, [frame.snapshot.practice]], True
        return phrases, detailed

    oldest = 0 if whole else max(frame.index - RECENT, 0)
    for (phrases, detailed), run in groupby(range(frame.index, oldest - 1, -1), news):
        indices = [*run]
        first, last = steps[indices[-1]].step, steps[indices[0]].step
        style = strong if indices[0] == frame.index else faint
        yield style(f"{first}-{last}" if first < last else str(last)), phrases, detailed


def describe(stage: Stage, before: Step, step: Step) -> Iterator[Phrase]:
    """A step's events, and then what came of each command."""
    yield from _events(stage, before, step)
    stage = worded(stage, before.scene)
    commands = sorted(step.commands, key=lambda c: (_FATES.index(c.fate), c.listener))
    for (fate, _), alike in groupby(commands, lambda c: (c.fate, c.listener)):
        if fate == "ignored":
            yield _ignoring(stage, [*alike])
        else:
            yield from (reply(stage, step, command) for command in alike)
    if not (step.commands or step.opening):
        yield [faint("no commands")]


@lru_cache(maxsize=2 * RECENT)
def _summary(stage: Stage, read: Callable[[int], Step], index: int) -> list[Phrase]:
    """A step's events, and who followed whom."""
    step = read(index)
    news = [*_events(stage, read(index - 1) if step.step else step, step)]
    followed = sorted((c.speaker, c.listener) for c in step.commands if c.fate == "followed")
    for speaker, pairs in groupby(followed, lambda pair: pair[0]):
        listeners = joined(([who(listener)] for _, listener in pairs), faint(", "))
        news.append([*listeners, faint(" followed "), who(speaker)])
    return news or [[faint("no command followed")]]


def reply(stage: Stage, step: Step, command: Command) -> Phrase:
    """What came of one command."""
    speaker, listener = who(command.speaker), who(command.listener)
    action = spoken(stage, command.listener, command.action)
    match command.fate:
        case "followed":
            value = advantage(step.agents[command.listener])
            result: Phrase = [] if value is None else [faint(" advantage "), signed(value)]
            return [listener, " followed ", speaker, f" {_bracketed(action)}", *result]
        case "ignored":
            return _ignoring(stage, [command])
        case "illegal":
            reason = Word(f"its action mask forbids {action} here", "bad")
            return [listener, " couldn't follow ", speaker, ": ", reason]
    return [speaker, faint(f" sent {action} to "), listener]


def _events(stage: Stage, before: Step, step: Step) -> Iterator[Phrase]:
    if step.opening is not None:
        kept = step.opening.beliefs is not None or (step.opening.rerun_shots and step.episode > 0)
        bandits = ", with the bandits kept" if kept else ", with new bandits"
        yield [strong(f"Episode {step.episode + 1} begins"), bandits if step.method else ""]
        for note in stage.notes:
            yield [note]
        return
    if step.turn.method is not None:
        yield [strong(f"method changed to {step.method}")]
    for seat in finishers(before, step):
        yield [who(seat), strong(" finished")]
    if type(before.scene) is type(step.scene) and (events := EVENTS.get(type(step.scene))):
        yield from events(stage, before, step)
    if before.hierarchy != step.hierarchy:
        yield [strong("hierarchy now "), *ranking(step.hierarchy)]


def _ignoring(stage: Stage, commands: list[Command]) -> Phrase:
    """One listener, and all whom it ignored."""
    listener = commands[0].listener
    speakers: list[Phrase] = [
        [who(c.speaker), faint(f" {_bracketed(spoken(stage, listener, c.action))}")]
        for c in commands
    ]
    return [who(listener), faint(" ignored "), *joined(speakers, faint(", "))]


def _bracketed(action: str) -> str:
    return action if action.startswith("(") else f"({action})"
