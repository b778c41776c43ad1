"""The examples, with fewer trials than in the docs."""

import re
import runpy
import subprocess
import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import gymnasium
import pytest

from match_tui.scenarios import practice

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(monkeypatch, capsys):
    """Runs one, and gives each method's scores, and each edge's share followed and trust."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        printed = capsys.readouterr().out
        scores = {}
        for method, cells in re.findall(r"^  (\w+) (.*) \(", printed, re.MULTILINE):
            scores.setdefault(method, [float(mean) for mean in cells.split()])
        followed, trust = {}, {}
        for edge in re.findall(
            r"^(\d) .* -> (\d) .* (\d+)% +followed (\d+) of (\d+)", printed, re.M
        ):
            speaker, listener, percent, yes, sent = map(int, edge)
            followed[speaker, listener], trust[speaker, listener] = yes / sent, percent / 100
        return scores, followed, trust

    return run


def test_the_weak_checkpoint_listens_to_the_strong_one(example, tmp_path, monkeypatch):
    # The length of practice is timed. This clock gives 2,000 steps on a machine of any speed.
    monkeypatch.setattr(practice, "perf_counter", count(0, 1 / 420).__next__)
    short = replace(gymnasium.spec("Pendulum-v1"), id="ShortPendulum-v0", max_episode_steps=80)
    monkeypatch.setitem(gymnasium.registry, short.id, short)
    sizes = "--env", short.id, "--lengths", 2048, 8192, 32768, "--episodes", 16
    scores, followed, _ = example("checkpoints.py", *sizes, "--out", tmp_path)
    assert scores["none"][-1] < scores["random"][-1] < scores["thompson"][-1]
    assert scores["adaptive"][-1] > scores["random"][-1]
    assert followed[3, 1] > followed[2, 1]


def test_the_broken_teammate_is_exposed(example):
    sizes = "--episodes", 8, "--updates", 500, "--practice-steps", 600
    scores, followed, trust = example("broken_teammate.py", *sizes)
    assert scores["adaptive"][-1] > max(scores["none"][-1], scores["random"][-1]) + 1
    obeyed = {speaker for (speaker, _), share in followed.items() if share > 0.5}
    assert obeyed and 3 not in obeyed
    assert max(trust.get((speaker, 3), 0) for speaker in (1, 2)) > 0.5


def run_script(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_robots_in_processes_of_their_own_learn_to_follow_the_good_compass():
    printed = run_script("robots.py", "--episodes", 30)
    scores = [float(score) for score in re.findall(r"scored (\S+)", printed)]
    # Alone, the three expect 18, 0 and -16. The first can command only one teammate in a step.
    assert scores[0] > 14 and sum(scores) > 18


def test_a_ppo_trains_beside_partners(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", "--steps", "500"])
    runpy.run_path(str(EXAMPLES / "ppo_beside_partners.py"), run_name="__main__")
    before, after = re.findall(r"-?\d+\.\d", capsys.readouterr().out)
    assert before != after
