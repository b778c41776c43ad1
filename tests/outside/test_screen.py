"""Outside environments on screen, in a real pty."""

import sys

from match_tui.traces import Trace
from tests.terminal import RIGHT, Terminal

AGENTS = """\
open("imported", "w").close()

def balance(observation):
    return int(observation[2] + observation[3] > 0)

def breaks(observation):
    return 1 // int(observation[0] - 2) * 0
"""
LIBRARY = """\
import match_tui
from tests.library.own import Doubled, Totals
from tests.outside.mocks import Counter

mine = match_tui.Variant("mine", Totals(), Doubled())
match_tui.watch(lambda: Counter(), [lambda seen: 1, lambda seen: 2], method=mine, paused=True)
print("back in Python")
"""


def test_one_call_shows_a_team_with_its_own_sampler_and_evidence():
    with Terminal("-c", LIBRARY, program=[sys.executable]) as terminal:
        terminal.wait_for("mine")
        terminal.press(".")
        terminal.wait_for("step 1")
        terminal.press("w")
        terminal.wait_for("twice the reward")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        assert terminal.restored and "back in Python" in terminal.text


def test_a_policy_that_raises_leaves_the_terminal_restored_and_the_trace_whole(tmp_path):
    (tmp_path / "agents.py").write_text(AGENTS)
    policy, trace = f"{tmp_path}/agents.py:breaks", tmp_path / "game.jsonl"
    (tmp_path / "env.py").write_text("from tests.outside.mocks import Noisy")
    arguments = "watch", "env:Noisy", "--policy", policy, "--record", trace, "--no-practice"
    with Terminal(*arguments, cwd=tmp_path, env={"PYTHONPATH": ":".join(sys.path)}) as terminal:
        assert terminal.wait_for_exit() == 2
        assert terminal.restored
        assert b"seat 1 (breaks), step 3: the policy raised ZeroDivisionError" in terminal.output
        assert b'agents.py", line 7, in breaks' in terminal.output
        assert b"from " not in terminal.output  # what the environment printed
    with Trace.open(trace) as recorded:
        assert (len(recorded), recorded.cut) == (3, False)


def test_keys_answer_while_the_environment_is_slow():
    with Terminal("watch", "tests.outside.mocks:Stalls", "--no-practice") as terminal:
        terminal.wait_for("step 3")
        terminal.press(",")
        terminal.wait_for("step 2")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0


def test_the_first_frame_and_the_keys_do_not_wait_for_practice():
    with Terminal("watch", "tests.outside.mocks:Stalls", "--practice-steps", 5000) as terminal:
        terminal.wait_for("working")
        terminal.wait_for("practise alone")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0


def test_a_human_makes_continuous_moves(tmp_path):
    options = "--human", 1, "--no-practice", "--record", tmp_path / "t"
    with Terminal("watch", "Pendulum-v1", *options) as terminal:
        terminal.wait_for("YOUR MOVE")
        terminal.press(RIGHT)
        terminal.wait_for("step 1")
        terminal.press("q")
        terminal.wait_for_exit()
    with Trace.open(tmp_path / "t") as recorded:
        assert list(recorded[1].agents[0].action) == [2.0]


def test_a_trace_imports_nothing_until_the_user_names_it_again(tmp_path):
    (tmp_path / "agents.py").write_text(AGENTS)
    named = "CartPole-v1", "--policy", "agents:balance"
    options = "--paused", "--no-practice", "--record", "t"
    with Terminal("watch", *named, *options, cwd=tmp_path) as terminal:
        terminal.wait_for("step 0")
        terminal.press(".")
        terminal.wait_for("step 1")
    (tmp_path / "imported").unlink()

    with Terminal("replay", "t", "--at", 1, "--paused", cwd=tmp_path) as terminal:
        terminal.wait_for("step 1")
        terminal.press("p")
        terminal.wait_for("--scenario")
    assert not (tmp_path / "imported").exists()

    with Terminal(
        "replay", "t", "--at", 1, "--paused", "--scenario", *named, cwd=tmp_path
    ) as terminal:
        terminal.wait_for("step 1")
        terminal.press("p")
        terminal.wait_until(lambda: "step 1 " not in terminal.top_line)
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        assert b"diverge" not in terminal.output


def test_a_rerun_that_diverges_is_reported(tmp_path):
    env, trace = "tests.outside.mocks:Unseedable", tmp_path / "t"
    with Terminal("watch", env, "--paused", "--record", trace) as terminal:
        terminal.wait_for("step 0")
    with Terminal("replay", trace, "--paused", "--scenario", env) as terminal:
        terminal.wait_for("step 0")
        terminal.press("p")
        terminal.wait_for("diverge")
