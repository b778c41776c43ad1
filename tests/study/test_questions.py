"""Questions, checks, endings and the pages that show them, without a terminal."""

import pytest

from match_tui.study.file import read_study
from match_tui.study.folder import Folder
from match_tui.study.schedule import Ask, Meet, Page, Round, tasks_of
from match_tui.study.simulate import do_task
from match_tui.ui.canvas import Canvas
from match_tui.ui.state import UiState
from match_tui.ui.study.course import Course
from match_tui.ui.study.form import Form
from tests.study.support import SHORT, rows, write_study

CHECKS = """
[questions.goal]
after = "instructions"
text = "What is the goal?"
choices = ["To stay", "To leave"]
correct = "To leave"
attempts = 2

[questions.attention]
after = "round"
text = "Choose 0."
scale = [0, 20]
correct = 0

[endings.failed-check]
code = "FAIL1"
redirect = "https://site.example/done?who={id}"

[endings.declined]
code = "NO2"
"""


def shown(form, size=(80, 24)):
    form.draw(canvas := Canvas(*size), "Study")
    return "\n".join(canvas.row(y).strip() for y in range(size[1]))


def answer(form, *keys):
    seen = shown(form)
    for key in (*keys, "enter"):
        form.press(key)
    assert form.ended
    return seen


def test_each_question_and_page_has_its_moment(tmp_path):
    (tmp_path / "hush.md").write_text("Nobody can talk")
    asked = "".join(
        f"[questions.{after}]\ntext = '?'\nafter = '{after}'\n"
        for after in ("study", "condition", "round", "instructions")
    )
    text = f"rounds = 2\n{SHORT}instructions = 'hush.md'\n{asked}"
    plan = read_study(write_study(tmp_path, text, instructions="Hello")).plan
    assert tasks_of(plan, None) == [Page(0, "Hello"), Ask("instructions"), Meet()]
    words = {Page: "markdown", Ask: "question", Round: "condition"}
    paper, quiet = ([name, "round", name, "round", "condition"] for name in ("paper", "quiet"))
    quiet.insert(0, "Nobody can talk")
    assert sorted(
        [getattr(task, words[type(task)]) for task in tasks_of(plan, place)] for place in (0, 1)
    ) == [["Hello", "instructions", *a, *b, "study"] for a, b in ((quiet, paper), (paper, quiet))]


def test_a_check_is_asked_again_with_the_instructions_and_failing_it_takes_no_place(
    tmp_path, cli, no_figures
):
    study = read_study(write_study(tmp_path, SHORT + CHECKS, instructions="Find the way out"))
    out = Folder(tmp_path / "out")
    for visit in range(3):  # leaving and coming back gives no extra attempt
        with Course(study, out, "Ann") as course:
            course.resume()
            views = course.views(UiState())
            if visit == 0:
                answer(next(views))
                assert "skips" not in answer(next(views), "tab", "1")
                next(views)
                continue
            if visit == 1:
                assert "wasn't right" in answer(next(views))
                assert "Find the way out" in answer(next(views))
                answer(next(views), "1")
            assert "FAIL1" in shown(next(views))
            assert course.outcome == ("failed_check", "FAIL1", "https://site.example/done?who=Ann")
    cli("study", "report", out.path)
    (row,) = rows(out.path, "participants")
    assert (row["status"], row["place"], row["failed_checks"]) == ("failed a check", "", "1")
    assert [row["correct"] for row in rows(out.path, "answers")] == ["False", "False"]


@pytest.mark.parametrize(("allowed", "ending"), [(1, "failed_check"), (2, "finished")])
def test_someone_who_fails_too_many_checks_is_left_out_of_the_results(
    tmp_path, cli, no_figures, allowed, ending
):
    study = read_study(write_study(tmp_path, f"allowed_failures = {allowed}\n{SHORT}{CHECKS}"))
    with Course(study, out := Folder(tmp_path / "out"), "p1") as course:
        course.resume()
        answer(next(views := course.views(UiState())), "2")
        next(views)
        for _ in range(2):
            do_task(study, course.participant)
            answer(next(views := course.views(UiState())), "1", "0")
            next(views)
        assert course.outcome.reason == ending
    cli("study", "report", out.path)
    assert [row["answer"] for row in rows(out.path, "answers")] == ["To leave", "10", "10"]
    measures = {row["measure"] for row in rows(out.path, "conditions")}
    assert ("score" in measures) == (ending == "finished") and "attention" not in measures


def test_declining_has_its_own_code(tmp_path):
    study = read_study(write_study(tmp_path, SHORT + CHECKS, consent="May we?"))
    with Course(study, Folder(tmp_path / "out"), "p1") as course:
        answer(next(views := course.views(UiState())), "2")
        assert "NO2" in shown(next(views)) and course.outcome == ("declined", "NO2", None)


@pytest.mark.parametrize(
    ("keys", "point"), [("0", 0), ("20", 20), ("15", 15), ("25", 5), (["left"], 20)]
)
def test_a_scale_of_21_points_fits_and_takes_any_of_them(keys, point):
    form = Form("", "How hard?", range(21), ends=("very low", "very high"))
    points, ends = answer(form, *keys).splitlines()[4:6]
    assert points.split() == [str(n) for n in range(21)] and form.answer == point
    assert ends.startswith("very low") and ends.endswith("very high")


def test_a_required_question_cannot_be_skipped(tmp_path):
    asked = "[questions.{}]\ntext = '?'\nafter = 'instructions'\nrequired = {}\n"
    text = SHORT + asked.format("a", "false") + asked.format("b", "true")
    with Course(read_study(write_study(tmp_path, text)), Folder(tmp_path / "out"), "p1") as course:
        course.resume()
        views = course.views(UiState())
        for skipped in (True, False):
            shown(form := next(views))
            for key in ("space", "enter", "tab"):
                form.press(key)
            assert form.ended == skipped


@pytest.mark.parametrize("width", [40, 80])
def test_every_character_of_a_page_and_its_choices_shows(width):
    address = "office.of.research.integrity@faculty-of-behavioural-science.example.org"
    words = "نمی\u200cدانم", "क्षमा", "👨\u200d🍳"
    page = (
        f"<!-- draft 3 --> Taking part is voluntary.\n\n| Who | Mail | When |\n|-|-|-|\n"
        f"| Data protection officer | {address} | Weekday mornings |\n\n{' '.join(words)}"
    )
    choices = ["とても" * 15 + end for end in ("好きです", "嫌いです")]
    seen = "".join(shown(Form(page, "Well?", choices), (width, 50)).split())
    for part in ("Takingpartisvoluntary.", address, "Dataprotectionofficer", *words, *choices):
        assert part in seen
    assert "draft" not in seen
