"""What each dialog offers. Taking a choice is a job for the session."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from match_tui.core.override import Override
from match_tui.play import seat as human
from match_tui.play import whatif
from match_tui.play.game import Refused
from match_tui.play.line import Line
from match_tui.play.log import describe
from match_tui.play.moves import action_form, arrow_moves, parse_action, spoken
from match_tui.play.session import Session, refusing
from match_tui.play.words import joined, plain
from match_tui.ui.view import Looking

MOST_MARKS = 100  # on either side of the cursor


@dataclass(frozen=True)
class Choice:
    text: str
    take: Callable[[], object]


@dataclass(frozen=True)
class Menu:
    title: str
    choices: Sequence[Choice]
    hint: str = "type to narrow the list"
    typed: Callable[[str], object] | None = None  # takes text that is no choice
    literal: Callable[[str], object] = bool  # whether text is for `typed`, though choices match it
    start: int = 0  # the choice that is highlighted at first

    def matching(self, text: str) -> list[Choice]:
        """The choices that hold every word, with an exact one first."""
        words = text.lower().split()
        found = [c for c in self.choices if all(word in c.text.lower() for word in words)]
        return sorted(found, key=lambda choice: choice.text.lower().split() != words)


def jump(session: Session, looking: Looking) -> Menu:
    def go(text: str) -> None:
        if not (match := _PLACE.fullmatch(text.strip())):
            raise Refused(f"{text!r} is no step; type 40, or 2:40 for step 40 of episode 2")
        session.go_to(int(match[2]), int(match[1]) - 1 if match[1] else None)

    line, choices = session.line, []
    earlier, later = (list(islice(_marks(session, way), MOST_MARKS)) for way in (-1, 1))
    for index in [*reversed(earlier), *later]:
        step = line.trace[index]
        place = f"{step.episode + 1}:" * (step.episode != session.step.episode) + str(step.step)
        news = plain(joined(describe(session.stage, line.before(index), step), " · "))
        choices.append(Choice(f"{place:>5}  {news}", partial(session.look, index)))
    hint = "a step (40, or 2:40 in episode 2), or words of a mark"
    nearest = min(len(earlier), len(choices) - 1)
    return Menu("Jump", choices, hint, go, lambda text: _PLACE.fullmatch(text.strip()), nearest)


_PLACE = re.compile(r"(?:(\d{1,9}) ?: ?)?(\d{1,9})")


def _marks(session: Session, direction: int) -> Iterator[int]:
    index: int | None = session.index - (direction > 0)
    while index is not None and (index := session.line.marks.next(index, direction)) is not None:
        yield index


def breakpoints(session: Session, looking: Looking) -> Menu:
    me, current = session.seat + 1, [point.text for point in session.breakpoints]
    others = [seat + 1 for seat in range(len(session.stage.seats)) if seat != session.seat]
    ideas = [
        "hierarchy changes",
        "any finishes",
        f"{me} finishes",
        *(f"{me} {verb} {other}" for verb in ("follows", "ignores") for other in others),
    ]
    toggle = session.toggle_breakpoint
    choices = [Choice(f"remove: {text}", partial(toggle, text)) for text in current]
    choices += [Choice(text, partial(toggle, text)) for text in ideas if text not in current]
    hint = "2 follows 1, any ignores 4, advantage < -1, 3 finishes"
    return Menu("Breakpoints", choices, hint, toggle, lambda text: re.search(r"\d", text))


def method(session: Session, looking: Looking) -> Menu:
    return _methods(session, "Change the method to", whatif.change_method)


def compare(session: Session, looking: Looking) -> Menu:
    return _methods(session, "Compare with", whatif.compare)


def _methods(session: Session, title: str, take: Callable[[Session, str], object]) -> Menu:
    with refusing():
        names = session.game.methods()
    names.sort(key=lambda name: name == session.step.method)
    choices = [Choice(name, partial(take, session, name)) for name in names]
    hint = "a method, or one for each seat: thompson/none/ucb"
    return Menu(title, choices, hint, partial(take, session), lambda text: "/" in text)


def moves(session: Session, looking: Looking) -> Menu:
    """Everything that the human can do, or can tell the chosen teammate to do."""
    if session.human is None:
        raise Refused(f"you hold no seat; t takes seat {session.seat + 1}")
    me, prompt = session.human, session.prompt
    choices = []
    if looking.commanding or not session.step.agents[me].playing:
        seat = human.addressee(prompt, session.seat) if prompt else None
        if seat is None:
            raise Refused("you can't command anyone in this step")
        title, act = f"Tell {seat + 1} to", partial(human.command, session, seat)
    else:
        seat, title, act = me, "Your move", partial(human.move, session)
        for command in prompt.inbox if prompt else ():
            text = f"obey {command.speaker + 1}: {spoken(session.stage.seats[me], command.action)}"
            choices.append(Choice(text, partial(human.obey, session, command.speaker)))
    place = session.stage.seats[seat]
    for move in place.moves or arrow_moves(place).values():
        if seat != me or prompt is None or not place.moves or move.action in prompt.legal:
            choices.append(Choice(spoken(place, move.action), partial(act, move.action)))
    if seat == me and prompt:
        text = f"as your policy would: {spoken(place, prompt.suggestion)}"
        choices.append(Choice(text, partial(human.trust_policy, session)))
    if place.bounds is None:
        return Menu(title, choices)

    def typed(text: str) -> None:
        with refusing():
            action = parse_action(place, text)
        act(action)

    return Menu(title, choices, f"type {action_form(place)}", typed, partial(re.match, r"[-+(.\d]"))


def what_if(session: Session, looking: Looking) -> Menu:
    seat, step = session.seat, session.step
    me, place, agent = seat + 1, session.stage.seats[seat], step.agents[seat]

    def overrule(name: str, choice: Override, detail: str = "") -> Choice:
        take = partial(whatif.overrule, session, seat, choice, f"{me} {name}")
        return Choice(f"{me} {name}{detail} instead, in this step", take)

    choices = [
        overrule(
            f"follows {c.speaker + 1}", Override(follow=c.speaker), f" ({spoken(place, c.action)})"
        )
        for c in step.commands
        if c.listener == seat and c.fate == "ignored"
    ]
    if agent.followed not in (None, seat):
        choices.append(
            overrule(
                "follows nobody", Override(agent.own if seat in step.turn.humans else None, seat)
            )
        )
    if not step.done:
        muted = seat in whatif.controls_at(session).muted
        mute = f"{'unmute' if muted else 'mute'} {me} from here"
        choices += [
            Choice(mute, partial(whatif.toggle_mute, session, seat, branch=True)),
            Choice(
                f"take seat {me} from here", partial(whatif.take_seat, session, seat, branch=True)
            ),
        ]
        with refusing():
            names = [name for name in session.game.methods() if name != step.method]
        change = partial(whatif.change_method, session, branch=True)
        choices += [Choice(f"method {name} from here", partial(change, name)) for name in names]
        choices.append(Choice("no change: repeat the original", partial(whatif.repeat, session)))
    choices += [
        overrule(f"does {spoken(place, move.action)}", Override(move.action, seat))
        for move in place.moves
        if agent.followed is not None and move.action != agent.action
    ]
    others = (line for line in session.lines if line is not session.line)
    here = partial(_take_at, session, session.line, session.index)
    choices = [Choice(choice.text, partial(here, choice.take)) for choice in choices]
    choices += [Choice(f"back to: {line.name}", partial(session.switch, line)) for line in others]
    return Menu(f"What if, for agent {me} at step {step.step}", choices)


def _take_at(session: Session, line: Line, index: int, take: Callable[[], object]) -> None:
    """A slow step may end while the dialog is open, but the choice is about the one it names."""
    session.line = line
    session.look(index)
    take()
