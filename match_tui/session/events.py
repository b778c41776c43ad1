"""What happened in a step, read from its record and the one before."""

from match_tui.records import AgentStep, Step


def advantage(agent: AgentStep) -> float | None:
    """How much better the agent's step went than it expected, if it judged the step."""
    value = agent.terms.get("advantage")
    if isinstance(value, tuple):
        return dict(enumerate(value)).get(-1 if agent.followed is None else agent.followed)
    return value


def command_advantages(step: Step) -> dict[int, float]:
    """The advantage of each listener that followed a teammate."""
    values = {
        command.listener: advantage(step.agents[command.listener])
        for command in step.commands
        if command.fate == "followed"
    }
    return {seat: value for seat, value in values.items() if value is not None}


def finishers(before: Step, step: Step) -> list[int]:
    pairs = enumerate(zip(before.agents, step.agents, strict=True))
    return [seat for seat, (then, now) in pairs if then.playing and not now.playing]


def hierarchy_changed(before: Step, step: Step) -> bool:
    return before.hierarchy != step.hierarchy
