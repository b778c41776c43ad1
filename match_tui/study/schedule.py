"""What a participant goes through, which follows from the plan and their group's place.

Someone who plays with agents only is a group of one. Places come in blocks, with one place for each
condition. In a within design, a block is a Latin square; in a between design, it has each condition
once. A block's groups meet the same seeds in the same order, so each seed is played once under
every condition, and never twice by one person.
"""

from dataclasses import dataclass
from itertools import count, groupby
from random import Random
from typing import NamedTuple

from match_tui.study.plan import PRACTICE, Plan

SEEDS = 1_000_000


class Page(NamedTuple):
    number: int  # from 0, in the order of reading
    markdown: str


@dataclass(frozen=True)
class Meet:
    """Wait in the lobby for a group and a place."""


class Round(NamedTuple):
    number: int  # from 1; 0 for the practice
    condition: str
    seed: int


class Ask(NamedTuple):
    question: str
    rounds: tuple[Round, ...] = ()  # that it is about

    @property
    def round(self) -> int | None:
        """The number of the round that it follows."""
        return self.rounds[-1].number if self.rounds else None


Task = Page | Meet | Round | Ask


def block_of(plan: Plan, place: int) -> int:
    return place // len(plan.compared)


def order_of(plan: Plan, place: int) -> list[str]:
    """In Williams's (1949) square each condition follows each other one equally often.

    For an odd number that takes two blocks, the second a mirror of the first.
    """
    names, block = plan.compared, block_of(plan, place)
    size = len(names)
    row = _draws(f"{plan.seed} rows {block}", size, size)[place % size]
    if plan.design == "between":
        return [names[row]]
    order = [names[(row + ((n + 1) // 2 if n % 2 else -n // 2)) % size] for n in range(size)]
    return order[::-1] if size % 2 and block % 2 else order


def rounds_of(plan: Plan, place: int) -> list[Round]:
    conditions = [PRACTICE, *(name for name in order_of(plan, place) for _ in range(plan.rounds))]
    seeds = _draws(f"{plan.seed} seeds {block_of(plan, place)}", len(conditions), SEEDS)
    rounds = map(Round, range(len(conditions)), conditions, seeds)
    return [round for round in rounds if round.condition in plan.conditions]


def size_of(plan: Plan, place: int) -> int:
    """The number of people in the group that takes this place."""
    return max(len(plan.conditions[round.condition].humans) for round in rounds_of(plan, place))


def tasks_of(plan: Plan, place: int | None) -> list[Task]:
    """All that lies between the consent and the ending. With no place yet, it ends at the lobby."""

    def questions(after: str, *rounds: Round) -> list[Ask]:
        return [Ask(name, rounds) for name, each in plan.questions.items() if each.after == after]

    def pages(texts: tuple[str, ...]) -> list[Page]:
        return [Page(next(numbers), text) for text in texts]

    numbers = count()
    tasks: list[Task] = [*pages(plan.pages.instructions), *questions("instructions")]
    if place is None:
        return [*tasks, Meet()]
    for condition, same in groupby(rounds_of(plan, place), lambda round: round.condition):
        tasks += pages(plan.conditions[condition].instructions)
        rounds = list(same)
        if condition == PRACTICE:
            tasks += rounds
            continue
        for round in rounds:
            tasks += [round, *questions("round", round)]
        tasks += questions("condition", *rounds)
    return [*tasks, *questions("study")]


def _draws(seed: str, wanted: int, below: int) -> list[int]:
    """Distinct numbers. Python keeps only `random()` the same from release to release."""
    chance, drawn = Random(seed), dict[int, None]()
    while len(drawn) < wanted:
        drawn[int(chance.random() * below)] = None
    return list(drawn)
