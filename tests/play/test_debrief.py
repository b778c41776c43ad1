"""The debrief's figures, against values worked out by hand or by other commands."""

import pytest

from match_tui import Team
from match_tui.play.snapshot import Advice
from tests.play.support import start


@pytest.fixture
def hall(tmp_path):
    """Only → is a best move."""
    (tmp_path / "hall").write_text("." * 12 + "S" + "." * 12 + "E")
    return tmp_path / "hall"


def test_advice_and_commands_are_counted_and_judged_by_exact_values(hall):
    options = {"map": hall, "skills": "1,1,0", "method": "obey", "broadcast": True, "max_steps": 10}
    person = start(human=0, **options).press(*"222", *["c", "2", "left", "left"] * 7)
    good, bad = person.debriefed().teammates
    assert good.to_human == Advice(10, 3, 0, best=10)
    steps = person.game.traces[0][1:]
    said = [c.action for step in steps for c in step.commands if (c.speaker, c.listener) == (2, 0)]
    assert (bad.to_human.followed, bad.to_human.best) == (said[3:].count(3), said.count(1))
    obeyed = sum(step.agents[1].followed == 0 for step in steps)
    assert good.from_human == Advice(7, obeyed, obeyed, best=0, worse=obeyed) and obeyed


def test_always_obeying_a_teammate_scores_what_it_does_alone():
    person = start(human=0, skills="0,0.7,1", broadcast=True, max_steps=40).press(*["up"] * 40)
    simulated = [each.always_obeyed for each in person.debriefed().teammates]
    assert simulated == pytest.approx(person.game.scenario.alone()[1:], abs=0.6)


def test_with_no_critic_advice_is_measured_by_simulation_alone():
    person = start("reference", 0, malicious=True, broadcast=True, critic="none")
    good, malicious = person.press(*"." * 25).debriefed().teammates
    assert good.to_human.best is None and "best move" not in person.text
    assert good.always_obeyed > malicious.always_obeyed + 10


def test_the_bandit_and_the_oracle_play_the_same_seed():
    person = start(human=2, seed=4, max_steps=20).press(*["up"] * 15, *["enter"] * 5)
    debrief = person.debriefed()
    for method, outcome in (("thompson", debrief.by_bandit), ("oracle", debrief.by_oracle)):
        (end,) = Team("gridworld", method=method, seed=4, max_steps=20).play()
        assert outcome.seat == end.agents[2].score
    assert "policy made 5 of your 20 moves" in person.text


def test_one_key_opens_the_debugger_where_alone_is_not_said_of_the_human():
    person = start(human=0, blind=True, max_steps=3).press(
        *["up"] * 3, "left", "enter", "space", "D"
    )
    assert "Who was who" in person.text and "skill 1" in person.text
    rows = person.press("d").sees("gain").text.splitlines()
    you, other = (next(row for row in rows if name in row) for name in ("1  you", "2  skill"))
    assert [len(row.rpartition("││")[2].split()) for row in (you, other)] == [4, 7]
    assert "Why" in person.press(",", "w").text and "Who was who" in person.press("D").text


def test_the_next_episode_is_blind_again():
    person = start(human=0, blind=True, max_steps=1).press("up", "n")
    assert person.snapshot.blind and person.snapshot.debrief is None
    assert "%" not in person.text and "YOUR MOVE" in person.text


@pytest.mark.parametrize(("world", "human"), [("cartpole", 1), ("CartPole-v1", 0), ("generic", 2)])
def test_any_seat_in_any_world_gets_a_debrief(world, human):
    person = start(world, human, blind=True, max_steps=4)
    while not person.step.done:
        person.press("down" if world == "generic" else "left")
    assert person.debriefed().by_bandit is not None and "Scores on this seed" in person.text
