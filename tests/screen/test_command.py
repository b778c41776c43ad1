"""`match-tui watch`, and its shortcuts."""

import pytest

from match_tui.traces import Trace
from match_tui.traces.folder import recordings
from tests.terminal import Terminal

POLICY = """
class Fragile:
    calls = 0

    def __call__(self, observation):
        self.calls += 1
        print("SPILL")
        if self.calls > 3:
            raise KeyError("my own mistake")
        return 0
"""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--human", "5"], "no seat 5: the seats are 1 to 4"),
        (["--human", "0"], "no seat 0"),
        (["--human", "1", "--human", "1"], "is given twice"),
        (["--speed", "0"], "bad speed"),
        (["--speed", "nan"], "bad speed"),
        (["--blind"], "--blind needs --human SEAT"),
        (["--tick", "6"], "--tick needs --human SEAT"),
        (["--human", "1", "--tick", "0"], "bad tick"),
        (["--human", "1", "--tick", "inf"], "bad tick"),
        (["--human", "1", "--tick", "6", "--speed", "2"], "leave out --speed"),
        (["--human", "1", "--blind", "--compare", "none"], "--blind hides the debugger"),
        (["--method", "best"], "unknown method 'best'"),
        (["--compare", "best"], "unknown method 'best'"),
        (["--break", "2 likes 1"], "bad breakpoint '2 likes 1'"),
    ],
)
def test_a_bad_option_exits_2_and_records_nothing(cli, arguments, cause):
    finished = cli("gridworld", *arguments)
    assert (finished.status, recordings()) == (2, [])
    assert cause in finished.err


def test_a_breakpoint_and_a_comparison_from_the_command_line():
    with Terminal("watch", "gridworld", "--compare", "none", "--break", "4 finishes") as terminal:
        terminal.wait_for("Stopped at a breakpoint: 4 finishes")
        assert "B none" in terminal.text
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
    assert len(recordings()) == 2
    assert all(bytes(path) in terminal.output for path in recordings())


def test_keys_that_arrive_in_one_burst_go_where_they_were_meant():
    with Terminal("gridworld", "--paused", "--method", "none") as terminal:
        terminal.wait_for("step 0")
        terminal.press(".....g29\x7f\r.mucbx\x7f\r.")
        terminal.wait_for("ucb from 3")
        terminal.wait_for("step 4")


def test_a_policy_that_prints_and_raises_spoils_neither_screen_nor_trace(tmp_path):
    (tmp_path / "mine.py").write_text(POLICY)
    arguments = "FrozenLake-v1", "--policy", "mine:Fragile", "--method", "obey", "--paused"
    with Terminal("watch", *arguments, cwd=tmp_path) as terminal:
        terminal.wait_for("step 0")
        terminal.press("r")
        assert terminal.wait_for_exit() == 2
        assert terminal.restored
    on_screen, _, after = bytes(terminal.output).partition(b"?1049h")[2].partition(b"?1049l")
    assert b"step" in on_screen and b"SPILL" not in on_screen
    assert b'raise KeyError("my own mistake")' in after
    trace = Trace.open(*recordings())
    assert (trace[-1].step, trace.cut) == (3, False)


NEEDS_MAIN_THREAD = """
import signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
time.sleep(0.5)
left = lambda observation: 0
"""


def test_a_module_is_imported_on_the_main_thread_and_keys_and_signals_outlast_it(tmp_path):
    (tmp_path / "mine.py").write_text(NEEDS_MAIN_THREAD)
    arguments = "FrozenLake-v1", "--policy", "mine:left", "--method", "none", "--paused"
    with Terminal("watch", *arguments, cwd=tmp_path) as terminal:
        terminal.wait_for("Loading the world")
        terminal.press(".")
        terminal.wait_for("step 1")
        terminal.process.terminate()
        assert terminal.wait_for_exit() == 143 and terminal.restored


def test_the_help_says_which_worlds_take_an_option(cli):
    text = " ".join(cli("watch", "--help").out.split())
    assert "Options for kitchen and your own environment: --policy SPEC " in text
    assert "Options for gridworld: --map FILE " in text
    assert "Options for every world: --seed N " in text
    assert "--map" not in cli("kitchen", "--help").out
