"""A participant at a real terminal."""

import getpass
import json
import re
import shlex
import time
from pathlib import Path

import pytest

from benchmarks.slow_ssh import LOOPBACK, SSHD, slow_ssh
from match_tui.study.simulate import simulate
from match_tui.ui.canvas import Canvas
from match_tui.ui.study.form import Form
from match_tui.ui.study.launch import prepare_study
from tests.study.support import QUESTIONS, SHORT, contents, rows, write_study
from tests.terminal import CTRL_C, DOWN, ENTER, LEFT, MATCH_TUI, PATIENCE, RIGHT, UP, Terminal

TELL_DOWN = "S"
REAL_TIME = "tick = 20\n" + SHORT.replace("gridworld", "kitchen").replace("= 6", "= 2000")
# It touches a file whenever the link is silent and the game has confirmed that its clock stands.
IMPATIENT = """
from pathlib import Path
from match_tui.ui.study import viewer
viewer.HOLD, viewer.GIVE_WAY, viewer.WATCH = 0.2, 0.5, 0.05

def work(self, work=viewer.StudyViewer.work):
    work(self)
    actions = getattr(self._view, "actions", None)
    if self.terminal.link.silence > 0.5 and actions and not actions.snapshot.ticking:
        Path("stopped").touch()

viewer.StudyViewer.work = work
"""


@pytest.fixture
def out(tmp_path, no_figures):
    return tmp_path / "out"


@pytest.fixture
def arguments(tmp_path, out):
    return "study", "run", tmp_path / "study.toml", "--out", out, "--participant", "P1"


def start_round(terminal):
    terminal.wait_for("The next screen")
    terminal.press(ENTER)
    terminal.wait_for("YOUR MOVE")


def reach(terminal, step):
    terminal.wait_until(lambda: terminal.step >= step)


def saved_step(out):
    lines = (out / "participants/p1/round-1.jsonl").read_bytes().split(b"\n")
    return json.loads(lines[-2])["step"]


def test_a_whole_study_is_blind_and_all_of_it_reaches_the_tables(tmp_path, out, arguments, cli):
    text = SHORT.replace("paper", "zebra").replace("= 6", "= 3") + QUESTIONS
    write_study(tmp_path, text, consent="May we?", instructions="Use *arrows*.", thanks="Goodbye")
    with Terminal(*arguments) as terminal:
        terminal.wait_for("May we?")
        terminal.press(ENTER, ENTER, "1", ENTER)
        terminal.wait_for("Use arrows.")
        terminal.press(ENTER)
        for answer in ("4" + ENTER, "\t"):
            start_round(terminal)
            time.sleep(0.1)
            terminal.press(UP, ENTER, *",twimCgbrRnNqpdlhac \x10\x11\x1a", TELL_DOWN, LEFT)
            reach(terminal, 2)
            assert terminal.step == 2 and "╭ World" in terminal.text
            terminal.press(RIGHT, RIGHT, RIGHT)
            terminal.wait_for("of 2 is over")
            terminal.press(ENTER, ENTER, answer)
        terminal.wait_for("Which hand")
        terminal.press(DOWN, DOWN, ENTER, ENTER, "=é [red]x\x7f\x1b[200~\x9b2J\x07\x1b[201~")
        terminal.wait_for(r"=é [red]\x9b2J\x07")
        terminal.press(ENTER)
        terminal.wait_for("Goodbye")
        terminal.press(ENTER)
        assert terminal.wait_for_exit() == 0 and terminal.restored
        assert not re.search(rb"zebra|quiet|thompson|none|seed|skill|\x07", terminal.output)
    cli("study", "report", out)
    moves = rows(out, "moves")
    assert [move["action"] for move in moves] == [*"↑←→"] * 2
    assert {(move["participant"], move["condition"]) for move in moves} == {
        ("P1", "zebra"),
        ("P1", "quiet"),
    }
    assert [move["commands"][1:] for move in moves] == ["", ":↓", ""] * 2
    assert float(moves[0]["reaction"]) >= 0.1 and float(moves[1]["command_reaction"]) >= 0
    answers = [row["answer"] for row in rows(out, "answers")]
    assert answers == ["4", "", "Right", r"'=é [red]\x9b2J\x07"]


def test_obeying_by_key_a_matching_move_and_a_tick_with_no_key_are_told_apart(
    tmp_path, out, arguments, cli
):
    (tmp_path / "boss.py").write_text("def left(seen): return 3")
    write_study(
        tmp_path,
        "scenario = 'kitchen'\nhuman = 1\npolicy = 'boss:left'\nmax_steps = 4\n"
        "method = 'obey'\nbroadcast = true\n[conditions.only]\n[practice]\ntick = 30",
    )
    with Terminal(*arguments) as terminal:
        start_round(terminal)
        terminal.press(UP)
        terminal.wait_for("Practice is over")
        terminal.press(ENTER)
        start_round(terminal)
        terminal.press("o", LEFT, "o", UP)
        terminal.wait_for("of 1 is over")
    cli("study", "report", out)
    assert [move["response"] for move in rows(out, "moves")] == [
        *("refused", "no key", "no key", "no key"),
        *("deliberate", "matched", "deliberate", "refused"),
    ]
    counts = [(r["advised"], r["obeyed"], r["obeyed_deliberately"]) for r in rows(out, "rounds")]
    assert counts == [("1", "0", "0"), ("4", "3", "2")]
    means = {row["measure"]: row["mean"] for row in rows(out, "conditions")}
    assert (means["participant obeys"], means["participant obeys deliberately"]) == ("0.75", "0.5")


def test_a_policys_error_reaches_the_log_and_not_the_participant(tmp_path, out, arguments, cli):
    (code := tmp_path / "secret_partner.py").write_text(
        "from pathlib import Path\n"
        "def act(seen):\n"
        "    assert not Path(__file__).with_name('broken').exists(), 'hidden cause'\n"
        "    return 0"
    )
    write_study(tmp_path, "policy = 'secret_partner:act'\n" + SHORT.replace("gridworld", "kitchen"))
    with Terminal(*arguments) as terminal:
        start_round(terminal)
        terminal.press("\x1b[O", "\x1b[I", "\x1b[O")
        log = out / "participants/p1/log.jsonl"
        terminal.wait_until(lambda: all(word in log.read_text() for word in ("pinged", "focused")))
        (tmp_path / "broken").touch()
        terminal.press(UP)
        assert terminal.wait_for_exit() == 2 and b"technical problem" in terminal.output
    assert not re.search(rb"secret|hidden|Traceback|/tmp", terminal.output)
    assert b"?1004h" in terminal.output and b"?1004l" in terminal.output
    assert "hidden cause" in log.read_text()
    assert "An error stopped P1" in cli("study", "report", out).out
    (row,) = rows(out, "participants")
    assert row["focus_lost"] == "2" and 0 < float(row["round_trip"]) < PATIENCE
    code.unlink()
    done = cli(*arguments)
    assert done.status == 2 and "technical problem" in done.err and "secret" not in done.err


def test_a_silent_control_offers_no_way_to_command(tmp_path, out, arguments, cli):
    text = "no_commands = true\n" + SHORT.replace("gridworld", "kitchen")
    write_study(tmp_path, text)
    with Terminal(*arguments) as terminal:
        start_round(terminal)
        terminal.press(TELL_DOWN, "3", UP)
        reach(terminal, 1)
        assert "interact" in terminal.text
        assert not re.search("Inbox|Outbox|Tell|obey|follow", terminal.text)
    cli("study", "report", out)
    assert [(m["advice"], m["commands"], m["order"]) for m in rows(out, "moves")] == [("", "", "")]


def test_declining_stores_nothing(tmp_path, out, arguments):
    write_study(tmp_path, consent="May we?")
    with Terminal(*arguments) as terminal:
        terminal.wait_for("May we?")
        terminal.press("2", ENTER)
        terminal.wait_for("nothing has been stored")
        terminal.press(ENTER)
        assert terminal.wait_for_exit() == 0
    assert list(out.iterdir()) == []


def test_after_kill_9_the_same_screen_comes_back_with_its_unsent_command(tmp_path, arguments):
    write_study(tmp_path)
    with Terminal(*arguments) as terminal:
        start_round(terminal)
        terminal.press(UP, RIGHT, TELL_DOWN)
        terminal.wait_for("with your move")
        terminal.read_until_quiet(0.1)
        before = terminal.text.splitlines()
    with Terminal(*arguments) as terminal:
        terminal.wait_for("with your move")
        terminal.read_until_quiet(0.1)
        after = terminal.text.splitlines()
    assert terminal.step == 2 and after[-3:] == before[-3:]
    assert [line[:44] for line in after] == [line[:44] for line in before]  # the world's side


def test_a_silent_link_stops_the_clock_and_gives_way(tmp_path, out, arguments):
    write_study(tmp_path, REAL_TIME)
    with Terminal(*arguments, setup=IMPATIENT, cwd=tmp_path) as first:
        start_round(first)
        first.press(UP)
        reach(first, 3)
        first.answers, answered = False, len(first.output)
        first.wait_until(lambda: b"\x1b[5n" in first.output[answered:])
        (tmp_path / "stopped").unlink(missing_ok=True)  # a loaded machine falls silent by itself
        first.wait_until((tmp_path / "stopped").exists)
        stopped = saved_step(out)
        with Terminal(*arguments) as second:
            second.wait_for("a move starts the clock")
            assert second.step == stopped


def test_a_full_disk_stops_the_round_and_says_so(tmp_path, out, arguments):
    write_study(tmp_path, REAL_TIME)
    limited = "bash", "-c", 'ulimit -f 12; exec "$@"', "-", *MATCH_TUI
    with Terminal(*arguments, program=limited, env={"PYTHONDONTWRITEBYTECODE": "1"}) as terminal:
        start_round(terminal)
        terminal.press(UP)
        assert terminal.wait_for_exit() == 2 and terminal.restored
        assert b"disk is full" in terminal.output and terminal.step <= saved_step(out)


@pytest.mark.skipif(SSHD is None, reason="needs OpenSSH's server")
def test_the_manuals_line_ties_a_key_to_one_participant(tmp_path, out, arguments):
    write_study(tmp_path)
    manual = (Path(__file__).parents[2] / "docs" / "studies.md").read_text("utf-8")
    options = re.search(r'^(\S+command=)".*" ssh-ed25519', manual, re.MULTILINE)[1]
    with slow_ssh() as ssh:
        key = next(Path(o.partition("=")[2] + ".pub") for o in ssh if "IdentityFile" in o)
        key.write_text(
            f'{options}"{shlex.join(map(str, (*MATCH_TUI, *arguments)))}" {key.read_text()}'
        )
        with Terminal(f"touch {tmp_path}/shell", program=ssh) as terminal:
            start_round(terminal)
            terminal.press("\x1a\x1c", UP)
            reach(terminal, 1)
        with Terminal(program=ssh) as terminal:
            terminal.wait_for("YOUR MOVE")
            assert terminal.step == 1
            terminal.press(CTRL_C)
            assert terminal.wait_for_exit() == 0
    assert not (tmp_path / "shell").exists()
    stored = b"".join(contents(out).values()).decode()
    assert LOOPBACK not in stored and f'"{getpass.getuser()}' not in stored


def test_a_long_page_is_turned_to_its_end_before_anything_can_be_chosen():
    form = Form(
        "\n\n".join(f"Pa\u00adrt\u00a0{n}\x1b[2J" for n in range(30)), "Agreed?", ("Yes", "No")
    )
    seen = ""
    while not form.ended:
        form.draw(canvas := Canvas(40, 20), "Study")
        seen += "\n".join(map(canvas.row, range(20)))
        form.press("1")
        form.press("enter")
    assert all(f"Part {n}\\x1b[2J" in seen for n in range(30)) and "Agreed?" in seen


def test_no_word_of_a_page_or_a_question_is_lost_and_a_click_chooses():
    form = Form("Ask <NAME>.\n\n<p>Risks</p>\n\n<!-- private -->", "好" * 50 + "?", ("Yes", "No"))
    form.draw(canvas := Canvas(60, 20), "Study")
    lines = [canvas.row(y).strip() for y in range(20)]
    seen = "".join(lines)
    assert "Ask <NAME>." in seen and "Risks" in seen and "好" * 50 + "?" in seen
    assert "private" not in seen
    form.press(canvas.call_at(5, lines.index("2  No")))
    assert form.choice == 1


def test_the_preparation_leaves_no_practice_for_a_round(tmp_path, out, monkeypatch):
    path = write_study(
        tmp_path, SHORT.replace("thompson", "adaptive").replace("gridworld", "kitchen")
    )
    study, folder = prepare_study(path, out)
    practised = set(study.games["paper"].scenario.played_before.practices)
    simulate(study, folder, 1)
    assert practised and set(study.games["paper"].scenario.played_before.practices) == practised
