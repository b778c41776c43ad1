"""Conditions that stop a run, written as a person would say them."""

import re
from collections.abc import Callable
from typing import NamedTuple

from match_tui.core.errors import UserError
from match_tui.events import command_advantages, finishers
from match_tui.records import Step

FORMS = "'2 follows 1', 'any ignores 4', 'hierarchy', 'advantage > 1', '3 finishes'"

_WHO = r"(\d{1,9}|any)?"
_NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_REPLY = re.compile(rf"{_WHO} ?(follow|obey|ignore)s? ?{_WHO}")
_FINISH = re.compile(rf"{_WHO} ?(?:finish|finishes|exits?)")
_ADVANTAGE = re.compile(rf"{_WHO} ?advantage ?([<>]) ?{_NUMBER}")
_HIERARCHY = re.compile("hierarchy(?: changes)?")


class Breakpoint(NamedTuple):
    """`seats(before, step)` lists the agents for which the condition holds in `step`."""

    text: str
    seats: Callable[[Step, Step], list[int]]


def parse_breakpoint(text: str, seats: int = 10**9) -> Breakpoint:
    words = " ".join(text.lower().replace("−", "-").split())

    def team(who: str | None) -> tuple[str, range]:
        if who in (None, "any"):
            return "any", range(seats)
        if not 1 <= (seat := int(str(who))) <= seats:
            raise UserError(f"bad breakpoint {text!r}: the seats are 1 to {seats}")
        return str(seat), range(seat - 1, seat)

    if match := _REPLY.fullmatch(words):
        (listener, listeners), (speaker, speakers) = team(match[1]), team(match[3])
        if listener == speaker != "any":
            raise UserError(f"bad breakpoint {text!r}: an agent doesn't command itself")
        verb, fate = ("ignores", "ignored") if match[2] == "ignore" else ("follows", "followed")
        return Breakpoint(
            f"{listener} {verb} {speaker}",
            lambda _, step: [
                command.listener
                for command in step.commands
                if command.fate == fate
                and command.listener in listeners
                and command.speaker in speakers
            ],
        )
    if match := _FINISH.fullmatch(words):
        who, agents = team(match[1])
        return Breakpoint(
            f"{who} finishes",
            lambda before, step: [seat for seat in finishers(before, step) if seat in agents],
        )
    if match := _ADVANTAGE.fullmatch(words):
        who, agents = team(match[1])
        sign, limit = 1 if match[2] == ">" else -1, float(match[3])
        return Breakpoint(
            f"{who} advantage {match[2]} {limit:g}".removeprefix("any "),
            lambda _, step: [
                seat
                for seat, value in command_advantages(step).items()
                if seat in agents and sign * value > sign * limit
            ],
        )
    if _HIERARCHY.fullmatch(words):
        return Breakpoint(
            "hierarchy changes",
            lambda before, step: [] if before.hierarchy == step.hierarchy else [*step.hierarchy[0]],
        )
    raise UserError(f"bad breakpoint {text!r}: write one like {FORMS}")
