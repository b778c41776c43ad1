"""The whole program in a real pty, on terminals and links that misbehave."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from tempfile import TemporaryDirectory

import pytest
from psutil import STATUS_STOPPED, Process

from match_tui.traces import Trace
from match_tui.traces.folder import recordings
from match_tui.ui.terminal.link import WINDOW_BYTES
from tests.terminal import CTRL_C, DOWN, ESCAPE, MATCH_TUI, PATIENCE, RIGHT, Terminal

GAME = ("gridworld", "--method", "thompson")
PAUSED = (*GAME, "--paused")
ENDLESS = ("generic", "--method", "thompson", "--max-steps", "1000000", "--speed", "inf")


def play_until(terminal, step):
    terminal.wait_until(lambda: terminal.step >= step)
    return terminal.step


def recorded():
    """The last step of the only recording, and whether its last line was cut."""
    (path,) = recordings()
    with Trace.open(path) as trace:
        return trace[-1].step, trace.cut


def test_a_whole_game_in_the_humans_seat(tmp_path):
    (tmp_path / "map.txt").write_text("S..\n..E\n")
    options = "--map", tmp_path / "map.txt", "--skills", "1,1", "--human", "1"
    with Terminal("gridworld", "--method", "none", *options) as terminal:
        terminal.wait_for("YOUR MOVE")
        terminal.press(RIGHT, DOWN, RIGHT)
        terminal.wait_for("You have finished")
        terminal.press(" ")
        terminal.wait_for("EPISODE OVER")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        assert terminal.restored
    (path,) = recordings()
    assert str(path).encode() in terminal.output
    with Trace.open(path) as trace:
        assert [step.scene.cells[0] for step in trace[:4]] == [(0, 0), (0, 1), (1, 1), (1, 2)]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT])
def test_a_signal_restores_the_terminal_and_leaves_the_trace_whole(number):
    with Terminal(*ENDLESS) as terminal:
        seen = play_until(terminal, 5)
        assert not terminal.restored
        terminal.process.send_signal(number)
        assert terminal.wait_for_exit() == 128 + number
        assert terminal.restored
    last, cut = recorded()
    assert last >= seen and not cut


def test_it_comes_back_after_a_stop():
    with Terminal(*PAUSED) as terminal:
        play_until(terminal, 0)
        terminal.process.send_signal(signal.SIGTSTP)
        terminal.wait_until(lambda: terminal.restored)
        terminal.wait_until(lambda: Process(terminal.process.pid).status() == STATUS_STOPPED)
        terminal.screen.reset()
        terminal.process.send_signal(signal.SIGCONT)
        terminal.wait_for("World")
        terminal.press(".")
        terminal.wait_for("step 1 ")


def test_ctrl_z_suspends_and_fg_returns():
    with Terminal("--norc", "-i", program=["bash"], env={"HISTFILE": os.devnull}) as terminal:
        terminal.press(shlex.join([*MATCH_TUI, *PAUSED]) + "\n")
        terminal.wait_for("World")
        terminal.press("\x1a")
        terminal.wait_for("Stopped")
        assert terminal.output.rfind(b"?1049l") > terminal.output.rfind(b"?1049h")
        terminal.screen.reset()
        terminal.press("fg\n")
        terminal.wait_for("World")
        terminal.press(".")
        terminal.wait_for("step 1 ")
        terminal.press("q")
        terminal.wait_until(lambda: b"Recorded in" in terminal.output)


def test_ctrl_z_does_not_stop_a_game_that_no_shell_could_resume():
    with Terminal(*PAUSED) as terminal:
        play_until(terminal, 0)
        for step in (1, 2):
            terminal.press("\x1a.")
            play_until(terminal, step)


def test_ctrl_l_paints_over_what_another_program_wrote():
    with Terminal(*PAUSED) as terminal:
        terminal.wait_for("quit")
        clean = terminal.text
        terminal.screen.cursor_position(20, 1)
        terminal.screen.draw("X" * 70)
        terminal.press("\x0c")
        terminal.wait_until(lambda: terminal.text == clean)


def test_keys_and_clicks_depend_on_no_newer_protocol():
    with Terminal(*PAUSED) as terminal:
        play_until(terminal, 0)
        modes = set(re.findall(rb"\x1b\[[?>](\d+)[$hu]", terminal.output))
        assert modes == {b"1049", b"1000", b"1006", b"2004"}
        # Unasked: a size of no pixels, a mouse move, the keypad's point, and Cyrillic Ctrl-C.
        terminal.press("\x1b[48;24;80;0;0t\x1b[<35;10;10M\x1b[57409;129;46u")
        play_until(terminal, 1)
        terminal.press("\x1b[1089;5u")
        assert terminal.wait_for_exit() == 0


def test_the_application_keypad_and_rxvts_keys_work():
    with Terminal(*PAUSED) as terminal:
        play_until(terminal, 0)
        terminal.press("\x1bOq\x1b[11^\x1b[3$\x1bOng\x1bOq\x1bOr\r")  # 1, two others, then .g12
        terminal.wait_for("step 12 ")


def test_escape_and_the_next_key_in_one_burst_are_two_keys_and_a_paste_is_none():
    with Terminal(*PAUSED) as terminal:
        play_until(terminal, 0)
        terminal.press(f"g{ESCAPE}.m{ESCAPE}{RIGHT}\x1b[200~..q\x1b[201~{ESCAPE}b")
        terminal.wait_for("Breakpoints")
        assert terminal.step == 2


@pytest.mark.parametrize("status", [0, 143])
def test_ctrl_c_and_sigterm_end_even_a_screen_that_is_stuck(status):
    stuck = (
        "import time; from match_tui.ui import actions;"
        "from match_tui.ui.terminal import app; app.PATIENCE_SECONDS = 0.2;"
        "actions.KeyActions.back = lambda self: time.sleep(600)"
    )
    with Terminal(*PAUSED, setup=stuck) as terminal:
        play_until(terminal, 0)
        terminal.press(",")
        terminal.read_until_quiet()
        terminal.process.terminate() if status else terminal.press(CTRL_C)
        assert terminal.wait_for_exit() == status
        assert terminal.restored


@pytest.mark.parametrize("key", ["q", CTRL_C, None], ids=["q", "ctrl+c", "SIGTERM"])
def test_the_first_frame_does_not_wait_for_a_slow_world_and_keys_end_it(key, tmp_path):
    (tmp_path / "slow.py").write_text("import time\ndef act(seen): return 0\ntime.sleep(600)")
    with Terminal("watch", "Taxi-v4", "--policy", "slow:act", cwd=tmp_path) as terminal:
        terminal.wait_for("working")
        terminal.press(key) if key else terminal.process.terminate()
        assert terminal.wait_for_exit() == (0 if key else 143) and terminal.restored
    assert recordings() == []


def test_a_mistake_that_building_finds_exits_2_with_the_terminal_restored():
    with Terminal(*GAME, "--human", 5) as terminal:
        assert terminal.wait_for_exit() == 2
        assert terminal.restored and b"no seat 5" in terminal.output.rpartition(b"?1049l")[2]
    assert recordings() == []


def test_kill_9_loses_no_step_that_was_shown():
    with Terminal(*ENDLESS) as terminal:
        play_until(terminal, 20)
        terminal.process.kill()
        terminal.wait_for_exit()
        assert recorded()[0] >= terminal.step


@pytest.mark.parametrize(
    ("arguments", "sighup"), [(PAUSED, False), (ENDLESS, False), (PAUSED, True)]
)
def test_it_exits_when_the_terminal_goes_away(arguments, sighup):
    with Terminal(*arguments, controlling=sighup) as terminal:
        play_until(terminal, 0)
        terminal.hang_up()
        assert terminal.wait_for_exit() == 129
    assert not recorded()[1]


def test_an_exception_restores_the_terminal_and_fails():
    broken = "from match_tui.ui.controller import Controller; Controller.press = lambda *_: 1 / 0"
    with Terminal(*PAUSED, setup=broken) as terminal:
        play_until(terminal, 0)
        terminal.press(".")
        assert terminal.wait_for_exit() == 1
        assert terminal.restored
        assert b"ZeroDivisionError" in terminal.output.rpartition(b"\x1b[?1049l")[2]


@pytest.mark.parametrize(("keys", "shown"), [("", "step 0"), ("\x10", "Find a key")])
def test_ctrl_c_quits(keys, shown):
    with Terminal(*PAUSED) as terminal:
        play_until(terminal, 0)
        terminal.press(keys)
        terminal.wait_for(shown)
        terminal.press(CTRL_C)
        assert terminal.wait_for_exit() == 0
        assert terminal.restored


def test_a_latin_1_key_is_ignored():
    with Terminal(*PAUSED) as terminal:
        play_until(terminal, 0)
        terminal.press(b"\xe9", b".\xe9.\xff")
        terminal.wait_for("step 2 ")


@pytest.mark.parametrize(
    ("options", "env"),
    [(["--ascii"], {}), ([], {"LC_ALL": "C"}), ([], {"LANG": "de_DE.ISO-8859-1"})],
    ids=["--ascii", "C", "Latin-1"],
)
def test_only_ascii_is_sent(options, env):
    # Python looks at the locale as it starts, so those cases need a new process.
    with Terminal(*PAUSED, *options, env=env, program=MATCH_TUI if env else None) as terminal:
        play_until(terminal, 0)
        terminal.press("...")
        terminal.wait_for("step 3 ")
        for key in "wd?":
            game = terminal.text
            terminal.press(key)
            terminal.wait_until(lambda game=game: terminal.text != game)
            assert terminal.text.count("?") < 5  # what has no lookalike becomes one
        terminal.press(CTRL_C)
        assert terminal.wait_for_exit() == 0
        assert terminal.output.isascii()


def test_it_follows_the_real_size_whatever_columns_and_lines_say():
    with Terminal(*PAUSED, env={"COLUMNS": "80", "LINES": "24"}) as terminal:
        play_until(terminal, 0)
        terminal.resize(120, 40)
        terminal.wait_until(lambda: "quit" in terminal.text.splitlines()[39])
        terminal.wait_until(lambda: "step 0" in terminal.top_line[100:])


@pytest.mark.parametrize(("size", "note"), [((20, 5), "needs"), ((1, 1), ""), ((0, 0), "World")])
def test_a_tiny_terminal_gets_a_note_and_recovers(size, note):
    with Terminal(*PAUSED, size=size) as terminal:
        terminal.wait_until(lambda: b"\x1b[1;1H" in terminal.output and note in terminal.text)
        terminal.resize(100, 30)
        terminal.press(".")
        terminal.wait_until(lambda: "step 1" in terminal.top_line[80:] and "World" in terminal.text)


@pytest.mark.parametrize(
    "env",
    [{"TERM": "xterm"}, {"TERM": "screen"}, {"NO_COLOR": "1"}, {"COLORFGBG": "0;15"}],
    ids=str,
)
def test_agents_are_told_apart_with_few_colours_on_any_background(env):
    with Terminal(*PAUSED, env=env) as terminal:
        terminal.wait_for("quit")
        titles = re.finditer(r"([1-4])  skill", terminal.text)
        places = {title[1]: divmod(title.start(), 81) for title in titles}
        colours = {terminal.screen.buffer[y][x].fg for y, x in places.values()}
        assert sorted(places) == ["1", "2", "3", "4"]
        assert len(colours) == (1 if "NO_COLOR" in env else 4)
        assert not re.search(rb"[34]8;[25];", terminal.output)
        # Nothing assumes a dark background, or a light one.
        cells = [cell for row in terminal.screen.buffer.values() for cell in row.values()]
        assert {cell.bg for cell in cells} == {"default"}
        assert not {cell.fg for cell in cells} & {"white", "brightwhite", "black"}


@pytest.mark.parametrize("answers", [True, False], ids=["receipts", "no receipts"])
def test_a_stalled_link_drops_frames_while_the_game_goes_on(answers):
    every_step = "from match_tui.ui import app; app.FRAME_SECONDS, app.DRAWING_SHARE = 0, 1"
    with Terminal(*ENDLESS, "--speed", "200", setup=every_step, answers=answers) as terminal:
        seen, stalled = play_until(terminal, 20), time.monotonic()
        while recorded()[0] < seen + 300:
            assert time.monotonic() < stalled + PATIENCE, "the game waits for the screen"
            time.sleep(0.2)
        reached, before = recorded()[0], len(terminal.output)
        play_until(terminal, reached)
        # What was on its way or fills the pty, and then the present. Every frame would be 100 KB.
        assert len(terminal.output) - before < (3 * WINDOW_BYTES if answers else 30_000)


def test_a_deep_queue_is_never_filled_and_a_lost_receipt_is_asked_for_again():
    impatient = "from match_tui.ui.terminal import link; link.PATIENCE_SECONDS = 0.2"
    with Terminal(*ENDLESS, setup=impatient) as terminal:
        play_until(terminal, 50)
        terminal.answers, before = False, len(terminal.output)
        terminal.wait_until(lambda: terminal.output.endswith(b"\x1b[5n" * 2))
        assert len(terminal.output) - before < 2 * WINDOW_BYTES
        stuck, terminal.answers = terminal.step, True
        play_until(terminal, stuck + 1)


def test_a_receipt_that_is_split_between_two_reads_presses_no_key():
    with Terminal(*PAUSED) as terminal:
        play_until(terminal, 0)
        terminal.read_until_quiet()
        terminal.press(b"\xff" + b"\x1b[0n" * 3000 + b".")  # longer than a read, and out of step
        play_until(terminal, 1)
        terminal.read_until_quiet()
        assert terminal.step == 1 and "episode" not in terminal.top_line


def test_no_receipt_is_left_for_the_shell():
    with Terminal(*ENDLESS) as terminal:
        play_until(terminal, 50)
        terminal.answers, before = False, len(terminal.output)
        terminal.wait_until(lambda: b"\x1b[5n" in terminal.output[before:])
        terminal.press("q")
        terminal.read_until_quiet(0.3)  # the link's delay
        terminal.press("\x1b[0n" * terminal.output.count(b"\x1b[5n", before - 3))
        assert terminal.wait_for_exit() == 0
        assert b"^[" not in terminal.output


@pytest.mark.parametrize("arguments", [PAUSED, (*GAME, "--human", "1")], ids=["paused", "waiting"])
def test_doing_nothing_costs_nothing(arguments):
    with Terminal(*arguments) as terminal:
        terminal.wait_for("quit")
        terminal.press(ESCAPE)
        terminal.read_until_quiet(0.7)
        before = terminal.cpu_seconds
        assert terminal.read(1.5) == b""
        assert terminal.cpu_seconds - before < 0.04


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_in_tmux():
    with TemporaryDirectory() as folder:  # a socket's path must be short
        tmux = "tmux", "-f", os.devnull, "-S", f"{folder}/socket"
        script = f"{shlex.join([*MATCH_TUI, *PAUSED])}; echo status $?; read line"
        try:
            with Terminal("new", "sh", "-c", script, program=tmux, size=(80, 25)) as terminal:
                terminal.wait_for("step 0 ")
                terminal.press("..,w")
                terminal.wait_until(lambda: "Why" in terminal.text and terminal.step == 1)
                terminal.press("q")
                terminal.wait_for("status 0")
                assert terminal.text.startswith("Recorded in")
        finally:
            subprocess.run([*tmux, "kill-server"], check=False)


def test_nothing_else_can_write_to_the_screen():
    noisy = (
        "import os; from match_tui.ui.actions import KeyActions;"
        "KeyActions.back = lambda self: os.system('echo noise; echo noise >&2')"
    )
    with Terminal(*PAUSED, setup=noisy) as terminal:
        play_until(terminal, 0)
        terminal.press(",.")
        play_until(terminal, 1)
        assert b"noise" not in terminal.output


def test_without_a_terminal_it_points_to_run():
    finished = subprocess.run([*MATCH_TUI, *GAME], capture_output=True, text=True)
    assert (finished.returncode, finished.stdout, recordings()) == (2, "", [])
    assert "match-tui run" in finished.stderr


def test_a_full_disk_is_shown_and_the_game_goes_on():
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"
    with Terminal(*ENDLESS, setup=limit) as t:
        t.wait_for("recording stopped")
        play_until(t, recorded()[0] + 20)
        t.press("q")
        assert t.wait_for_exit() == 0
    assert not recorded()[1]
