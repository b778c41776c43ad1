"""What a participant goes through, which follows from the plan and their place in the study.

Places come in blocks of one for each condition. A block is a Latin square within participants, and
has each condition once between them. Its members meet the same seeds in the same order, so each
seed is played once under every condition, and never twice by one person.
"""

from random import Random
from typing import NamedTuple

from match_tui.study.plan import PRACTICE, Plan

SEEDS = 1_000_000


class Page(NamedTuple):
    markdown: str


class Round(NamedTuple):
    number: int  # from 1; 0 for the practice
    condition: str
    seed: int


class Ask(NamedTuple):
    question: str
    round: Round | None  # that it is about


Task = Page | Round | Ask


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


def tasks_of(plan: Plan, place: int) -> list[Task]:
    """All that lies between the consent and the thanks."""

    def questions(round: Round | None) -> list[Ask]:
        after = "round" if round else "study"
        return [Ask(name, round) for name, each in plan.questions.items() if each.after == after]

    tasks: list[Task] = [*map(Page, plan.pages.instructions)]
    for round in rounds_of(plan, place):
        tasks += [round, *questions(round)] if round.number else [round]
    return [*tasks, *questions(None)]


def _draws(seed: str, count: int, below: int) -> list[int]:
    """Distinct numbers. Python keeps only `random()` the same from release to release."""
    chance, drawn = Random(seed), dict[int, None]()
    while len(drawn) < count:
        drawn[int(chance.random() * below)] = None
    return list(drawn)
