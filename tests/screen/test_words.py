"""The log and "why", against a step made by hand."""

import pytest
from msgspec.structs import replace

from match_tui.core.override import Override
from match_tui.records import AgentStep, Bandit, Command, Move, Opening, Seat, Stage, Step, Turn
from match_tui.scenes import Text
from match_tui.ui.log import describe
from match_tui.ui.why import explain
from match_tui.ui.words import number, plain
from tests.play.support import start

MOVES = (Move("wait", 0), Move("jump", 1))
STAGE = Stage("toy", (Seat("a", MOVES),) * 3, notes=("3 can't be commanded",))
EVEN = Bandit((0.3, 0.3, 0.4), (1.0, 1.0, 1.0), (0.5, 0.5, 0.5))
IDLE = AgentStep(True, 0.0, EVEN, EVEN, (0.5, 0.5, 0.5))
OPENING = Step(0, 0, "thompson", Text(()), (IDLE,) * 3, ((0, 1, 2),), opening=Opening())
LISTENER = replace(
    IDLE,
    incoming=Bandit(
        (0.6, 0.2, 0.2),
        (1.5, 1, 1),
        (0.4, 0.5, 0.5),
        (0.2, 0.7, 0.1),
        (2.25, 0.75, None),
        (0.5, None, None),
    ),
    trust=(0.8, 0, 0.5),
    own=0,
    action=1,
    followed=0,
    terms={"reward": -1.0, "discounted next value": 4.5, "expected value": 3.0, "advantage": 0.5},
)
STEP = replace(
    OPENING,
    step=1,
    opening=None,
    agents=(IDLE, LISTENER, replace(IDLE, playing=False)),
    hierarchy=((0,), (1, 2)),
    commands=(
        Command(0, 1, 1, "followed"),
        Command(2, 1, 0, "illegal"),
        Command(1, 0, 0, "ignored"),
    ),
)


def lines(phrases):
    return [" ".join(plain(phrase).split()) for phrase in phrases]


def test_the_log_tells_the_most_notable_first():
    assert lines(describe(STAGE, OPENING, STEP)) == [
        "3 finished",
        "hierarchy now 1 ▸ 2 3",
        "2 couldn't follow 3: its action mask forbids wait here",
        "2 followed 1 (jump) advantage +0.50",
        "1 ignored 2 (wait)",
    ]


def test_the_log_names_a_listener_once_for_all_whom_it_ignored():
    step = replace(STEP, commands=(Command(1, 0, 0, "ignored"), Command(2, 0, 7, "ignored")))
    assert lines(describe(STAGE, step, step)) == ["1 ignored 2 (wait), 3 (action 7)"]


def test_steps_that_read_the_same_share_a_line_of_the_log():
    person = start("cartpole", method="obey", listener=4, speaker=4).press(*"." * 9)
    assert " 1-8 │ 1 followed 2\n" in person.text and " 9 │ 1 followed 2 (" in person.text
    person = start("cartpole", method="none", listener=4).press(*"." * 9)
    assert " 1-8 │ no command followed" in person.text
    assert " 1-9 │ no commands" in person.press("l").text


def test_the_log_opens_with_the_stages_notes():
    assert lines(describe(STAGE, OPENING, OPENING))[1:] == ["3 can't be commanded"]


def test_why_gives_the_offers_prior_draws_choice_advantage_and_update():
    assert lines(explain(STAGE, OPENING, STEP, 1))[:12] == [
        "2 followed 1 and did “jump”, where it would have done “wait”.",
        "It took the highest score, which was agent 1's 2.25. The next was agent 2's 0.75.",
        "2 couldn't follow 3: its action mask forbids wait here",
        "obey action prior estimate score credit new estimate trust",
        "1 jump 0.20 1.00±0.50 2.25 +0.50 1.50±0.40 50→80%",
        "self wait 0.70 1.00±0.50 0.75 1.00±0.50",
        "How it judged the step:",
        "reward -1",
        "+ discounted next value 4.5",
        "− expected value 3",
        "= advantage 0.5",
        "So it went better than expected (+0.50).",
    ]


@pytest.mark.parametrize(("humans", "who"), [((1,), "A person"), ((), "or your own code")])
def test_why_names_whoever_chose_in_place_of_the_scores(humans, who):
    overruled = replace(STEP, turn=Turn({1: Override(follow=0, commands={})}, humans))
    account = " ".join(lines(explain(STAGE, OPENING, overruled, 1)))
    assert f"{who} made this choice" in account and f"{who} chose that" in account
    assert "highest score" not in account


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (-0.456, "-0.46"),
        (12.34, "12.3"),
        (1234.5, "1234"),
        (0.0123, "0.012"),
        (3e-7, "3e-7"),
    ],
)
def test_numbers_keep_their_digits_at_any_scale(value, text):
    assert number(value) == text


@pytest.mark.parametrize("blind", [False, True])
def test_the_log_tells_a_collision_from_a_step_and_from_a_turn_to_a_counter(tmp_path, blind):
    (layout := tmp_path / "hall").write_text("XXPXXX\nO1..2S\nXXDXXX")
    person = start("kitchen", human=0, blind=blind, layout=layout, cooks="passer", method="obey")
    for key in ("up", "right", "right"):
        assert "collide" not in person.press(">", key).text
    assert "1 and 2 collided" in person.press(">", "right").text
