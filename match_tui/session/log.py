"""A step in plain words."""

from match_tui.records import Command, Stage, Step
from match_tui.session.events import advantage, finishers, hierarchy_changed
from match_tui.session.moves import label
from match_tui.session.words import Phrase, Word, faint, ranking, signed, strong, who

_ORDER = ("illegal", "followed", "ignored", "pending")


def describe(stage: Stage, before: Step, step: Step) -> list[Phrase]:
    """What happened, the most notable first."""
    if step.opening is not None:
        kept = step.opening.beliefs is not None or (step.opening.rerun_shots and step.episode > 0)
        bandits = "the bandits kept" if kept else "new bandits"
        return [[f"Episode {step.episode + 1} begins, with {bandits}"]]
    news: list[Phrase] = []
    if step.turn.method is not None:
        news.append([strong(f"method changed to {step.method}")])
    news += [[who(seat), strong(" finished")] for seat in finishers(before, step)]
    if hierarchy_changed(before, step):
        news.append([strong("hierarchy now "), *ranking(step.hierarchy)])
    commands = sorted(step.commands, key=lambda command: _ORDER.index(command.fate))
    news += [reply(stage, step, command) for command in commands]
    return news or [[faint("no commands")]]


def reply(stage: Stage, step: Step, command: Command) -> Phrase:
    """What came of one command."""
    speaker, listener = who(command.speaker), who(command.listener)
    action = label(stage.seats[command.listener], command.action)
    match command.fate:
        case "followed":
            value = advantage(step.agents[command.listener])
            result: Phrase = [] if value is None else [faint(" advantage "), signed(value)]
            return [listener, " followed ", speaker, f" {_aside(action)}", *result]
        case "ignored":
            return [listener, faint(" ignored "), speaker, faint(f" {_aside(action)}")]
        case "illegal":
            reason = Word(f"{action} is illegal for it here", "bad")
            return [listener, " couldn't follow ", speaker, ": ", reason]
    return [speaker, faint(f" sent {action} to "), listener]


def _aside(action: str) -> str:
    return action if action.startswith("(") else f"({action})"
