from collections import Counter
from itertools import pairwise

import pytest
from msgspec.structs import replace

from match_tui.study.file import read_study
from match_tui.study.schedule import Ask, Page, Round, order_of, rounds_of, tasks_of
from tests.study.support import QUESTIONS, SHORT, write_study


@pytest.fixture(scope="module")
def plan_with(tmp_path_factory):
    plan = read_study(write_study(tmp_path_factory.mktemp("plan"))).plan

    def make(size, **changes):
        conditions = dict.fromkeys("abcdefg"[:size], plan.conditions["paper"])
        return replace(plan, conditions=conditions, **changes)

    return make


@pytest.mark.parametrize("size", range(1, 8))
def test_conditions_take_each_position_and_follow_each_other_equally_often(plan_with, size):
    orders = [order_of(plan_with(size), place) for place in range(2 * size)]
    for block in orders[:size], orders[size:]:
        for line in [*block, *zip(*block, strict=True)]:
            assert sorted(line) == list("abcdefg"[:size])
    followers = Counter(pair for order in orders for pair in pairwise(order))
    assert list(followers.values()) == [2] * (size * (size - 1))


def test_between_participants_groups_never_differ_by_more_than_one(plan_with):
    plan = plan_with(3, design="between")
    given = [condition for place in range(60) for condition in order_of(plan, place)]
    assert len(given) == 60
    for count in range(60):
        sizes = [given[:count].count(name) for name in "abc"]
        assert max(sizes) - min(sizes) <= 1
    assert len({tuple(given[at : at + 3]) for at in range(0, 60, 3)}) > 3  # it can't be foreseen


@pytest.mark.parametrize("design", ["within", "between"])
def test_each_seed_meets_each_condition_once_and_nobody_twice(plan_with, design):
    people = [rounds_of(plan_with(3, design=design, rounds=2), place) for place in range(6)]
    met = Counter((round.seed, round.condition) for rounds in people for round in rounds)
    assert met == {(seed, condition): 1 for seed, _ in met for condition in "abc"}
    assert all(len({round.seed for round in rounds}) == len(rounds) for rounds in people)


def test_the_seed_of_the_study_changes_those_of_the_rounds(plan_with):
    assert rounds_of(plan_with(1), 0) != rounds_of(plan_with(1, seed=1), 0)


def test_pages_and_practice_come_first_and_the_practice_has_no_questions(tmp_path):
    path = write_study(tmp_path, f"{SHORT}[practice]\n{QUESTIONS}", instructions="Hello")
    page, practice, first, asked, second, *rest = tasks_of(read_study(path).plan, 0)
    assert (page, practice[:2]) == (Page(0, "Hello"), (0, "practice"))
    assert isinstance(first, Round) and asked == Ask("trust", (first,))
    assert rest == [Ask("trust", (second,)), Ask("hand"), Ask("notes")]
