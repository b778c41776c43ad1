"""One agent's decisions in one step, in words and numbers."""

from collections.abc import Sequence

from match_tui.events import advantage
from match_tui.moves import quoted, spoken
from match_tui.records import AgentStep, Bandit, Numbers, Stage, Step
from match_tui.ui.log import reply
from match_tui.ui.words import Phrase, Word, faint, joined, number, shortened, signed, strong, who

_HEADINGS = ("action", "prior", "estimate", "score", "credit", "new estimate")
_LONGEST_ACTION = 14
_OPERATORS = {"discounted next value": "+", "expected value": "−"}  # of the one-step advantage


def explain(stage: Stage, before: Step, step: Step, seat: int) -> list[Phrase]:
    """Lines that tell whom `seat` obeyed and whom it commanded, and what it learned."""
    if step.step == 0:
        return [["Nothing has been decided yet. Play a step first."]]
    fresh: list[Phrase] = []
    if step.turn.method is not None:
        fresh = [[f"The method changed here, so the old estimates are {before.method}'s."], []]
    listening = _listening(stage, before.agents[seat], step, seat)
    return [*fresh, *listening, [], *_speaking(stage, before.agents[seat], step, seat)]


def _listening(stage: Stage, earlier: AgentStep, step: Step, seat: int) -> list[Phrase]:
    agent = step.agents[seat]
    if agent.followed is None:
        advises = stage.seats[seat].adviser
        return [[who(seat), " only advises." if advises else " wasn't playing in this step."]]
    heard = [c for c in step.commands if c.listener == seat and c.fate != "pending"]
    offers = {c.speaker: spoken(stage, seat, c.action) for c in heard if c.fate != "illegal"}
    did, own = quoted(spoken(stage, seat, agent.action)), spoken(stage, seat, agent.own)
    if agent.followed != seat:
        instead = f"where it would have done {quoted(own)}."
        alone = "as it would have anyway." if did == quoted(own) else instead
        choice: Phrase = [strong(" followed "), who(agent.followed), f" and did {did}, {alone}"]
    elif offers:
        ignored = joined(([who(speaker)] for speaker in offers), ", ")
        choice = [strong(" ignored "), *ignored, f" and did {did}, its own action."]
    else:
        choice = [strong(" had no command to weigh"), f" and did {did}, its own action."]
    override = step.turn.overrides.get(seat)
    if override is not None and override.follow is not None:
        cause: Phrase = [f"{_chooser(step, seat)} made this choice, so the scores didn't count."]
    else:
        cause = (
            [agent.plan] if agent.plan else _contest(agent.incoming, agent.followed) * bool(offers)
        )
    if agent.plan:
        table = _teammates(earlier, agent, seat, offers)
    else:
        trust = _shifts(earlier.trust, agent.trust)
        trust[seat], arms = "", offers | {seat: own}
        table = _arms(seat, arms, earlier.incoming, agent.incoming, ("obey", "trust"), trust)
    illegal = (reply(stage, step, command) for command in heard if command.fate == "illegal")
    lines = [[who(seat), *choice], cause, *illegal, *table, *_judgement(agent)]
    return [line for line in lines if line]


def _speaking(stage: Stage, earlier: AgentStep, step: Step, seat: int) -> list[Phrase]:
    agent = step.agents[seat]
    mine = [command for command in step.commands if command.speaker == seat]
    sent = [c for c in mine if c.fate == "pending" or not stage.delayed]
    told = {c.listener: spoken(stage, c.listener, c.action) for c in sent}
    if told:
        listeners = joined(([who(listener)] for listener in told), ", ")
        choice = [strong(" commanded "), *listeners, ". "]
    else:
        choice = [strong(" commanded nobody"), ". "]
    override = step.turn.overrides.get(seat)
    if override is not None and override.commands is not None:
        choice.append(f"{_chooser(step, seat)} chose that.")
    elif agent.plan:
        choice += ["Of its teammates, that one has lately been most willing."] * (len(told) == 1)
    elif len(told) <= 1:
        choice += _contest(agent.outgoing, next(iter(told), seat))
    answers = [reply(stage, step, command) for command in mine if command.fate != "pending"]
    chances = _shifts(earlier.outgoing.chance, agent.outgoing.chance)
    lead = "Its last command arrived: " if stage.delayed else "The reply: "
    arms = {seat: "silence"} | told
    table = _arms(seat, arms, earlier.outgoing, agent.outgoing, ("tell", "chance"), chances)
    return [
        [who(seat), *choice],
        *([] if agent.plan else table),
        *([[lead, *joined(answers, "; "), "."]] if answers else []),
    ]


def _chooser(step: Step, seat: int) -> str:
    """A record doesn't say whether a what-if or a user's own loop overruled an agent."""
    return "A person" if seat in step.turn.humans else "A what-if or your own code"


def _contest(bandit: Bandit, winner: int) -> Phrase:
    scores = {arm: score for arm, score in enumerate(bandit.draws) if score is not None}
    if winner not in scores:
        return []
    best = scores.pop(winner)
    if not scores:
        return ["It had no other choice."]
    rival = max(scores, key=scores.__getitem__)
    return [
        *("It took the highest score, which was agent ", who(winner), f"'s {number(best)}. "),
        *("The next was agent ", who(rival), f"'s {number(scores[rival])}."),
    ]


def _teammates(
    earlier: AgentStep, agent: AgentStep, seat: int, offers: dict[int, str]
) -> list[Phrase]:
    """For a method with a posterior: each teammate's command, and what its trust rests on."""
    parts, trust = agent.incoming.parts, _shifts(earlier.trust, agent.trust)
    rows = [
        [
            Word(str(arm + 1), seat=arm),
            Word(shortened(offers.get(arm, ""), _LONGEST_ACTION)),
            *(signed(part[arm]) for part in parts.values()),
            Word(trust[arm]),
            strong(f"{agent.trust_here[arm]:.0%}"),
        ]
        for arm in range(len(trust))
        if arm != seat and (agent.trust[arm] or arm in offers)
    ]
    headings = "from", "command", *(f"gain by {name}" for name in parts), "trust overall", "here"
    legend: Phrase = [faint("Gain is what following adds. Trust is the chance that it is above 0.")]
    return [*_table([[*map(faint, headings)], *rows]), legend] if rows else []


def _judgement(agent: AgentStep) -> list[Phrase]:
    """The advantage, term by term."""
    if not agent.terms:
        return [[f"It earned {number(agent.reward)}. Its method doesn't judge steps."]]
    if isinstance(gaps := agent.terms.get("advantage"), tuple):
        values: list[Phrase] = [
            [who(arm), "'s command ", signed(gap)] for arm, gap in enumerate(gaps) if gap
        ]
        found = joined(values, ", ") or ["no command differs"]
        return [["Against its own action, by its Q critic: ", *found, "."]]
    lines: list[Phrase] = [["How it judged the step:"]]
    width, summed = max(map(len, agent.terms)), False
    for name, term in agent.terms.items():
        operator, summed = _OPERATORS.get(name, "=" if summed else " "), name in _OPERATORS
        lines.append([f"  {operator} ", faint(f"{name:{width}}"), *_term(term)])
    if (value := advantage(agent)) is not None:
        went = "better than" if value > 0 else "worse than" if value < 0 else "just as"
        lines.append([f"So it went {went} expected (", signed(value), ")."])
    return lines


def _term(value: float | tuple[float, ...]) -> Phrase:
    if isinstance(value, tuple):
        parts: list[Phrase] = [[who(arm), f": {part:.4g}"] for arm, part in enumerate(value)]
        return ["  ", *joined(parts, "  ")]
    return [f"{value:>10.4g}"]


def _shifts(old: Numbers, new: Numbers) -> list[str]:
    return [f"{then * 100:.0f}→{now:.0%}" for then, now in zip(old, new, strict=True)]


def _arms(
    seat: int,
    actions: dict[int, str],
    old: Bandit,
    new: Bandit,
    outer: tuple[str, str],
    shifts: list[str],
) -> list[Phrase]:
    """A row for each arm that was drawn or credited, or whose estimate moved.

    `outer` heads the first column and the last, which holds the `shifts`.
    """
    rows: list[list[Word]] = []
    for arm, estimate in enumerate(new.estimate):
        draw, credit, prior = (_at(values, arm) for values in (new.draws, new.rewards, new.prior))
        if draw is None and credit is None and estimate == old.estimate[arm]:
            continue
        rows.append(
            [
                Word("self" if arm == seat else str(arm + 1), seat=arm),
                Word(shortened(actions.get(arm, ""), _LONGEST_ACTION)),
                Word("" if prior is None else f"{prior:.2f}"),
                Word(f"{number(old.estimate[arm])}±{number(old.spread[arm])}"),
                faint("-") if draw is None else strong(number(draw)),
                Word("") if credit is None else signed(credit),
                Word(f"{number(estimate)}±{number(new.spread[arm])}"),
                Word(shifts[arm]),
            ]
        )
    return _table([[*map(faint, (outer[0], *_HEADINGS, outer[1]))], *rows]) if rows else []


def _at(values: Sequence[float | None], arm: int) -> float | None:
    return values[arm] if values else None


def _table(rows: list[list[Word]]) -> list[Phrase]:
    widths = [max(len(word.text) for word in column) for column in zip(*rows, strict=True)]
    gap = 2 if sum(widths) <= 60 else 1  # so that the table fits in 80 columns
    padded = (zip(row, widths, strict=True) for row in rows)
    return [[word._replace(text=word.text.rjust(n + gap)) for word, n in row] for row in padded]
