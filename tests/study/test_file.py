from pathlib import Path

import pytest

from match_tui.study.file import read_study
from tests.study.support import QUESTIONS, SHORT, SMALLEST, write_study

EXAMPLE = Path(__file__).parents[2] / "examples" / "study" / "kitchen.toml"
ASKED = SHORT + '[questions.q]\ntext = "Well?"\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("round = 2" + SMALLEST, "no option 'round'; did you mean 'rounds'?"),
        ("skils = [0, 1]" + SMALLEST, "toml: gridworld has no option 'skils'; did you"),
        (SMALLEST.replace("conditions.", "condition."), "did you mean 'conditions'?"),
        (SMALLEST + 'metod = "ucb"', "conditions.quiet: gridworld has no option 'metod'"),
        (SMALLEST.replace('"none"', '"nome"'), "conditions.quiet: unknown method 'nome'"),
        (SMALLEST + "seed = 3", "all conditions share their seeds"),
        (SMALLEST + "rounds = 3", "rounds belongs at the top of the file"),
        (SMALLEST + "[practice]\nlayout = 'ring'", "practice: gridworld has no option 'layout'"),
        (SMALLEST.replace("human = 1", ""), "it needs a line for human"),
        (SMALLEST.replace("human = 1", "human = 5"), "no seat 5: the seats are 1 to 4"),
        (SMALLEST.replace("human = 1", "human = 0"), "there is no seat 0"),
        (SMALLEST.replace("human = 1", "human = [2, 2]"), "lists seat 2 twice"),
        (SMALLEST.replace("human = 1", "human = []"), "at least one seat"),
        (SMALLEST.replace("= 1", "= [1, 2]") + "human = [1, 2, 3]", "the same number"),
        ("tick = nan" + SMALLEST, "bad tick"),
        ("rounds = 0" + SMALLEST, "bad rounds"),
        ("design = 'mixed'" + SMALLEST, "choose within or between"),
        ('scenario = "gridworld"\nhuman = 1', "it needs a condition"),
        (SMALLEST.replace("paper", '"../a"'), "bad name '../a' under conditions"),
        (SMALLEST.replace("paper", "practice"), "written as [practice]"),
        (SMALLEST + "[pages]\nconsent = 'gone.md'", "gone.md': No such file"),
        (SMALLEST + "[pages]\nconcent = 'a.md'", "pages: there is no key 'concent'; did you"),
        (ASKED + "scales = 5", "questions.q: there is no key 'scales'; did you mean 'scale'?"),
        (ASKED + "scale = 5\nchoices = ['a', 'b']", "a scale or choices, not both"),
        (ASKED + "ends = ['a', 'b']", "ends need a scale"),
        (ASKED + "choices = ['a', 'a']", "listed twice"),
        (ASKED + "after = 'never'", "choose instructions or round or condition or study"),
        (SHORT + "[questions.q]\nscale = 5", "it needs a line for text"),
        (ASKED + "scale = 22", "a scale has 2 to 21 points"),
        (ASKED + "scale = [0, 21]", "a scale has 2 to 21 points"),
        (ASKED + "scale = 0", "a scale has 2 to 21 points"),
        (ASKED + "scale = 5\ncorrect = 6", "correct must be one of"),
        (ASKED + "correct = 'yes'", "correct must be one of"),
        (ASKED + "attempts = 2", "attempts need a correct answer"),
        (SMALLEST + "[endings.done]\ncode = 'A'", "no ending 'done'; choose from finished"),
        (SMALLEST + "[endings.finished]\nredirect = 'javascript:x'", "begins with https://"),
        (SMALLEST + "instructions = 'gone.md'", "conditions.quiet: can't read"),
        (SHORT + "[[questions]]\ntext = 'Well?'", "[questions.NAME]"),
        (SMALLEST.replace("gridworld", "Taxi-v4"), "bind the seat's moves to keys"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_mistake_is_refused_before_anyone_plays(cli, tmp_path, text, cause):
    path = write_study(tmp_path, text)
    done = cli("study", "run", path, "--out", tmp_path / "out", "--participant", "p1")
    assert done.status == 2 and cause in done.err
    assert not (tmp_path / "out").exists()


def test_a_file_as_people_save_it_is_the_same_study_wherever_it_lies(tmp_path):
    clean = read_study(write_study(tmp_path, SHORT + QUESTIONS, consent="# Hi\n\nThere")).plan
    (moved := tmp_path / "moved").mkdir()
    text = f"\ufeff# a note\n{SHORT}{QUESTIONS}".replace("max_steps", "Max-Steps")
    text = text.replace('"round"', '" Round"').replace("\n", "\r\n")
    assert read_study(write_study(moved, text, consent="\ufeff# Hi\r\n\r\nThere\r\n")).plan == clean


def test_a_condition_may_change_any_option_the_seat_and_the_pace(tmp_path):
    text = f"tick = 4\n{SHORT}human = 2\ntick = 0\nskills = [1, 1]"
    paper, quiet = read_study(write_study(tmp_path, text)).plan.conditions.values()
    assert (paper.human, paper.tick, paper.settings["skills"]) == (0, 4, [0, 0.2, 0.7, 1])
    assert (quiet.human, quiet.tick, quiet.settings["skills"]) == (1, None, [1, 1])
    assert paper.settings["max_steps"] == quiet.settings["max_steps"] == 6


def test_an_option_that_resembles_a_key_of_the_study_is_accepted(tmp_path):
    games = read_study(write_study(tmp_path, "no_practice = true" + SMALLEST)).games
    assert all(game.settings.no_practice for game in games.values())


def test_the_example_has_every_part():
    plan = read_study(EXAMPLE).plan
    assert list(plan.conditions) == ["practice", "commands", "silent"]
    assert "TEMPLATE" in plan.pages.consent and plan.pages.instructions and plan.pages.thanks
    assert {len(question.options) for question in plan.questions.values()} == {21, 7, 3, 0}
