"""What happened in a step, read from its record and the one before."""

from collections.abc import Iterable

from msgspec import Struct

from match_tui.records import AgentStep, Hierarchy, Numbers, Step


class AgentOutline(Struct):
    playing: bool
    followed: int | None = None
    terms: dict[str, float | Numbers] = {}


class CommandOutline(Struct):
    listener: int
    fate: str


class Outline(Struct):
    """The parts of a step that events depend on, which a trace reads quickly and doesn't check."""

    step: int
    agents: tuple[AgentOutline, ...]
    hierarchy: Hierarchy
    commands: tuple[CommandOutline, ...] = ()


def advantage(agent: AgentStep | AgentOutline) -> float | None:
    """How much better the agent's step went than it expected, if it judged the step."""
    value = agent.terms.get("advantage")
    if isinstance(value, tuple):
        return None if agent.followed is None else value[agent.followed]
    return value


def command_advantages(step: Step | Outline) -> dict[int, float]:
    """The advantage of each listener that followed a teammate."""
    values = {
        command.listener: advantage(step.agents[command.listener])
        for command in step.commands
        if command.fate == "followed"
    }
    return {seat: value for seat, value in values.items() if value is not None}


def credits(steps: Iterable[Step], listener: int, speaker: int) -> tuple[int, int]:
    """How often a speaker's advice turned out well for a listener, and how often badly."""
    given = (step.agents[listener].incoming.rewards for step in steps)
    values = [rewards[speaker] or 0.0 for rewards in given if rewards]
    return sum(value > 0 for value in values), sum(value < 0 for value in values)


def finishers(before: Step | Outline, step: Step | Outline) -> list[int]:
    seats = range(len(step.agents))
    return [n for n in seats if before.agents[n].playing and not step.agents[n].playing]
